"""A private PyBullet world. PyBullet is imported only here, and only when a world is made."""

import functools
import os
from types import ModuleType
from typing import Any

from vpcore.errors import InputError


@functools.cache
def _pybullet() -> ModuleType:
    # Its C code prints a banner to stderr when imported, once in every worker.
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
            import pybullet
    except ImportError:
        raise InputError(
            "The simulated hands need PyBullet. Install it with 'pip install pybullet' on Linux, "
            "or with 'conda install -c conda-forge pybullet' anywhere."
        ) from None
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    module: ModuleType = pybullet
    return module


class World:
    """PyBullet's functions and constants, bound to one headless connection."""

    def __init__(self) -> None:
        self._client: int | None = _pybullet().connect(_pybullet().DIRECT)

    def __getattr__(self, name: str) -> Any:
        member = getattr(_pybullet(), name)
        if callable(member):
            member = functools.partial(member, physicsClientId=self._client)
        setattr(self, name, member)
        return member

    def close(self) -> None:
        # PyBullet reuses connection numbers, so a second disconnect could end another world.
        if self._client is not None:
            self.disconnect()
            self._client = None
