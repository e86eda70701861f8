"""Values and times as sentences state them."""

import math

from engine.core.text import counted, figure
from engine.plant.tag import Tag


def amount(value: float, tag: Tag, digits: int = 3, *, signed: bool = False) -> str:
    """'352 mg/Nm³', '3.25%', '-8°'."""
    space = "" if tag.unit in ("", "%", "°") else " "
    plus = "+" if signed and value > 0 else ""
    return f"{plus}{figure(value, digits)}{space}{tag.unit}"


def named(tag: Tag) -> str:
    """'Burner tilt (U1_TILT)', or the name alone. An operator must find the tag on the control system."""
    title = tag.plain_title
    return tag.name if title.casefold() in tag.name.casefold() else f"{title} ({tag.name})"


def bounds_text(low: float, high: float, tag: Tag) -> str:
    """'2.5 to 4%', 'at most 150 ppm' or 'at least 535 °C'."""
    if math.isinf(low):
        return f"at most {amount(high, tag, 4)}"
    if math.isinf(high):
        return f"at least {amount(low, tag, 4)}"
    return f"{figure(low)} to {amount(high, tag, 4)}"


def span_text(rows: float, step_s: float | None) -> str:
    """A number of rows as a round length of time, where their spacing is known."""
    if step_s is None:
        return counted(round(rows), "row")
    seconds = rows * step_s
    for size, name in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {name}"
    return f"{seconds:.0f} s"
