"""One process at a time owns a real hand, whatever its workspace."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from vpcore.errors import VpError
from vpcore.hands.file import HandFile
from vpcore.settings import fingerprint


@contextmanager
def own(file: HandFile) -> Iterator[None]:
    """Hold the device's lock. The system frees it when the process ends, however that happens."""
    device = fingerprint(file.unit) if file.unit else fingerprint(file.gymnasium, repr(file.options))
    lock_path = Path(tempfile.gettempdir(), f"vp-hand-{device}.lock")
    owner = lock_path.with_suffix(".owner")
    lock = FileLock(lock_path, mode=0o666)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        who = owner.read_text() if owner.exists() else "another process"
        raise VpError(f"Hand '{file.name}' is in use by {who}. Wait for it, or stop it.") from None
    try:
        owner.write_text(f"process {os.getpid()} ({' '.join(sys.argv)})")
        yield
    finally:
        owner.unlink(missing_ok=True)
        lock.release()
