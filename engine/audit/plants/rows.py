"""One plant in one year, and what is known of each of its indicators."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import fsum, nan

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.errors import InputError
from engine.data.dataset import name_key

YEARS = range(1900, 2201)
MAX_ROWS = 20_000
SIMULATED_SOURCE = "Simulated data"
"""The source of simulated values. Rows that give it stay labelled after a trip through Excel."""


@dataclass(frozen=True)
class Mark:
    """One expert's mark for a qualitative indicator, from 0 to 1."""

    value: float
    expert: str = ""


@dataclass(frozen=True)
class Entry:
    """One cell of the table. With neither value nor marks, it is missing."""

    value: float | None = None
    marks: tuple[Mark, ...] = ()
    applicable: bool = True
    source: str = ""

    @property
    def number(self) -> float:
        """The value or the experts' mean mark; NaN where missing or not applicable."""
        if not self.applicable:
            return nan
        if self.marks:
            return fsum(mark.value for mark in self.marks) / len(self.marks)
        return nan if self.value is None else self.value


MISSING = Entry()


@dataclass(frozen=True)
class PlantYear:
    plant: str
    year: int
    entries: dict[str, Entry] = field(default_factory=dict)
    """By indicator key. Those of deleted indicators lie idle."""
    overall_mark: float | None = None
    """A verdict from an independent source, on any scale, which the evaluator can be trained on."""
    simulated: bool = False

    @property
    def label(self) -> str:
        return f"{self.plant} {self.year}"

    @property
    def identity(self) -> tuple[str, int]:
        return name_key(self.plant), self.year

    def entry(self, key: str) -> Entry:
        return self.entries.get(key, MISSING)

    def with_entry(self, key: str, entry: Entry) -> "PlantYear":
        return replace(self, entries={**self.entries, key: entry})


def checked_rows(rows: Iterable[PlantYear]) -> tuple[PlantYear, ...]:
    """The rows, each plant spelled as on its first one. Refuses a plant-year that appears twice."""
    spellings: dict[str, str] = {}
    checked: dict[tuple[str, int], PlantYear] = {}
    for row in rows:
        name, year = identity = row.identity
        if not name:
            raise InputError("Every row needs the name of a plant.")
        if year not in YEARS:
            raise InputError(f"The year of '{row.plant}' is {year}. Give it with four digits, such as 2024.")
        if identity in checked:
            raise InputError(f"'{row.plant}' has two rows for {year}. Keep one row for each plant and year.")
        spelling = spellings.setdefault(name, row.plant)
        checked[identity] = row if spelling == row.plant else replace(row, plant=spelling)
    if len(checked) > MAX_ROWS:
        raise InputError(f"An audit holds up to {MAX_ROWS:,} plant-years, not {len(checked):,}.")
    return tuple(checked.values())


def value_table(rows: Sequence[PlantYear], keys: Sequence[str]) -> tuple[FloatArray, BoolArray]:
    """Rows by indicators: the numbers, NaN where there is none, and whether each indicator applies."""
    entries = [row.entries.get(key, MISSING) for row in rows for key in keys]
    shape = len(rows), len(keys)
    numbers = np.array([entry.number for entry in entries], dtype=float)
    applicable = np.array([entry.applicable for entry in entries], dtype=bool)
    return numbers.reshape(shape), applicable.reshape(shape)
