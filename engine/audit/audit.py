"""Everything that a cleaner-production audit holds: plant-years, their signed scale, and measures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from math import fsum, isnan, nan

import numpy as np

from engine.audit.ahp.panel import Panel
from engine.audit.index import IndexSystem, Indicator
from engine.audit.lssvm.evaluator import Evaluator, EvaluatorSettings
from engine.core.arrays import BoolArray, FloatArray
from engine.core.errors import InputError
from engine.importing.dataset import name_key

# Wide enough for any audit, and narrow enough that most other numbers do not pass for a year.
YEARS = range(1900, 2201)
# Far beyond the history of any fleet, and a bound on what each edit must score again.
MAX_ROWS = 20_000
SIMULATED_SOURCE = "Simulated data"
"""The keyword in a source cell that marks its row as simulated, so that the label survives Excel."""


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
    written: str = ""
    """The cell as it was written, where that is a bound such as '<0.01', or could not be read."""

    @property
    def unread(self) -> bool:
        return bool(self.written) and self.value is None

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
class GeneratingUnit:
    """One of a plant's units in one year. Its share of the plant's output is its weight."""

    name: str
    unit_class: str = ""
    output: float | None = None
    entries: dict[str, Entry] = field(default_factory=dict)
    """By indicator key. Where no unit has an entry, the plant's holds for all of them."""


@dataclass(frozen=True)
class PlantYear:
    plant: str
    year: int
    entries: dict[str, Entry] = field(default_factory=dict)
    """By indicator key. Those of deleted indicators lie idle."""
    overall_mark: float | None = None
    """A verdict from an independent source, on any scale, which the evaluator can be trained on."""
    simulated: bool = False
    units: tuple[GeneratingUnit, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.plant} {self.year}"

    @property
    def identity(self) -> tuple[str, int]:
        return name_key(self.plant), self.year

    def is_by_unit(self, key: str) -> bool:
        return any(unit.entries.get(key, MISSING) != MISSING for unit in self.units)

    def entry(self, key: str) -> Entry:
        """The plant's own entry, or the mean by output of those of its units to which it applies."""
        own = self.entries.get(key, MISSING)
        if not (self.units and self.is_by_unit(key)):
            return own
        parts = [(unit.entries.get(key, MISSING), unit.output or nan) for unit in self.units]
        parts = [(entry, output) for entry, output in parts if entry.applicable] or parts
        odd = next((entry for entry, _ in parts if entry.unread or entry.number < 0), None)
        if odd or len({entry for entry, _ in parts}) == 1:
            entry = odd or parts[0][0]
            return replace(entry, source=own.source or entry.source)
        mean = fsum(entry.number * output for entry, output in parts) / fsum(output for _, output in parts)
        return Entry(None if isnan(mean) else mean, source=own.source)

    def with_entry(self, key: str, entry: Entry) -> "PlantYear":
        if self.is_by_unit(key):
            if replace(entry, source="") != replace(self.entry(key), source=""):
                raise InputError(f"{self.label} has this value unit by unit. Change it on the page 'Units'.")
            entry = Entry(source=entry.source)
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


def value_table(rows: Sequence[PlantYear], indicators: Sequence[Indicator]) -> tuple[FloatArray, BoolArray]:
    """Rows by indicators: the numbers, NaN where there is none, and whether each indicator applies.

    'n/a' exempts only from an indicator that may not apply. Elsewhere it is a missing value.
    """
    entries = [row.entry(item.key) for row in rows for item in indicators]
    shape = len(rows), len(indicators)
    numbers = np.array([entry.number for entry in entries], dtype=float).reshape(shape)
    applicable = np.array([entry.applicable for entry in entries], dtype=bool).reshape(shape)
    required = np.array([not item.optional for item in indicators], dtype=bool)
    for at, row in enumerate(rows):
        for unit in row.units:
            withheld = [not unit.entries.get(item.key, MISSING).applicable for item in indicators]
            numbers[at, required & withheld] = nan
    return numbers, applicable | required


@dataclass(frozen=True)
class Span:
    """The lowest and highest value of one indicator over the rows."""

    low: float
    high: float


