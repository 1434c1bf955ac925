"""Users' own methods. A plugin is a module that adds entries to `vpcore.methods.METHODS`."""

import importlib
import sys
from collections.abc import Iterable
from pathlib import Path

from vpcore.errors import InputError


def load_plugins(modules: Iterable[str]) -> None:
    """Each is a module that is installed or lies in the current folder."""
    for module in modules:
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        try:
            importlib.import_module(module)
        except Exception as error:
            raise InputError(
                f"--plugin: '{module}' could not be imported: {type(error).__name__}: {error}"
            ) from error
