"""Spans of time as users type them."""

import re

from vpcore.errors import InputError

SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def duration(text: str, option: str = "--for") -> float:
    """Seconds, from the likes of `45s`, `8h` and `1h30m`."""
    part = r"\s*(\d+(?:\.\d+)?)\s*([smhd])\s*"
    if not re.fullmatch(f"(?:{part})+", text.lower()):
        raise InputError(f"{option}: '{text}' is no duration. Write it like 45s, 30m, 8h or 1h30m.")
    return sum(float(number) * SECONDS[unit] for number, unit in re.findall(part, text.lower()))


def spell(seconds: float) -> str:
    """In the largest unit that divides it."""
    unit = next((unit for unit, size in SECONDS.items() if seconds % size == 0), "s")
    return f"{seconds / SECONDS[unit]:.10g}{unit}"
