"""What to compare: the experiment file, with the command line's changes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from vpcore.control.oracle import check_searchable
from vpcore.errors import InputError, unknown
from vpcore.hands.file import BUNDLED
from vpcore.hands.opening import open_hand
from vpcore.methods import Method, find_method
from vpcore.settings import Name
from vpcore.training.recipe import MIN_EPISODES
from vpcore.yaml_file import read_yaml
from vpflows.plugins import load_plugins
from vpflows.requests.base import Parameters, Seed
from vpflows.requests.collect import CollectRequest
from vpflows.requests.compute import TrainingRequest
from vpflows.requests.evaluate import STEPS
from vpflows.requests.goals import GOALS
from vpstorage.goals import Split
from vpstorage.workspace import Workspace

OWN_KEYS = ("episodes", "goals", "steps", "split", "rounds")
"""`--set` gives these to the experiment, and any other key to each method that has it."""


class Entry(Parameters):
    method: str
    label: Name | None = None
    set: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _may_be_just_a_name(cls, value: Any) -> Any:
        return {"method": value} if isinstance(value, str) else value


class Experiment(Parameters):
    hand: str = "sim"
    store: str | None = None
    episodes: int = Field(400, ge=MIN_EPISODES)
    goals: PositiveInt = GOALS
    split: Split = "test"
    steps: PositiveInt = STEPS
    updates: PositiveInt | None = None
    """For every method that does not set its own."""
    rounds: NonNegativeInt = 0
    seeds: list[Seed] = Field([0], min_length=1)
    methods: list[Entry] = Field(
        [Entry(method=name) for name in ("rssm", "regression-random", "servo")], min_length=1
    )

    @field_validator("rounds")
    @classmethod
    def _has_no_practice(cls, rounds: int) -> int:
        if rounds:
            raise ValueError("this release trains on random episodes only, with no practice; set it to 0")
        return rounds

    @model_validator(mode="after")
    def _has_no_repeats(self) -> Self:
        labels = [entry.label or entry.method for entry in self.methods]
        if len(set(labels)) < len(labels):
            raise ValueError("methods: one is listed twice; give each its own 'label'")
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds: one is listed twice")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        """A hand file or a store's path in it is relative to the file."""
        values = read_yaml(path)
        if "gymnasium" in values or "simulation" in values:
            raise InputError(f"{path} is a hand file, not an experiment. Use: vp run --hand {path}")
        experiment = cls.parse(values, path)
        paths = {"hand": experiment.hand} if experiment.hand not in BUNDLED else {}
        paths |= {"store": experiment.store} if experiment.store and "/" in experiment.store else {}
        beside = {
            key: str(path.resolve().parent / Path(value).expanduser())
            for key, value in paths.items()
            if "://" not in value
        }
        return experiment.changed(beside, path)


class RunRequest(TrainingRequest):
    experiment: Experiment = Experiment()
    source: str = "The experiment"
    """Where it was written, for messages."""

    @classmethod
    def build(cls, file: Path | None, options: Mapping[str, Any], values: Mapping[str, Any]) -> Self:
        """The file's experiment, or the default one, under the `options` that are not empty."""
        experiment, changes = Experiment.read(file) if file else Experiment(), values.get("set", {})
        given = {key: value for key, value in options.items() if value not in (None, [])}
        given |= {key: value for key, value in changes.items() if key in OWN_KEYS}
        own = {
            "experiment": experiment.changed(given, "vp run"),
            "source": str(file) if file else "vp run",
            "set": {key: value for key, value in changes.items() if key not in OWN_KEYS},
        }
        return cls.parse({**values, **own}, "vp run")

    def methods(self) -> dict[str, Method]:
        """By label, with all their settings applied."""
        load_plugins(self.plugins)
        experiment, methods = self.experiment, {}
        shared = {"updates": experiment.updates} if experiment.updates else {}
        for entry in experiment.methods:
            try:
                method = find_method(entry.method)
            except InputError as error:
                raise InputError(f"{self.source}: methods: {error}") from None
            method = _changed_where_known(method, shared).changed(entry.set, f"{self.source}: set")
            methods[entry.label or entry.method] = _changed_where_known(method, self.set)
        for key in self.set:
            if not any(method.has(key) for method in methods.values()):
                keys = {name for method in methods.values() for name in method.settings.flat()}
                raise InputError(f"--set: {unknown('setting', key, [*keys, *OWN_KEYS, 'updates'])}")
        return methods

    @property
    def collection(self) -> CollectRequest:
        experiment = self.experiment
        return CollectRequest(
            hand=experiment.hand,
            store=experiment.store,
            episodes=experiment.episodes,
            seed=experiment.seeds[0],
        )

    def driven_hand(self) -> str:
        return self.experiment.hand

    def check_without_hand(self, workspace: Workspace) -> None:
        self.methods()
        self.collection.check_without_hand(workspace)

    def check(self, workspace: Workspace) -> None:
        methods = self.methods()
        if not workspace.config.dask:  # a cluster has devices of its own
            self.hardware()
        if any(method.privileged for method in methods.values()):
            with open_hand(self.experiment.hand) as hand:
                check_searchable(hand)
        self.collection.check(workspace)


def _changed_where_known(method: Method, changes: Mapping[str, Any]) -> Method:
    return method.changed({key: value for key, value in changes.items() if method.has(key)})
