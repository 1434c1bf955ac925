"""The errors that reach users as one message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class VpError(Exception):
    """A failure whose message names the cause."""


class InputError(VpError):
    """The user gave something wrong; the message says what, and the cure."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Word the refusal of a name, with the nearest valid one and the choices."""
    choices = sorted(valid)
    nearest = get_close_matches(name, choices, n=1)
    guess = f" Did you mean '{nearest[0]}'?" if nearest else ""
    listing = f"Choose from: {', '.join(choices)}." if choices else "There are none yet."
    return f"Unknown {kind} '{name}'.{guess} {listing}"
