"""Loading users' plugins: modules that add to the tables of `vpcore.plugin`."""

import hashlib
import importlib
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from vpcore.errors import InputError

_sources: dict[Path, str] = {}


def locate_plugin(plugin: str) -> tuple[Path, str]:
    """The folder to look in besides the installed packages, and the module's name."""
    path = Path(plugin).expanduser()
    return path.parent.resolve(), path.name.removesuffix(".py")


def load_plugins(plugins: Iterable[str]) -> None:
    """Each is a module that is installed or lies in the current folder, or one with its folder's path."""
    for plugin in plugins:
        folder, name = locate_plugin(plugin)
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
        before = set(sys.modules)
        try:
            module = importlib.import_module(name)
        except Exception as error:
            raise InputError(
                f"--plugin: '{plugin}' could not be imported: {type(error).__name__}: {error}"
            ) from error
        found, meant = Path(module.__file__ or "").resolve(), folder / f"{name}.py"
        if meant.is_file() and found != meant.resolve():
            raise InputError(f"--plugin: '{name}' is also the name of another module. Rename {meant}.")
        for added in {name} | (set(sys.modules) - before):
            file = Path(vars(sys.modules[added]).get("__file__") or "").resolve()
            own = added.partition(".")[0] == name.partition(".")[0] or "site-packages" not in file.parts
            if (
                own
                and file.suffix == ".py"
                and added.partition(".")[0] not in {"vpcore", *sys.stdlib_module_names}
            ):
                _sources.setdefault(file, hashlib.sha256(file.read_bytes()).hexdigest())


def plugin_files() -> Mapping[Path, str]:
    """A digest of each plugin as it was imported, and of each module of the user's own that it imported."""
    return _sources
