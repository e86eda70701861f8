"""A file's column: numbers and words, whose meaning is not known yet."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.core.arrays import BoolArray, ByteArray, FloatArray, IntArray
from engine.core.errors import InputError
from engine.importing.cell_text import column_letter, split_suffix, text_of
from engine.importing.dataset import name_key
from engine.importing.header import Heading
from engine.importing.numbers import decimal_question, number_readings
from engine.importing.options import Ambiguous
from engine.importing.words import SWITCH_STATES, WORDS

Cells = NDArray[Any]
"""Floats, NaN where blank; or objects, which are text, floats and NaN."""

Codes = NDArray[np.int32]
"""For each row, its place in a list of words, or -1."""

FLAGGED = "quality "
"""Begins the word that stands in for a value with a bad flag. The flag follows."""

EITHER_END = 255
"""Among a raw column's `flags`: out of range, at an end that the flag does not name."""

_MOST_KNOWN_WORDS = 100  # Bounds the look-up in a column of remarks, where every word is new.
MOST_STATUS_WORDS = 20  # A tag has few status words.
_WORDS_PER_NUMBER = 4  # A column of remarks may hold a number now and then.


@dataclass(frozen=True, eq=False)
class RawColumn:
    """`values` is NaN where a cell holds no number. A cell with a number and a word has a unit or flag."""

    index: int
    heading: Heading
    values: FloatArray
    codes: Codes
    words: tuple[str, ...]
    flags: ByteArray | None = None
    flagged: FloatArray | None = None

    def numbers(self) -> BoolArray:
        return ~np.isnan(self.values)

    def filled(self) -> BoolArray:
        return self.numbers() | (self.codes >= 0) if self.words else self.numbers()

    def says(self, test: Callable[[str], object]) -> BoolArray:
        """The rows whose word passes the test."""
        passes = np.array([*(bool(test(word)) for word in self.words), False])
        return passes[self.codes] if passes.any() else np.zeros(len(self.codes), bool)

    def word_counts(self) -> dict[str, int]:
        counts = np.bincount(self.codes[self.codes >= 0]) if self.words else np.zeros(0, int)
        return {self.words[code]: int(counts[code]) for code in np.flatnonzero(counts)}

    def labels(self) -> tuple[IntArray, list[str]]:
        """Each cell as a label, numbers included: its place in the list, or -1 where it is blank."""
        codes, numbers = pd.factorize(self.values)
        merged = np.where(codes >= 0, codes + len(self.words), self.codes)
        return merged, [*self.words, *map(text_of, numbers)]

    def label_counts(self, rows: BoolArray | bool = True) -> dict[str, int]:
        codes, labels = self.labels()
        return {labels[code]: int(n) for code, n in enumerate(np.bincount(codes[rows & (codes >= 0)])) if n}

    def spelt_alike(self) -> Self:
        """The column with 'NORTH' and 'North.' as 'North', or as whichever of them is commonest."""
        counts = np.bincount(self.codes + 1, minlength=len(self.words) + 1)[1:]
        keys = [name_key(word).rstrip(".。") for word in self.words]
        usual = {keys[code]: code for code in np.argsort(-counts, kind="stable")[::-1]}
        return replace(self, codes=np.array([*(usual[key] for key in keys), -1], np.int32)[self.codes])

    def take(self, rows: IntArray | slice) -> Self:
        values = self.values[rows]
        codes = self.codes[rows] if self.words else no_codes(len(values))
        flags = None if self.flags is None else self.flags[rows]
        flagged = None if self.flagged is None else self.flagged[rows]
        return replace(self, values=values, codes=codes, flags=flags, flagged=flagged)


def any_row(masks: Iterable[BoolArray]) -> BoolArray:
    """The rows that any mask has. A whole column usually settles that, and the rest need not be made."""
    rows: BoolArray
    for rows in accumulate(masks, np.logical_or):
        if rows.all():
            break
    return rows


def named(columns: list[RawColumn], name: re.Pattern[str]) -> list[RawColumn]:
    return [column for column in columns if name.fullmatch(column.heading.name)]


def no_codes(rows: int) -> Codes:
    """Codes for a column without words, which take no memory."""
    return np.broadcast_to(np.int32(-1), rows)


class Vocabulary(dict[str, int]):
    """Gives each distinct word a code."""

    def code(self, word: str) -> int:
        return self.setdefault(word, len(self)) if word else -1


