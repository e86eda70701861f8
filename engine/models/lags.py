"""Delayed inputs that never reach across a gap."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray, IntArray, latest
from engine.data.signals import Signals


@dataclass(frozen=True, order=True)
class Lag:
    """Column `input` of the signals' inputs, `delay` rows ago."""

    input: int
    delay: int = 0


def row_ages(signals: Signals, inputs: Iterable[int]) -> IntArray:
    """How many unbroken rows precede each row; -1 where one of these inputs is missing.

    A stretch begins at every restart and after every missing row.
    """
    present = np.asarray(np.isfinite(signals.inputs[:, sorted(set(inputs))]).all(axis=1))
    begins = signals.restarts.copy()
    begins[1:] |= ~present[:-1]
    rows = np.arange(len(signals))
    return np.where(present, rows - latest(begins), -1)


def stretches(ages: IntArray) -> tuple[IntArray, IntArray]:
    """The first row, and the row after the last, of each unbroken stretch."""
    following = np.append(ages[1:], -1)
    return np.flatnonzero(ages == 0), np.flatnonzero((ages >= 0) & (following <= 0)) + 1


def delayed_inputs(signals: Signals, lags: Sequence[Lag], ages: IntArray) -> FloatArray:
    """A column per lag. Before its stretch began, an input is taken to have held its first value."""
    rows = np.arange(len(signals))
    reach = np.maximum(ages, 0)
    delayed = np.empty((len(signals), len(lags)))
    for column, lag in enumerate(lags):
        delayed[:, column] = signals.inputs[rows - np.minimum(lag.delay, reach), lag.input]
    return delayed


def past_outputs(outputs: FloatArray, order: int, ages: IntArray) -> FloatArray:
    """The `order` outputs before each row, newest first; NaN where they lie before the row's stretch."""
    past = np.full((len(outputs), order), np.nan)
    for back in range(1, order + 1):
        rows = np.flatnonzero(ages >= back)
        past[rows, back - 1] = outputs[rows - back]
    return past
