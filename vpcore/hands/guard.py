"""Errors of someone else's environment, reported as one message that says where they happened."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium

from vpcore.errors import InputError, VpError


def explain_failure(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {str(error).rstrip('.')} ({place.filename}, line {place.lineno})"


class Guarded(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gymnasium.Env[Any, Any], path: Path) -> None:
        super().__init__(env)
        self._path = path

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        return self._call("reset", lambda: self.env.reset(seed=seed, options=options), "observation, info")

    def step(self, action: Any) -> Any:
        return self._call(
            "step", lambda: self.env.step(action), "observation, reward, terminated, truncated, info"
        )

    def _call(self, name: str, method: Callable[[], Any], returns: str) -> Any:
        try:
            result = method()
        except Exception as error:
            raise VpError(
                f"The hand of {self._path} failed in {name}(): {explain_failure(error)}. "
                "Finished episodes are kept."
            ) from error
        whole = isinstance(result, tuple | list) and len(result) == len(returns.split(","))
        if not (whole and isinstance(result[0], dict) and isinstance(result[-1], dict)):
            raise InputError(
                f"{self._path}: gymnasium: {name}() must return ({returns}), the first and last as dicts."
            )
        return result
