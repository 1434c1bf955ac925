"""A server in a child process: `python -m vpflows.servers.child TARGET [SOCKET]`."""

import os
import pkgutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import psutil

from vpcore.errors import VpError

LOG_BYTES = 2**23
"""A longer log is put aside when its server starts."""


@dataclass
class Child:
    name: str
    target: str
    """`module:function`. With a listener it makes an ASGI app; without, it runs, and is given a `ready()`."""
    environment: dict[str, str]
    log: Path
    listener: socket.socket | None = None
    """The parent keeps it open, so that requests wait through a restart and do not fail."""
    grace: float = 5
    """Seconds from SIGTERM to SIGKILL."""
    process: "subprocess.Popen[bytes]" = field(init=False)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def start(self) -> None:
        if self.log.exists() and self.log.stat().st_size > LOG_BYTES:
            self.log.replace(self.log.with_suffix(".old.log"))
        descriptors = [self.listener.fileno()] if self.listener else []
        with self.log.open("ab") as errors:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self.target, *map(str, descriptors)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                pass_fds=descriptors,
                cwd=self.log.parent,
                env=os.environ | self.environment,
                start_new_session=True,  # spared Ctrl-C, so that it can still record how the command ended
            )

    def wait_until_ready(self) -> None:
        assert self.process.stdout is not None
        if not self.process.stdout.readline():
            raise self.failure()

    def failure(self) -> VpError:
        return VpError(f"{self.name} stopped. Its log is {self.log}.")

    def stop(self) -> None:
        """End it and all that it has started, even if it has died and left them."""
        with self.process:
            deadline = time.monotonic() + self.grace
            for number in (signal.SIGTERM, signal.SIGKILL):
                if _members(self.process.pid):
                    with suppress(ProcessLookupError):
                        os.killpg(self.process.pid, number)
                while _members(self.process.pid) and time.monotonic() < deadline:
                    time.sleep(0.02)


def _members(group: int) -> bool:
    """Whether a process group has anyone alive."""
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == group and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                return True
    return False


def _main(target: str, descriptor: str | None = None) -> None:
    lifeline, parent = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def exit_with_parent() -> None:
        os.read(lifeline, 1)  # returns when the parent's end closes, even after kill -9
        os.killpg(0, signal.SIGTERM)
        os._exit(1)

    def ready() -> None:
        os.write(parent, b"ready\n")

    threading.Thread(target=exit_with_parent, daemon=True).start()
    if descriptor:
        _serve(target, socket.socket(fileno=int(descriptor)), ready)
    else:
        pkgutil.resolve_name(target)(ready)
    os._exit(0)  # tearing down the interpreter would keep the command waiting


def _serve(factory: str, listener: socket.socket, ready: Callable[[], None]) -> None:
    import uvicorn

    from vpflows.servers.guard import LoopbackOnly

    class Announcing(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                ready()

    def make() -> LoopbackOnly:
        return LoopbackOnly(pkgutil.resolve_name(factory)())

    Announcing(uvicorn.Config(make, factory=True, log_level="warning", timeout_graceful_shutdown=1)).run(
        [listener]
    )


if __name__ == "__main__":
    _main(*sys.argv[1:])
