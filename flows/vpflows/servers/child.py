"""A web application in a child process: `python -m vpflows.servers.child APP SOCKET`."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from vpcore.errors import InputError, VpError

HOST = "127.0.0.1"
GRACE_SECONDS = 5


@dataclass(frozen=True)
class Server:
    url: str
    process: "subprocess.Popen[bytes]"
    log: Path

    def wait_until_ready(self) -> None:
        assert self.process.stdout is not None
        if not self.process.stdout.readline():
            raise self.failure()

    def failure(self) -> VpError:
        return VpError(f"The server for {self.url} stopped. Its log is {self.log}.")


def is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


@contextmanager
def serving(app: str, environment: dict[str, str], log: Path, port: int = 0) -> Iterator[Server]:
    """Start the `module:factory` that makes an ASGI app. Its URL is known at once; port 0 is any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Choose another."
        ) from None
    with listener, log.open("ab") as errors:
        url = f"http://{HOST}:{listener.getsockname()[1]}"
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, app, str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            pass_fds=[listener.fileno()],
            cwd=log.parent,
            env=os.environ | environment,
            start_new_session=True,  # spared Ctrl-C, so that it can still record how the command ended
        )
    with process:
        try:
            yield Server(url, process, log)
        finally:
            process.terminate()
            try:
                process.wait(GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()


def _main(app: str, descriptor: str) -> None:
    def exit_with_parent() -> None:
        os.read(0, 1)  # returns when the parent's end closes, even after kill -9
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    parent = os.dup(1)
    os.dup2(2, 1)

    import uvicorn

    class Announcing(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                os.write(parent, b"ready\n")

    config = uvicorn.Config(app, factory=True, log_level="warning", timeout_graceful_shutdown=1)
    Announcing(config).run([socket.socket(fileno=int(descriptor))])
    os._exit(0)  # tearing down the interpreter would keep the command waiting


if __name__ == "__main__":
    _main(*sys.argv[1:])
