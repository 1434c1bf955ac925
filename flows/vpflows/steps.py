"""How flows declare their steps."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE

P = ParamSpec("P")
R = TypeVar("R")


def step(function: Callable[P, R]) -> Callable[P, R]:
    """A Prefect task that always runs: a cached result would be a motion that never happened."""
    return task(cache_policy=NO_CACHE, persist_result=False)(function)
