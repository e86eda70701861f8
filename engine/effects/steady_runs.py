"""A test as a table with one row for each steady run, and several such tables pooled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class SteadyRuns:
    """`means` are (runs, `names`), so they outlive a model. `label` reads like "the test of 2025-03-18".

    `scatter` is that of the readings within a run, and `errors` are the means' standard errors; both are 0
    where they are not known. `hours` place the runs in time, and are None where their order means nothing.
    In a `starved` run CO passed its ceiling. NOx took `settling_s` to settle after a move, which is 0 where
    that is not known. A loop that was left in automatic has hidden the effects of the `spoilt` controls.
    """

    label: str
    names: tuple[str, ...]
    means: FloatArray
    scatter: FloatArray
    errors: FloatArray
    hours: FloatArray | None
    starved: BoolArray
    settling_s: float = 0.0
    spoilt: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.means)

    def pick(self, table: FloatArray, names: Sequence[str]) -> FloatArray:
        """These columns of `means`, `scatter` or `errors`; NaN for a tag that was not measured."""
        padded = np.column_stack([table, np.full(len(self), np.nan)])
        return padded[:, [self.names.index(name) if name in self.names else -1 for name in names]]

    def measures(self, names: Sequence[str]) -> BoolArray:
        """The runs that have a reading of all these tags."""
        return np.asarray(np.isfinite(self.pick(self.means, names)).all(axis=1))


@dataclass(frozen=True, eq=False)
class Pool:
    """The runs of several `tables`, of which those that are `kept` count."""

    tables: tuple[SteadyRuns, ...]
    kept: BoolArray

    def means(self, names: Sequence[str]) -> FloatArray:
        return np.vstack([table.pick(table.means, names) for table in self.tables])[self.kept]

    def scatter(self, names: Sequence[str]) -> FloatArray:
        return np.nan_to_num(np.vstack([t.pick(t.scatter, names) for t in self.tables])[self.kept])

    def errors(self, name: str) -> FloatArray:
        return np.nan_to_num(np.vstack([t.pick(t.errors, [name]) for t in self.tables])[self.kept, 0])

    def spoilt(self, names: Sequence[str]) -> BoolArray:
        return np.array([[name in table.spoilt for name in names] for table in self.tables])[self.sources]

    @property
    def sources(self) -> IntArray:
        """For each run, the place of its table."""
        return np.repeat(np.arange(len(self.tables)), [len(table) for table in self.tables])[self.kept]

    @property
    def starved(self) -> BoolArray:
        return np.concatenate([table.starved for table in self.tables])[self.kept]

    @property
    def shared_hours(self) -> FloatArray:
        """(runs, runs): for how long two runs have drifted together. Runs of different tests have not."""
        since = [np.zeros(len(t)) if t.hours is None else t.hours - t.hours.min() for t in self.tables]
        hours = np.concatenate(since)[self.kept]
        return np.asarray(np.minimum.outer(hours, hours) * np.equal.outer(self.sources, self.sources))


def pool_of(tables: Sequence[SteadyRuns], outputs: Sequence[str]) -> Pool:
    """A run counts only if all these outputs were measured, or advice could lead where one is not known."""
    return Pool(tuple(tables), np.concatenate([table.measures(outputs) for table in tables]))


def load_groups(loads: FloatArray, tolerance: float) -> IntArray:
    """A number for each run, shared by runs at about one load. The most crowded load comes first."""
    groups = np.full(len(loads), -1)
    while (left := groups < 0).any():
        close = (np.abs(np.subtract.outer(loads, loads)) <= tolerance) & left & left[:, None]
        groups[close[np.argmax(close.sum(axis=1))]] = groups.max() + 1
    return groups
