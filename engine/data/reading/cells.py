"""What a single cell holds, for the guesses that are made on the first rows of a file."""

import re
from enum import Enum, auto

from engine.data.reading.dates import parse_stamp
from engine.data.reading.numbers import Cell, number_readings
from engine.data.reading.words import STATUS, SWITCH_STATES, UNIT, tidy

_PLAIN_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
_NUMBER_AND_REST = re.compile(r"([-+−]?[\d.,' ]*\d) ?([^\d.,' ].{0,15})")


class Kind(Enum):
    EMPTY = auto()
    NUMBER = auto()
    STAMP = auto()
    STATUS = auto()
    TEXT = auto()


def kind_of(cell: Cell) -> Kind:
    if not isinstance(cell, str) or _PLAIN_NUMBER.fullmatch(cell):
        return Kind.NUMBER
    if not (text := tidy(cell)):
        return Kind.EMPTY
    if number_readings(text):
        return Kind.NUMBER
    if parse_stamp(text):
        return Kind.STAMP
    if split_unit(text)[1]:
        return Kind.NUMBER
    return Kind.STATUS if STATUS.fullmatch(text) or text.lower() in SWITCH_STATES else Kind.TEXT


def split_unit(text: str) -> tuple[str, str]:
    """The number and the unit in '480 MW'. Any other text is returned whole, with no unit."""
    match = _NUMBER_AND_REST.fullmatch(text)
    # '1A' and '2C' name mills and fans far more often than they measure anything.
    if (
        match
        and UNIT.fullmatch(match[2])
        and number_readings(match[1])
        and not re.fullmatch(r"\d+[A-Z]", text)
    ):
        return match[1], match[2]
    return text, ""


def text_of(cell: Cell) -> str:
    """The cell on one line, a workbook's number without a needless '.0'."""
    return tidy(cell) if isinstance(cell, str) else f"{cell:.15g}"
