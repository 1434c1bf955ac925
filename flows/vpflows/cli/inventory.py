"""`vp hand`, `vp store` and `vp model`: looking at what there is."""

from collections import Counter
from typing import Annotated

from typer import Argument, Typer

from vpflows.cli import options
from vpflows.cli.command import command
from vpflows.cli.tables import table

hands = Typer(help="Look at a hand.", no_args_is_help=True)
stores = Typer(help="Look at episode stores.", no_args_is_help=True)
models = Typer(help="Look at registered models.", no_args_is_help=True)


@hands.command()
def synergies(
    hand: Annotated[str, Argument(help=options.HAND_HELP)] = "sim",
    workspace: options.WorkspaceDir = None,
    as_json: options.Json = False,
) -> None:
    """Fit each finger's synergies to its typical postures."""
    with command(workspace, as_json) as this:
        from vpcore.data.synergies import explain
        from vpcore.hands.opening import inspect_hand

        fingers = explain(inspect_hand(hand).spec)
        rows = [
            (
                name,
                fit["postures"],
                fit["synergies"],
                "  ".join(f"{share:6.1%}" for share in fit["explained_variance"]),
            )
            for name, fit in fingers.items()
        ]
        this.show(
            {"fingers": fingers}, table(["Finger", "Postures", "Synergies", "Variance by component"], rows)
        )


@stores.command("list")
def list_stores(workspace: options.WorkspaceDir = None, as_json: options.Json = False) -> None:
    """List the workspace's stores."""
    with command(workspace, as_json) as this:
        found = {name: this.workspace.store(name) for name in this.workspace.store_names()}
        listed = {
            name: {"hand": store.hand.name, "episodes": len(store.ids())} for name, store in found.items()
        }
        rows = [(name, *facts.values()) for name, facts in listed.items()]
        this.show(
            {"stores": listed},
            table(["Store", "Hand", "Episodes"], rows) if rows else "There are no stores yet.",
        )


@stores.command()
def info(
    store: Annotated[str, Argument(help=options.STORE_HELP)],
    workspace: options.WorkspaceDir = None,
    as_json: options.Json = False,
) -> None:
    """Count a store's episodes and steps."""
    with command(workspace, as_json) as this:
        opened = this.workspace.store(store)
        records = opened.records().values()
        purposes = Counter(record.origin.purpose for record in records)
        result = {
            "path": str(opened.path),
            "hand": opened.hand.name,
            "episodes": len(records),
            "steps": sum(record.steps for record in records),
            "purposes": purposes,
        }
        lines = [f"  {count} {purpose}" for purpose, count in purposes.items()]
        this.show(
            result,
            "{path}: {episodes} episodes and {steps} steps of hand '{hand}'".format(**result),
            *lines,
        )


@models.command("list")
def list_models(workspace: options.WorkspaceDir = None, as_json: options.Json = False) -> None:
    """List the registered models, each at its newest version."""
    with command(workspace, as_json) as this:
        listed = {
            name: {
                "version": int(newest.version),
                "hand": newest.tags.get("hand"),
                "method": newest.tags.get("method"),
            }
            for name, newest in this.workspace.models.latest_versions().items()
        }
        rows = [(name, *facts.values()) for name, facts in listed.items()]
        this.show(
            {"models": listed},
            table(["Model", "Version", "Hand", "Method"], rows) if rows else "There are no models yet.",
        )
