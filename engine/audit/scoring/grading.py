"""A plant's level under a standard. It depends neither on the scale nor on the other plants.

Y_g = 100 Σ w · [the indicator meets level g or better], with a plant's units weighted by their output.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from engine.audit.audit import MISSING, Audit, GeneratingUnit
from engine.audit.index import LEVEL_NAMES, NO_LEVEL, IndexSystem, Indicator, Kind
from engine.audit.plants.entries import value_text
from engine.audit.plants.plausibility import Doubt
from engine.audit.scoring.scores import Scores, ratio
from engine.core.arrays import BoolArray, FloatArray
from engine.importing.dataset import name_key

GRADES = (*LEVEL_NAMES, NO_LEVEL)
"""By the number of a level, which counts from 0 for the best."""
BELOW = len(LEVEL_NAMES)
ROUNDING = 1e-9
"""A sum of weights or a mean of marks can miss its threshold by this much."""


def level_rule(index: IndexSystem) -> str:
    marks = ", ".join(
        f"{mark:g} for level {name}" for name, mark in zip(LEVEL_NAMES, index.pass_marks, strict=True)
    )
    return (
        "A level's index Y is the weight, out of 100, of the indicators that meet it. It must "
        f"reach {marks}. "
        "Every restrictive indicator must meet the level too, and no legal limit may be breached."
    )


def class_benchmarks(indicator: Indicator, unit_class: str) -> list[tuple[float, ...]]:
    """The benchmarks for a unit, or all that could apply where its class does not settle it.

    A class applies if all its words are among the unit's, as in 'supercritical; air-cooled'.
    """

    def words(text: str) -> set[str]:
        return set(map(name_key, re.split(r"[\s;；,，、/]+", text.strip())))

    fitting = [own for own in indicator.classes if name_key(own.unit_class) == name_key(unit_class)] or [
        own for own in indicator.classes if words(own.unit_class) <= words(unit_class)
    ]
    if fitting:
        most = max(len(words(own.unit_class)) for own in fitting)
        return [own.levels for own in fitting if len(words(own.unit_class)) == most]
    return [indicator.benchmarks] if indicator.benchmarks else [own.levels for own in indicator.classes]


@dataclass(frozen=True, eq=False)
class _Standard:
    """An index system as arrays by indicator. Values are multiplied by `sign`, so that more is better."""

    indicators: tuple[Indicator, ...]
    sign: FloatArray
    graded: BoolArray
    restrictive: BoolArray
    limit: FloatArray
    allowance: FloatArray
    """Indicators by levels: negative where equalling the benchmark fails."""
    pass_marks: FloatArray


@lru_cache(maxsize=2)
def _standard(audit: Audit) -> _Standard:
    items = audit.index.indicators
    return _Standard(
        items,
        np.array([item.kind.sign for item in items], dtype=float),
        np.array([item.is_graded for item in items]),
        np.array([item.restrictive and item.is_graded for item in items]),
        np.array([np.nan if item.limit is None else item.limit for item in items]),
        np.array(
            [[-ROUNDING if at in item.exclusive else ROUNDING for at in range(BELOW)] for item in items]
        ),
        np.array(audit.index.pass_marks),
    )


@lru_cache(maxsize=64)
def _benchmarks(standard: _Standard, unit_class: str) -> FloatArray:
    """The strictest and the mildest that could apply, each as indicators by levels."""
    ends = np.full((2, len(standard.indicators), BELOW), np.nan)
    for at, item in enumerate(standard.indicators):
        if found := class_benchmarks(item, unit_class):
            signed = item.kind.sign * np.array(found)
            ends[:, at] = item.kind.sign * signed.max(axis=0), item.kind.sign * signed.min(axis=0)
    return ends


@dataclass(frozen=True)
class Step:
    """One indicator that must change for a level."""

    column: int
    value: float
    """The plant's value at which all its units would pass."""
    points: float
    blocks: bool
    """Whether the level is out of reach without it, as it is restrictive or over its legal limit."""


