"""Prefect's web application, as it runs in a child process."""

import json
from pathlib import Path

from prefect.server.api import collections
from prefect.server.api.server import create_app
from starlette.types import ASGIApp


def make_app() -> ASGIApp:
    """The UI's catalogues come from the copies in Prefect's package. It would ask GitHub first."""
    bundled = (Path(collections.__file__).parent / "collections_data" / "views").glob("*.json")
    collections.KNOWN_VIEWS.clear()
    collections.GLOBAL_COLLECTIONS_VIEW_CACHE = {  # type: ignore[assignment]
        path.stem: json.loads(path.read_bytes()) for path in bundled
    }
    return create_app(final=True)
