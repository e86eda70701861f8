"""The rows that a network can learn from, packed end to end and dealt into folds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.errors import InputError
from engine.core.text import counted, quoted
from engine.data.signals import Signals
from engine.models.drift import block_rows_for
from engine.models.lags import row_ages, stretches
from engine.models.ridge import FOLDS

VALIDATION_FOLD = FOLDS - 1
ALL_FOLDS = np.ones(FOLDS)
"""A weight for each fold."""
_FEWEST_ROWS = {"training": 20, "validation": 5}


@dataclass(frozen=True, eq=False)
class Record:
    """`signals` without the rows that lack one of `inputs`; `rows` says where each came from.

    The folds are blocks of consecutive rows, and the last of them is the validation period.
    """

    signals: Signals
    inputs: tuple[int, ...]
    rows: IntArray
    ages: IntArray
    folds: IntArray

    @classmethod
    def of(cls, signals: Signals, inputs: tuple[int, ...], validation_start: int | None = None) -> Self:
        """Without a `validation_start`, the folds are equally long."""
        ages = row_ages(signals, inputs)
        rows = np.flatnonzero(ages >= 0)
        packed = replace(
            signals,
            inputs=signals.inputs[rows],
            target=signals.target[rows],
            restarts=ages[rows] == 0,
            time=None,
        )
        measured = np.isfinite(packed.target)
        total = int(measured.sum())
        training = total - total // FOLDS
        if validation_start is not None:
            training = int(measured[rows < validation_start].sum())
        for period, fewest in _FEWEST_ROWS.items():
            if (count := training if period == "training" else total - training) < fewest:
                raise InputError(_too_few_rows(signals, inputs, period, count, fewest))
        if np.ptp(packed.target[measured]) == 0:
            name = signals.target_tag.name
            raise InputError(f"'{name}' never changes, so it cannot be modelled. Choose another target.")
        before = np.cumsum(measured) - measured
        folds = np.minimum(before * VALIDATION_FOLD // training, VALIDATION_FOLD)
        return cls(packed, inputs, rows, ages[rows], folds)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def target(self) -> FloatArray:
        return self.signals.target

    @property
    def measured(self) -> BoolArray:
        return np.isfinite(self.target)

    @property
    def block_rows(self) -> int:
        """The length of the blocks in which rows are drawn, and over which the plant's level is steady."""
        return block_rows_for(int(self.measured.sum()))

    def scored(self, settling_rows: float) -> BoolArray:
        """The measured rows, but for the first of each stretch, which depend on what went on before it."""
        starts, stops = stretches(self.ages)
        lengths = np.repeat(stops - starts, stops - starts)
        settled = self.measured & (self.ages >= np.minimum(round(settling_rows), lengths // 8))
        return settled if len(np.unique(self.folds[settled])) == FOLDS else self.measured


def without_fold(fold: int) -> FloatArray:
    return np.where(np.arange(FOLDS) == fold, 0.0, 1.0)


def varying_inputs(signals: Signals) -> tuple[int, ...]:
    """The input columns that move while the target is measured. A copy of another column adds nothing."""
    distinct: dict[bytes, int] = {}
    for column, values in enumerate(signals.inputs[np.isfinite(signals.target)].T):
        present = values[np.isfinite(values)]
        if len(present) and np.ptp(present) > 0:
            distinct.setdefault(values.tobytes(), column)
    if not distinct:
        raise InputError(
            f"No input changes while '{signals.target_tag.name}' is measured, so there is nothing to learn "
            "from. Choose other inputs or load more data."
        )
    return tuple(distinct.values())


def _too_few_rows(signals: Signals, inputs: tuple[int, ...], period: str, rows: int, fewest: int) -> str:
    missing = np.isnan(signals.inputs[:, inputs]).mean(axis=0)
    patchy = [
        signals.input_tags[inputs[place]].name for place in np.argsort(-missing) if missing[place] > 0.1
    ]
    remedy = f"Untick inputs that are often missing: {quoted(patchy)}" if patchy else "Load more data"
    return (
        f"The {period} period has {counted(rows, 'row')} with '{signals.target_tag.name}' and every input, "
        f"and a model needs at least {fewest}. {remedy}."
    )
