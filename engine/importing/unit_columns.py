"""The columns of a table that say which unit of the station a row is about."""

import re

import numpy as np
import pandas as pd

from engine.core.arrays import IntArray, TimeArray
from engine.importing.cell_text import UNIT
from engine.importing.columns import RawColumn, is_reading, is_text, named
from engine.importing.time.order import UnitId
from engine.importing.unit_marks import unit_mark
from engine.importing.words import WORDS, meanings

_MOST_UNITS = 30  # A column named 'Stack' with more numbers than this is a measurement.


def group_numbers(keys: list[RawColumn], rows: int) -> IntArray:
    """For each row, the number of its combination of the keys' cells, counted in order of appearance."""
    numbers = np.zeros(rows, np.int64)
    for codes, labels in (key.labels() for key in keys):
        numbers = pd.factorize(numbers * (len(labels) + 1) + codes + 1)[0]
    return numbers


def names_units(column: RawColumn) -> bool:
    """Whether the heading or the cells speak of boilers, and not of units of measure."""
    words = column.word_counts()
    if WORDS.plant_unit.fullmatch(column.heading.name):
        measures = [
            word for word in words if UNIT.fullmatch(word) and not re.fullmatch(r"[A-Z]|[A-Z]+\d", word)
        ]
        return not (WORDS.unit.fullmatch(column.heading.name) and 2 * len(measures) >= max(len(words), 1))
    marks = (unit_mark(word) for word in words)
    return bool(words) and all(mark and mark.sure and not mark.rest for mark in marks)


def _first_rows(groups: IntArray) -> IntArray:
    return np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))


def plain_unit_column(columns: list[RawColumn], time: TimeArray) -> list[RawColumn]:
    """A column that plainly names several units, however few of their rows share a time."""
    for column in filter(names_units, columns):
        names = column.label_counts()
        if not 1 < len(names) <= _MOST_UNITS or np.nansum(column.values % 1) or any(map(is_state, names)):
            continue
        # A boiler's states come again, and its name does not once its rows are over.
        in_turn = is_text(column) and np.count_nonzero(np.diff(column.labels()[0])) < len(names)
        if in_turn or all(map(unit_mark, names)) or len(pd.unique(time)) < len(time):
            return [column]
    return []


def is_state(word: str) -> bool:
    return word[2:].isalpha() and (is_reading(word) or bool(meanings([word])))


def may_name_units(key: RawColumn) -> bool:
    """Whether a column that tells rows apart is not plainly about tags, or about parts of one unit."""
    name = key.heading.name
    return names_units(key) or not (WORDS.tag.fullmatch(name) or WORDS.part.search(name))


def identifying(columns: list[RawColumn], units: IntArray) -> list[RawColumn]:
    """The columns that only describe each row's unit, such as its plant's name or number."""
    firsts = _first_rows(units)[units]

    def describes(column: RawColumn) -> bool:
        name = column.heading.name
        numbered = WORDS.identifier.fullmatch(name) and not np.nansum(column.values % 1)
        worded = is_text(column) and not WORDS.flag.search(name)
        if not (numbered or worded) or WORDS.label_name.search(name):
            return False
        codes = column.spelt_alike().labels()[0]
        return bool((codes == codes[firsts]).all())

    return list(filter(describes, columns))


def unit_ids(keys: list[RawColumn], described: list[RawColumn], units: IntArray) -> list[UnitId]:
    """What each unit is called. A name is preferred to the number in `keys`, which few people know."""
    firsts = _first_rows(units)
    by_appeal = sorted([*keys, *described], key=lambda column: (not column.words, column.index))
    # Of two keys whose headings are not understood, the first is the plant.
    plants = named(by_appeal, WORDS.plant) or [key for key in keys[:-1] if not names_units(key)]
    plant, own = _cells(plants[:1], firsts), [key for key in keys if key not in plants]
    for columns in ([c for c in by_appeal if names_units(c)][:1], own):
        ids = list(map(UnitId, plant, _cells(columns, firsts)))
        if len(set(ids)) == len(ids) and (columns or not own):
            return ids
    return [UnitId("", cell) for cell in _cells(keys, firsts)]


def _cells(columns: list[RawColumn], rows: IntArray) -> list[str]:
    labelled = [column.take(rows).labels() for column in columns]
    return [" ".join(words[c[row]] for c, words in labelled if c[row] >= 0) for row in range(len(rows))]
