"""A store's files on S3. The usual AWS_* variables give the endpoint, the region and the keys."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property, partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any, TypeVar

from filelock import FileLock
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import S3Store

from vpcore.errors import InputError, VpError
from vpcore.settings import fingerprint
from vpstorage.cache import Cache
from vpstorage.config import GB
from vpstorage.files import MARK

if TYPE_CHECKING:
    from obstore.store import RetryConfig

    from vpstorage.workspace import Workspace

T = TypeVar("T")
REQUESTS = 12
"""In flight at once. An episode is about two dozen small files, so latency is what costs."""
PATIENT: "RetryConfig" = {
    "retry_timeout": timedelta(seconds=60),
    "max_retries": 1000,
    "backoff": {"init_backoff": timedelta(seconds=0.1), "max_backoff": timedelta(seconds=3), "base": 2},
}
"""Outlasts a restart of the server."""


class Bucket:
    def __init__(self, url: str, workspace: "Workspace") -> None:
        self._url, self._workspace = url, workspace
        self._cache = Cache(workspace.root / "cache", workspace.config.cache_gb * GB)
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        if not (url.startswith("s3://") and bucket and prefix):
            raise InputError(f"'{url}' is no store. A URL must have the form s3://BUCKET/NAME.")
        self._bucket, self._prefix = bucket, prefix

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process connects with its own keys, and another computer has its own cache."""
        return Bucket, (self._url, self._workspace)

    def names(self, folder: str = "") -> list[str]:
        with self._naming_failure():
            listing = self._s3.list_with_delimiter(folder or None)
        paths = [*listing["common_prefixes"], *(entry["path"] for entry in listing["objects"])]
        return sorted({path.rstrip("/").rpartition("/")[2] for path in paths} - {""})

    def groups(self, folder: str, prefix: str) -> list[str]:
        if prefix:  # a few among many: list just their files
            start = f"{folder}/{prefix}"
            with self._naming_failure():
                keys = (entry["path"] for page in self._s3.list(folder, offset=start) for entry in page)
                paths = [key.split("/")[1:] for key in takewhile(lambda key: key.startswith(start), keys)]
            return sorted(name for name, *rest in paths if rest == [MARK])
        # Fetching each mark tells that it exists, and is needed only once.
        marks = {name: f"{folder}/{name}/{MARK}" for name in self.names(folder) if name != MARK}
        found = self._cached(list(marks.values()))
        return [name for name, mark in marks.items() if mark in found]

    def exists(self, key: str) -> bool:
        return self._fetch(key) is not None

    def read(self, key: str) -> bytes:
        if (content := self._fetch(key)) is None:
            raise FileNotFoundError(f"{self._url}/{key} is missing")
        return content

    def read_fixed(self, keys: Sequence[str]) -> Iterator[bytes]:
        found = self._cached(keys)
        return (found[key] if key in found else self.read(key) for key in keys)

    def forget(self, keys: Sequence[str]) -> None:
        self._cache.drop([self._identity + key for key in keys])

    def write(self, key: str, content: bytes) -> None:
        with self._naming_failure():
            self._s3.put(key, content, use_multipart=False)

    def write_group(self, folder: str, files: Mapping[str, bytes], mark: bytes) -> None:
        _at_once(lambda key: self.write(f"{folder}/{key}", files[key]), files)
        self.write(f"{folder}/{MARK}", mark)

    def claim(self, key: str, content: bytes) -> bytes:
        if (held := self._fetch(key)) is not None:
            return held
        with self._naming_failure(), suppress(AlreadyExistsError):
            self._s3.put(key, content, mode="create")
        return self.read(key)

    def delete(self, key: str) -> None:
        with self._naming_failure():
            self._s3.delete(key)

    def lock(self, name: str) -> FileLock:
        return FileLock(self._cache.folder / f"{fingerprint(self._url, name)}.lock")

    def free_bytes(self) -> float:
        return math.inf

    @cached_property
    def _s3(self) -> S3Store:
        # Without keys, the client would ask a cloud's metadata address for them.
        if not {"AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE"} & set(os.environ):
            raise InputError(
                f"{self._url} needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
                "and AWS_ENDPOINT_URL for a server of your own."
            )
        connect = partial(S3Store, self._bucket, prefix=self._prefix, client_options={"allow_http": True})
        with suppress(FileNotFoundError):
            connect().head(MARK)  # a wrong address or key is told at once
        return connect(retry_config=PATIENT)

    @cached_property
    def _identity(self) -> str:
        """Tells this store's copies from those of an earlier one at the same URL."""
        with self._naming_failure():
            mark = self._s3.head(MARK)
        return fingerprint(self._url, mark["e_tag"], str(mark["last_modified"])) + "/"

    def _cached(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Those of the files that exist."""
        copies = self._cache.get([self._identity + key for key in keys])
        found = {key.removeprefix(self._identity): content for key, content in copies.items()}
        if lacking := [key for key in keys if key not in found]:
            answers = zip(lacking, _at_once(self._fetch, lacking), strict=True)
            fetched = {key: content for key, content in answers if content is not None}
            self._cache.put({self._identity + key: content for key, content in fetched.items()})
            found |= fetched
        return found

    def _fetch(self, key: str) -> bytes | None:
        with self._naming_failure(), suppress(FileNotFoundError):
            return bytes(self._s3.get(key).bytes())
        return None

    @contextmanager
    def _naming_failure(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            cause = str(error).partition("\n\nDebug source")[0]
            said = re.search("<Message>(.*?)</Message>", cause)
            raise VpError(
                f"{self._url} cannot be used: {(said[1] if said else cause).rstrip('.')}. "
                "Check that its server is up, that the bucket exists, and the AWS_* variables. "
                "Finished episodes are kept."
            ) from None


def _at_once(request: Callable[[str], T], keys: Iterable[str]) -> list[T]:
    with ThreadPoolExecutor(REQUESTS) as pool:
        return list(pool.map(request, keys))
