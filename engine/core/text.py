"""Small pieces of wording that messages share."""

import math
from collections.abc import Iterable
from typing import NamedTuple
from unicodedata import east_asian_width


class Notice(NamedTuple):
    """A warning that the user may judge and dismiss. `keys` name its causes, whatever its wording."""

    text: str
    keys: tuple[str, ...] = ()


def counted(number: int, singular: str, plural: str | None = None) -> str:
    """'1 row', '43,200 rows'."""
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def listed(items: Iterable[str], most: int = 6) -> str:
    """'a, b and c', or 'a, b and 7 more' where there are over `most` items."""
    words = list(items)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(names: Iterable[str], most: int = 6) -> str:
    """Like `listed`, for names that the user chose."""
    return listed((f"'{name}'" for name in names), most)


def with_unit(name: str, unit: str) -> str:
    """'NOx (mg/Nm³)', or just the name where the unit is unknown or is that name."""
    return f"{name} ({unit})" if unit and unit != name else name


def figure(value: float, digits: int = 4) -> str:
    """A number for people: '1,235', '12.35', '0.001235', '1.235e-07', and nothing for NaN."""
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value + 0:.{digits}g}"


def give_or_take(value: float, margin: float) -> str:
    """'481 ± 13' or '39.4 ± 1.0': the margin's second digit is the last that means anything."""
    if not (math.isfinite(value) and 0 < margin < math.inf):
        return figure(value)
    decimals = max(1 - math.floor(math.log10(max(margin, abs(value) / 1000))), 0)
    return f"{value:z,.{decimals}f} ± {margin:,.{decimals}f}"


def display_width(text: str) -> int:
    """In digits: a Chinese character takes two."""
    return len(text) + sum(east_asian_width(character) in "WF" for character in text)