@dataclass(frozen=True, eq=False)
class Grade:
    """One plant-year. Arrays are units by indicators, and then by levels. A plant without units is one."""

    standard: _Standard
    units: tuple[GeneratingUnit, ...]
    values: FloatArray
    applies: BoolArray
    strictest: FloatArray
    mildest: FloatArray
    weights: FloatArray
    """Each indicator's points, which add up to 100."""

    @cached_property
    def shares(self) -> FloatArray:
        """Each unit's share of an indicator's points. Equal where outputs are missing."""
        outputs = np.array([unit.output if self._weighed else 1.0 for unit in self.units], dtype=float)
        own = self.applies * outputs[:, None]
        return ratio(own, own.sum(axis=0), 0.0)

    @property
    def _weighed(self) -> bool:
        return all(unit.output for unit in self.units)

    def _meets(self, benchmarks: FloatArray) -> BoolArray:
        lead = self.standard.sign[:, None] * (self.values[:, :, None] - benchmarks)
        return np.asarray((lead + self.standard.allowance >= 0) | ~self.applies[:, :, None])

    @cached_property
    def met(self) -> BoolArray:
        """What is known to be met."""
        return self._meets(self.strictest)

    @cached_property
    def possible(self) -> BoolArray:
        return self._meets(self.mildest) | self.unknown[:, :, None]

    @cached_property
    def unknown(self) -> BoolArray:
        return np.isnan(self.values) & self.applies

    @cached_property
    def breached(self) -> BoolArray:
        return np.asarray(self.standard.sign * (self.values - self.standard.limit) < -ROUNDING)

    @cached_property
    def _illegal(self) -> BoolArray:
        """By indicator: a breach, or a missing value that may hide one."""
        return np.asarray((self.breached | (self.unknown & ~np.isnan(self.standard.limit))).any(axis=0))

    @cached_property
    def points(self) -> FloatArray:
        """Indicators by levels: the points that are known to be earned."""
        share = (self.shares[:, :, None] * self.met).sum(axis=0) if self._weighed else self.met.all(axis=0)
        return np.asarray(self.weights[:, None] * share)

    @property
    def indices(self) -> FloatArray:
        """Y_I, Y_II and Y_III. Missing values earn nothing."""
        return np.asarray(self.points.sum(axis=0).round(9))

    @property
    def highest_indices(self) -> FloatArray:
        reached = self.shares[:, :, None] * self.possible
        return np.asarray(
            (self.weights @ (reached.sum(axis=0) if self._weighed else reached.any(axis=0))).round(9)
        )

    def _level(self, indices: FloatArray, met: BoolArray, illegal: bool) -> int:
        passed = (indices >= self.standard.pass_marks - ROUNDING) & met[:, self.standard.restrictive].all(
            axis=(0, 1)
        )
        return int(passed.argmax()) if passed.any() and not illegal else BELOW

    @cached_property
    def worst(self) -> int:
        """The level that is certain."""
        return self._level(self.indices, self.met, bool(self._illegal.any()))

    @cached_property
    def best(self) -> int:
        return self._level(self.highest_indices, self.possible, bool(self.breached.any()))

    @cached_property
    def counts(self) -> BoolArray:
        """The indicators that bear on the level."""
        return np.asarray((self.weights > 0) | self.standard.restrictive | ~np.isnan(self.standard.limit))

    @property
    def level(self) -> str | None:
        """None while something that bears on it is missing."""
        return None if self.unknown[:, self.counts].any() or self.best != self.worst else GRADES[self.worst]

    @property
    def text(self) -> str:
        """The level, or the range that missing values leave."""
        if self.best != self.worst:
            return f"{GRADES[self.best]} to {GRADES[self.worst]}"
        return self.level or f"{GRADES[self.worst]} (provisional)"

    def index_text(self, level: int) -> str:
        # Rounded down, so that a near miss never shows as the pass mark.
        low, high = (f"{np.floor(10 * y[level] + 1e-6) / 10:g}" for y in (self.indices, self.highest_indices))
        return low if low == high else f"{low} to {high}"

    def reached(self, unit: int, column: int) -> str:
        """The level of one value; empty without benchmarks or a value."""
        if not self.standard.graded[column] or np.isnan(self.values[unit, column]):
            return ""
        best, worst = (int(np.append(own[unit, column], True).argmax()) for own in (self.possible, self.met))
        return GRADES[worst] if best == worst else f"{GRADES[best]} to {GRADES[worst]}"

    def plant_values(self) -> FloatArray:
        return np.where(
            self.applies.any(axis=0),
            (self.shares * np.where(self.applies, self.values, 0)).sum(axis=0),
            np.nan,
        )

    def with_values(self, changes: dict[int, float]) -> "Grade":
        """With the plant's value of some indicators changed. Its units' measured values keep their ratios."""
        values, now = self.values.copy(), self.plant_values()
        for column, value in changes.items():
            scalable = self.standard.indicators[column].kind.is_measured and now[column] > 0
            values[:, column] = values[:, column] / now[column] * value if scalable else value
        return replace(self, values=np.where(self.applies, values, np.nan))

    def steps_to(self, level: int) -> list[Step]:
        """The fewest indicators to change: those that block the level, then those with the most points."""
        lacking = self.weights - self.points[:, level]
        blocking = (self.standard.restrictive & ~self.met[:, :, level].all(axis=0)) | self._illegal
        steps, reached = [], self.indices[level]
        for column in np.lexsort((-lacking, ~blocking)).tolist():
            short = reached < self.standard.pass_marks[level] - ROUNDING
            if blocking[column] or (short and lacking[column] > ROUNDING):
                steps.append(
                    Step(column, self._passing(column, level), float(lacking[column]), bool(blocking[column]))
                )
                reached += lacking[column]
        return steps

    def _passing(self, column: int, level: int) -> float:
        item, applies = self.standard.indicators[column], self.applies[:, column]
        sign, own = item.kind.sign, self.values[applies, column]
        needed = np.fmax(sign * self.strictest[applies, column, level], sign * self.standard.limit[column])
        if level in item.exclusive:
            needed = needed + _JUST_PAST * np.abs(needed)
        if item.kind.is_measured and len(own) > 1 and (own > 0).all():
            needed = needed / own * self.plant_values()[column]
        return float(sign * needed.max())

    @cached_property
    def next_steps(self) -> tuple[int, list[Step]] | None:
        """The better level that takes the fewest changes, the nearest of equals. None at level I."""
        ways = [(level, self.steps_to(level)) for level in reversed(range(self.worst))]
        return min(ways, key=lambda way: len(way[1]), default=None)