class ColumnReader:
    """Collects about `rows` cells in chunks. With `as_labels`, what looks like a number stays a word."""

    def __init__(self, source: str, rows: int, decimal: str | None, as_labels: bool = False) -> None:
        self.against_the_mark = 0
        self._source = source
        self._decimal = decimal
        self._as_labels = as_labels
        self._marks_shown: set[str] = set()
        self._vocabulary = Vocabulary()
        self._values, self._rows = np.empty(rows), 0
        self._codes: list[Codes] = []

    def add(self, cells: Cells) -> None:
        if cells.dtype != object and not self._as_labels and not np.isinf(cells).any():
            self._append(cells, no_codes(len(cells)))
            return
        places, distinct = pd.factorize(cells)
        # The last entry serves the blank cells, whose place is -1.
        values = np.append(self._plain_numbers(distinct), np.nan)
        codes = np.full(len(values), -1, np.int32)
        odd = np.flatnonzero(~np.isfinite(values[:-1]))
        texts = [text_of(cell) for cell in distinct[odd]]
        if self._as_labels:
            codes[odd] = [self._vocabulary.code(text) for text in texts]
        else:
            uses = np.bincount(places[places >= 0])[odd]
            values[odd], codes[odd] = self._odd_cells(texts, uses)
        self._append(values[places], codes[places])

    def finish(self, index: int, heading: Heading) -> RawColumn:
        values, words = self._values[: self._rows], tuple(self._vocabulary)
        codes = np.concatenate(self._codes) if words else no_codes(len(values))
        self._codes = []
        return RawColumn(index, heading, values, codes, words)

    def _append(self, values: FloatArray, codes: Codes) -> None:
        start, self._rows = self._rows, self._rows + len(values)
        if self._rows > len(self._values):
            self._values = np.resize(self._values, 2 * self._rows)
        self._values[start : self._rows] = values
        self._codes.append(codes)

    def _plain_numbers(self, cells: Cells) -> FloatArray:
        """The quick way, for numbers with the file's decimal mark and no thousands separator."""
        if self._as_labels:
            return np.full(len(cells), np.nan)
        # A tag repeats its few status words. Without them, the strict conversion works and is far faster.
        words = pd.Series(cells, dtype=object).isin(islice(self._vocabulary, _MOST_KNOWN_WORDS))
        cells = np.where(words, np.nan, cells)
        if self._decimal == ",":
            cells = np.array([_swapped(cell) if isinstance(cell, str) else cell for cell in cells], object)
        try:
            return cells.astype(np.float64)
        except ValueError:
            return np.asarray(pd.to_numeric(cells, errors="coerce"), np.float64)

    def _odd_cells(self, texts: list[str], uses: IntArray) -> tuple[list[float], list[int]]:
        parts = [_number_and_unit(text) for text in texts]
        self._marks_shown.update(mark for *_, readings in parts if len(readings) == 1 for mark in readings)
        values, codes = [], []
        for text, (number, unit, readings), count in zip(texts, parts, uses, strict=True):
            values.append(self._choose(number, readings) if readings else np.nan)
            codes.append(self._vocabulary.code(unit if readings else text))
            if self._decimal and readings and values[-1] != readings.get(self._decimal):
                self.against_the_mark += int(count)
        return values, codes

    def _choose(self, text: str, readings: dict[str, float]) -> float:
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        mark = "," if "," in text else "."
        # A column that holds '3,1' does not use the comma for thousands, whatever the other columns do.
        if mark in self._marks_shown:
            return readings[mark]
        if self._decimal is None and mark == "," and "." not in self._marks_shown:
            raise Ambiguous(decimal_question(self._source, text))
        return readings[self._decimal or "."]


def _swapped(text: str) -> str:
    """A number with a decimal comma as Python reads it. One with a point is left to the careful way."""
    return "?" if "." in text else text.replace(",", ".")


def _number_and_unit(text: str) -> tuple[str, str, dict[str, float]]:
    if readings := number_readings(text):
        return text, "", readings
    number, unit = split_suffix(text)
    return number, unit, number_readings(number) if unit else {}


def chosen_column(columns: list[RawColumn], number: int, option: str, source: str) -> RawColumn:
    for column in columns:
        if column.index == number - 1:
            return column
    raise InputError(f"Column {column_letter(number - 1)} of {source} is empty or holds the time ({option}).")


def is_text(column: RawColumn) -> bool:
    """Whether the column holds labels or remarks, rather than a tag that may have failed throughout."""
    if not (words := column.word_counts()):
        return False
    numbers = int(column.numbers().sum())
    plain = {word: count for word, count in words.items() if not is_reading(word)}
    others = sum(words.values()) - sum(plain.values())
    if numbers == 0:
        return sum(plain.values()) >= max(others, 1)
    # An analyser can show one unknown word for weeks, but not many different ones.
    return len(plain) > MOST_STATUS_WORDS and sum(plain.values()) > _WORDS_PER_NUMBER * numbers


def is_reading(word: str) -> bool:
    return bool(WORDS.status.fullmatch(word)) or word.lower() in SWITCH_STATES or word.startswith(FLAGGED)
