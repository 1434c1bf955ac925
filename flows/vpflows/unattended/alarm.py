"""Telling someone that a run has failed."""

import httpx

from vpstorage.journal import Entry
from vpstorage.workspace import Workspace

TIMEOUT = 10


def raise_alarm(workspace: Workspace, entry: Entry, prefect_url: str, mlflow_url: str | None = None) -> None:
    """Call the workspace's webhook, if it has one. If that fails too, the entry says so."""
    if not (url := workspace.config.webhook):
        return
    # Chat services show `text`, and read <...> in it as markup.
    text = f"{entry.title} failed: {entry.message}".replace("&", "&amp;").replace("<", "&lt;")
    facts = entry.model_dump(include={"flow", "hand", "schedule", "outcome", "message"})
    body = {"text": text, **facts, "prefect_url": prefect_url, "mlflow_url": mlflow_url or None}
    try:
        httpx.post(url, json=body, timeout=TIMEOUT).raise_for_status()
    except httpx.HTTPStatusError as error:
        entry.message += f" (The webhook answered {error.response.status_code}.)"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        entry.message += f" (The webhook could not be reached: {type(error).__name__}.)"
