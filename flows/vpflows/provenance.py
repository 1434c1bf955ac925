"""Which code a run used: its commit, for people, and a digest, so that an edit outdates earlier results."""

import hashlib
import json
import subprocess
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import vpcore
from vpflows.plugins import plugin_files
from vpstorage.run import COMMIT, PLUGIN_COMMITS, UNCOMMITTED, VERSION

CORE = Path(vpcore.__file__)


def code_tags() -> dict[str, str]:
    """A commit is known for a checkout, and for a package that pip took from a git URL."""
    package = distribution("visual-posturing")
    from_git = (
        json.loads(package.read_text("direct_url.json") or "{}").get("vcs_info", {}).get("commit_id", "")
    )
    commit, edited = _commit(CORE) or (from_git, False)
    plugins = {file.name: found for file in plugin_files() if (found := _commit(file))}
    tags = {
        VERSION: package.version,
        COMMIT: commit,
        PLUGIN_COMMITS: ", ".join(f"{name}@{id}" for name, (id, _) in plugins.items()),
        UNCOMMITTED: "true" if edited or any(edited for _, edited in plugins.values()) else "",
    }
    return {key: value for key, value in tags.items() if value}


def code_digest(parts: Iterable[object]) -> str:
    """Of the core's source, and of the plugins' too if any of these functions or classes is theirs."""
    modules = (getattr(part, "__module__", "") for part in parts if part is not None)
    ours = all(module.startswith("vpcore.") for module in modules)
    return _core_digest() + ("" if ours else "".join(sorted(plugin_files().values())))


@cache
def _core_digest() -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(CORE.parent.rglob("*.py"))))).hexdigest()


@cache
def _commit(file: Path) -> tuple[str, bool] | None:
    """The commit of the repository that tracks `file`, and whether any tracked file has changed since."""

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", *arguments]
        return subprocess.run(command, cwd=file.parent, capture_output=True, check=True).stdout.decode()

    try:
        git("ls-files", "--error-unmatch", "--", file.name)
        return git("rev-parse", "HEAD").strip(), bool(git("status", "--porcelain", "--untracked-files=no"))
    except (OSError, subprocess.CalledProcessError):
        return None
