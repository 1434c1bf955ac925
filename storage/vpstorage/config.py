"""A workspace's settings.yaml, which commands and scheduled runs alike read."""

import re
from pathlib import Path
from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator

from vpcore.settings import Settings
from vpcore.yaml_file import read_yaml

FILE = "settings.yaml"
GB = 1e9


class Config(Settings):
    webhook: str | None = Field(None, repr=False)
    """Gets a JSON POST for each failed run. Such a URL is a secret, so it is never logged."""
    dask: str | None = None
    """The address of a Dask scheduler."""
    cache_gb: PositiveFloat = 20
    """The most that local copies of episodes from S3 may take."""
    keep_free_gb: NonNegativeFloat = 0.25
    """Collection stops when the disk has less room than this."""
    late_minutes: PositiveFloat = 60
    """A scheduled run that could not start, or go on, within this time is dropped."""

    @field_validator("webhook")
    @classmethod
    def _is_a_web_address(cls, url: str | None) -> str | None:
        if url and not url.startswith(("http://", "https://")):
            raise ValueError("it must start with http:// or https://")
        return url

    @field_validator("dask")
    @classmethod
    def _has_a_port(cls, address: str | None) -> str | None:
        if address and not re.search(r".:\d+$", address):
            raise ValueError("write the scheduler's address like tcp://127.0.0.1:8786")
        return address

    @classmethod
    def of(cls, root: Path) -> Self:
        return cls.parse(read_yaml(root / FILE), root / FILE) if (root / FILE).exists() else cls()
