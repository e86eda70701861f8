"""A file's column as numbers and words, before anything is known about what it means."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.data.reading.blocks import Cells
from engine.data.reading.cells import split_unit, text_of
from engine.data.reading.decimals import decimal_question
from engine.data.reading.header import Heading
from engine.data.reading.numbers import number_readings
from engine.data.reading.options import Ambiguous

Codes = NDArray[np.int32]
"""For each row, its place in a list of words, or -1."""

_MOST_KNOWN_WORDS = 100


@dataclass(frozen=True, eq=False)
class RawColumn:
    """`values` is NaN where a cell holds no number. A cell with a number and a word has a unit after it."""

    index: int
    heading: Heading
    values: FloatArray
    codes: Codes
    words: tuple[str, ...]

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

    def take(self, rows: IntArray | slice) -> Self:
        values = self.values[rows]
        return replace(self, values=values, codes=self.codes[rows] if self.words else no_codes(len(values)))


def no_codes(rows: int) -> Codes:
    """Codes for a column without words, which take no memory."""
    return np.broadcast_to(np.int32(-1), rows)


@dataclass
class Vocabulary:
    """Gives each distinct word a code."""

    codes: dict[str, int] = field(default_factory=dict)

    def code(self, word: str) -> int:
        return self.codes.setdefault(word, len(self.codes)) if word else -1

    def words(self) -> tuple[str, ...]:
        return tuple(self.codes)


class ColumnReader:
    """Collects a column block by block. With `as_labels`, cells that look like numbers stay words."""

    def __init__(self, source: str, decimal: str | None, as_labels: bool = False) -> None:
        self.against_the_mark = 0
        self._source = source
        self._decimal = decimal
        self._as_labels = as_labels
        self._marks_shown: set[str] = set()
        self._vocabulary = Vocabulary()
        self._values: list[FloatArray] = []
        self._codes: list[Codes] = []

    def add(self, cells: Cells) -> None:
        if cells.dtype != object and not self._as_labels and not np.isinf(cells).any():
            self._values.append(cells)
            self._codes.append(no_codes(len(cells)))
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
        self._values.append(values[places])
        self._codes.append(codes[places])

    def finish(self, index: int, heading: Heading) -> RawColumn:
        values, words = np.concatenate(self._values), self._vocabulary.words()
        codes = np.concatenate(self._codes) if words else no_codes(len(values))
        self._values, self._codes = [], []
        return RawColumn(index, heading, values, codes, words)

    def _plain_numbers(self, cells: Cells) -> FloatArray:
        """The quick way, for numbers with the file's decimal mark and no thousands separator."""
        if self._as_labels:
            return np.full(len(cells), np.nan)
        # A tag repeats its few status words. Without them, the strict conversion works and is far faster.
        words = pd.Series(cells, dtype=object).isin(islice(self._vocabulary.codes, _MOST_KNOWN_WORDS))
        cells = np.where(words, np.nan, cells)
        if self._decimal == ",":
            cells = np.array([_swapped(cell) if isinstance(cell, str) else cell for cell in cells], object)
        try:
            return cells.astype(np.float64)
        except ValueError:
            return np.asarray(pd.to_numeric(cells, errors="coerce"), np.float64)

    def _odd_cells(self, texts: list[str], uses: IntArray) -> tuple[list[float], list[int]]:
        parts = [
            (text, "", found) if (found := number_readings(text)) else _with_unit(text) for text in texts
        ]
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


def _with_unit(text: str) -> tuple[str, str, dict[str, float]]:
    number, unit = split_unit(text)
    return number, unit, number_readings(number) if unit else {}
