"""The rows that a network can learn from, packed end to end and dealt into folds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.errors import InputError
from engine.core.text import counted
from engine.data.signals import Signals
from engine.models.lags import row_ages, stretches
from engine.models.ridge import FOLDS

VALIDATION_FOLD = FOLDS - 1
_FEWEST_TRAINING_ROWS = 20
_FEWEST_VALIDATION_ROWS = 5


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
        _check(packed, training, total - training)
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
        return int(np.clip(self.measured.sum() // 20, 8, 128))

    def scored(self, settling_rows: float) -> BoolArray:
        """The measured rows, but for the first of each stretch, which depend on what went on before it."""
        starts, stops = stretches(self.ages)
        lengths = np.repeat(stops - starts, stops - starts)
        settled = self.measured & (self.ages >= np.minimum(round(settling_rows), lengths // 16))
        return settled if len(np.unique(self.folds[settled])) == FOLDS else self.measured


def varying_inputs(signals: Signals) -> tuple[int, ...]:
    """The input columns that move while the target is measured. A copy of another column adds nothing."""
    distinct: dict[bytes, int] = {}
    for column, values in enumerate(signals.inputs[np.isfinite(signals.target)].T):
        present = values[np.isfinite(values)]
        if len(present) and np.ptp(present) > 0:
            distinct.setdefault(values.tobytes(), column)
    if not distinct:
        raise InputError(
            f"No input changes while '{signals.target_tag.name}' is measured, so there is nothing to learn from. "
            "Choose other inputs or load more data."
        )
    return tuple(distinct.values())


def _check(signals: Signals, training: int, validation: int) -> None:
    name = signals.target_tag.name
    for period, rows, fewest in (
        ("training", training, _FEWEST_TRAINING_ROWS),
        ("validation", validation, _FEWEST_VALIDATION_ROWS),
    ):
        if rows < fewest:
            raise InputError(
                f"The {period} period has {counted(rows, 'row')} with '{name}' and every input, and a model needs "
                f"at least {fewest}. Load more data, lengthen the period, or untick inputs that are often missing."
            )
    if np.nanmin(signals.target) == np.nanmax(signals.target):
        raise InputError(f"'{name}' never changes, so it cannot be modelled. Choose another target.")