@dataclass(frozen=True)
class Scale:
    """The spans as they were when a year was signed off, so that later rows move no signed score."""

    spans: dict[str, Span] = field(default_factory=dict)
    """By indicator key."""
    year: int | None = None
    """The last year that was signed off."""


class CostClass(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"

    @property
    def label(self) -> str:
        return "No or low" if self is CostClass.LOW else self.capitalize()


class Status(StrEnum):
    PROPOSED = "proposed"
    APPROVED = "approved"
    STARTED = "started"
    DONE = "done"
    REJECTED = "rejected"

    @property
    def label(self) -> str:
        return self.capitalize()


@dataclass(frozen=True)
class Measure:
    """An improvement option: it would bring an indicator of one plant-year to `value`, and maybe others."""

    title: str
    plant: str
    year: int
    indicator: str
    """The indicator's key."""
    value: float
    also: tuple[tuple[str, float], ...] = ()
    """The keys of further indicators, with the values that they would take."""
    cost_class: CostClass | None = None
    investment: float | None = None
    yearly_saving: float | None = None
    """Net of running costs, in the currency of the investment."""
    life_years: int | None = None
    tonnes_saved: float | None = None
    """In a year."""
    status: Status = Status.PROPOSED

    @property
    def changes(self) -> dict[str, float]:
        return {self.indicator: self.value, **dict(self.also)}

    def with_changes(self, changes: dict[str, float]) -> "Measure":
        if not changes:
            raise InputError(f"'{self.title}' must change at least one indicator. Give it a value.")
        (indicator, value), *also = changes.items()
        return replace(self, indicator=indicator, value=value, also=tuple(also))


@dataclass(frozen=True)
class SignOff:
    """What the report's first page says about who audited what. Empty fields are left to fill in."""

    title: str = ""
    auditor: str = ""
    organisation: str = ""
    date: str = ""


@dataclass(frozen=True, eq=False)
class Audit:
    index: IndexSystem = field(default_factory=IndexSystem)
    panel: Panel = field(default_factory=Panel)
    rows: tuple[PlantYear, ...] = ()
    files: tuple[str, ...] = ()
    """The names of the files that rows were imported from."""
    scale: Scale | None = None
    """None until a year is signed off: till then the scale follows the rows."""
    measures: tuple[Measure, ...] = ()
    evaluator_settings: EvaluatorSettings = field(default_factory=EvaluatorSettings)
    evaluator: Evaluator | None = None
    sign_off: SignOff = field(default_factory=SignOff)
    discount_percent: float = 8.0
    """A year's discount on the options' savings."""

    @property
    def is_empty(self) -> bool:
        return not (self.index.criteria or self.rows)

    @property
    def simulated(self) -> bool:
        """Whether any value or judgment is simulated."""
        return self.panel.simulated or any(row.simulated for row in self.rows)

    @property
    def plants(self) -> list[str]:
        return sorted({row.plant for row in self.rows}, key=name_key)

    @property
    def years(self) -> list[int]:
        return sorted({row.year for row in self.rows})

    @cached_property
    def positions(self) -> dict[tuple[str, int], int]:
        """The position of each row, by its `identity`."""
        return {row.identity: at for at, row in enumerate(self.rows)}

    def position(self, plant: str, year: int) -> int | None:
        return self.positions.get((name_key(plant), year))

    @property
    def values(self) -> FloatArray:
        """Rows by indicators, NaN where missing or not applicable."""
        return self._table[0]

    @property
    def applicable(self) -> BoolArray:
        return self._table[1]

    @property
    def missing(self) -> BoolArray:
        return np.isnan(self.values) & self.applicable

    @cached_property
    def _table(self) -> tuple[FloatArray, BoolArray]:
        return value_table(self.rows, self.index.indicators)

    def with_rows(self, rows: Iterable[PlantYear]) -> "Audit":
        """With these rows in place of the present ones. An emptied audit forgets what came of its rows."""
        if checked := checked_rows(rows):
            return replace(self, rows=checked)
        return Audit(self.index, self.panel, sign_off=self.sign_off, discount_percent=self.discount_percent)