# A benchmark that must be beaten is aimed at by this share beyond it.
_JUST_PAST = 0.001


def is_graded(scores: Scores) -> bool:
    """Whether the index system has benchmarks on some of its weight."""
    return bool(scores.weights[_standard(scores.audit).graded].any())


@lru_cache(maxsize=1024)
def grade(scores: Scores, row: int) -> Grade | None:
    """None without benchmarks, and for a row that has no values or is exempt from them all."""
    standard = _standard(scores.audit)
    weights = scores.sums.weights[row] * standard.graded
    if not (weights.any() and (scores.reported[row] or any(u.entries for u in scores.rows[row].units))):
        return None
    units = scores.rows[row].units or (GeneratingUnit(""),)
    strictest, mildest = np.stack([_benchmarks(standard, unit.unit_class) for unit in units], axis=1)
    return Grade(
        standard, units, *_unit_values(scores.audit, row), strictest, mildest, 100 * weights / weights.sum()
    )


def _unit_values(audit: Audit, at: int) -> tuple[FloatArray, BoolArray]:
    row = audit.rows[at]
    values, applies = (np.tile(own[at], (len(row.units) or 1, 1)) for own in (audit.values, audit.applicable))
    for column, item in enumerate(audit.index.indicators if row.units else ()):
        if row.is_by_unit(item.key):
            entries = [unit.entries.get(item.key, MISSING) for unit in row.units]
            values[:, column] = [entry.number for entry in entries]
            applies[:, column] = [entry.applicable or not item.optional for entry in entries]
    return values, applies


@lru_cache(maxsize=2)
def breaches(audit: Audit) -> tuple[Doubt, ...]:
    """The values on the wrong side of a legal limit, at the plant or at one of its units."""
    if not audit.rows:
        return ()
    standard = _standard(audit)
    worst = standard.sign * audit.values
    for at, row in enumerate(audit.rows):
        if row.units:
            worst[at] = np.fmin.reduce(standard.sign * _unit_values(audit, at)[0], axis=0)
    found = []
    for at, column in np.argwhere(worst - standard.sign * standard.limit < -ROUNDING).tolist():
        item = standard.indicators[column]
        limit = f"{value_text(standard.limit[column], item)} {item.unit}".strip()
        where = " at one of its units" if audit.rows[at].is_by_unit(item.key) else ""
        found.append(
            Doubt(
                at,
                column,
                f"is {'over' if item.kind is Kind.LOWER else 'under'} the legal limit of {limit}{where}",
            )
        )
    return tuple(found)
