"""Users' own methods. A plugin is a module that adds entries to `vpcore.methods.METHODS`."""

import importlib
import sys
from collections.abc import Iterable
from pathlib import Path

from vpcore.errors import InputError


def locate_plugin(plugin: str) -> tuple[Path, str]:
    """The folder to look in besides the installed packages, and the module's name."""
    path = Path(plugin).expanduser()
    return path.parent.resolve(), path.name.removesuffix(".py")


def load_plugins(plugins: Iterable[str]) -> None:
    """Each is a module that is installed or lies in the current folder, or one with its folder's path."""
    for plugin in plugins:
        folder, module = locate_plugin(plugin)
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
        try:
            importlib.import_module(module)
        except Exception as error:
            raise InputError(
                f"--plugin: '{plugin}' could not be imported: {type(error).__name__}: {error}"
            ) from error
