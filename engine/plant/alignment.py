"""How tags that are logged at different moments meet: each reading stands for a time, and no longer."""

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, latest
from engine.importing.dataset import Column, Flag


def logged_rows(column: Column) -> BoolArray:
    """Those with a number, or with a flag that says why there is none."""
    logged = np.isfinite(column.values)
    if column.flags is None:
        return logged
    return logged | ~np.isin(column.flags, (Flag.NONE, Flag.NOT_EXPORTED))


def standing_rows(logged: BoolArray, times: FloatArray, lasting: FloatArray | float) -> IntArray:
    """For each row, that of the reading which stands at its time, or its own where none does.

    `lasting` is how long a reading stands: one time for all, or each row's.
    """
    last = latest(logged)
    stands = logged[last] & (times <= (times + lasting)[last])
    return np.where(stands, last, np.arange(len(logged)))


def carried(state: BoolArray, known: BoolArray) -> BoolArray:
    """The state at the last row on which it was known."""
    return state if known.all() else state[latest(known)]
