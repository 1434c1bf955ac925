"""Progress of long work. The library reports it; whoever runs the library decides how it is shown."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

T = TypeVar("T")
Advance = Callable[[float], None]
Display = Callable[[str, float], AbstractContextManager[Advance]]

_displays: list[Display] = [lambda label, total: nullcontext(lambda amount: None)]


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    _displays.append(display)
    try:
        yield
    finally:
        _displays.pop()


def progress(label: str, total: float) -> AbstractContextManager[Advance]:
    """Open a bar; the value is called with each amount done."""
    return _displays[-1](label, total)


def track(items: Sequence[T], label: str) -> Iterator[T]:
    with progress(label, len(items)) as advance:
        for item in items:
            yield item
            advance(1)
