"""Lengths of time as users type them."""

import re

from engine.core.errors import InputError
from engine.data.reading.numbers import parse_number

_SECONDS = {
    "ms": 0.001,
    **dict.fromkeys(["", "s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600.0),
    **dict.fromkeys(["d", "day", "days"], 86400.0),
}
_LONGEST_S = 366 * 86400


def parse_duration(text: str) -> float:
    """The seconds in '30s', '5 min' or '1h'. A bare number is seconds."""
    match = re.fullmatch(r"([\d.,]+)\s*([a-z]*)", text.strip().lower())
    number = parse_number(match[1]) if match else None
    if not match or number is None or match[2] not in _SECONDS:
        raise InputError(f"'{text}' is not a length of time. Write it like 30s, 5min or 1h.")
    seconds = number * _SECONDS[match[2]]
    if not _SECONDS["ms"] <= seconds <= _LONGEST_S:
        raise InputError(f"'{text}' is not between a millisecond and a year.")
    return seconds


def format_duration(seconds: float) -> str:
    """'90 s', '5 min', '1 h': the largest unit that gives a whole number."""
    unit = next((unit for unit in ("d", "h", "min") if seconds and seconds % _SECONDS[unit] == 0), "s")
    return f"{seconds / _SECONDS[unit]:g} {unit}"
