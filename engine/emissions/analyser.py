"""Which of an analyser's readings count as evidence.

Cleaning for a model drops whatever is unusual. Here a reading is set aside only where it cannot be flue gas,
so peaks stay, and so does an analyser that rests at the top of its range.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, run_bounds, sampled
from engine.core.constants import HOUR_S
from engine.data.cleaning.thresholds import is_code, learn_thresholds
from engine.emissions.span_gas import LEAP_STEPS, calibrations
from engine.plant.clock import Clock
from engine.plant.tag import Quantity

_FULL_SCALES = (999.0, 9999.0, 9999.9, 9999.99)  # What a display shows when it has run out of digits.
_FEWEST_DIGITS = 1000.0  # Only an analyser that reads more than this has a range that ends at 9999.
_SHORTEST_REST_S = 900.0  # A shorter hold hides nothing, and a shorter full scale out of nowhere is a code.
_TOP = 0.99  # The quantile of the live readings from which a held one is off the scale, and not frozen.
_NOISE = 0.02  # Of the high readings: an analyser's offset, which says nothing of what is usual.
_DILUTED = 0.2  # Of the lower decile: no flame gives so little, but zero gas and air do.
_STEADY = 0.5  # Of the median: a gas whose lower decile is less may rightly read zero, as CO always may.


class State(IntEnum):
    VALID = 0
    OFF_SCALE = 1
    MISSING = 2
    CODE = 3
    CALIBRATION = 4
    ZERO = 5
    FROZEN = 6
    DOUBTFUL = 7


STATE_LABELS = {
    State.VALID: "Valid readings",
    State.OFF_SCALE: "At the top of the range, and counted",
    State.MISSING: "No reading",
    State.CODE: "Error codes",
    State.CALIBRATION: "Calibration or purge",
    State.ZERO: "Reading zero",
    State.FROZEN: "Frozen",
    State.DOUBTFUL: "Peaks that may be span gas or a code",
}


@dataclass(frozen=True, eq=False)
class Screened:
    """A tag's readings on the slots of a clock, with the `State` of each.

    `floor` is a low reading of the running unit, or NaN.
    """

    raw: FloatArray
    states: IntArray
    floor: float

    @property
    def values(self) -> FloatArray:
        return np.where(self.states <= State.OFF_SCALE, self.raw, np.nan)


def screen(raw: FloatArray, quantity: Quantity, clock: Clock, running: BoolArray) -> Screened:
    """What is usual is learnt from the `running` slots, and every slot is judged by it."""
    first, stop = run_bounds(np.append(True, raw[1:] != raw[:-1]))
    lasting_s = clock.elapsed[stop - 1] + clock.seconds[stop - 1] - clock.elapsed[first]
    rests = lasting_s >= _SHORTEST_REST_S
    codes = is_code(raw)
    usual = learn_thresholds(np.where(running, raw, np.nan))
    held = np.zeros(len(raw), dtype=bool)
    if usual and usual.frozen_rows:
        # A coarse reading of a steady plant holds for a while, and dropping it would bias the mean.
        held = rests & (stop - first >= usual.frozen_rows * np.where(lasting_s < HOUR_S, 2, 1))
    live = sampled(raw[running & np.isfinite(raw) & ~codes & ~held])
    states = np.where(np.isnan(raw), State.MISSING, np.where(codes, State.CODE, State.VALID))
    before = np.append(np.nan, raw)[first]
    reach = live.max(initial=0)
    full = np.isin(raw, _FULL_SCALES) & ((raw < _FEWEST_DIGITS) | (reach > _FEWEST_DIGITS))
    full |= (raw > _FULL_SCALES[0]) & (raw < _FEWEST_DIGITS) & codes
    # A lone row of nines is a code. Several may as well be a peak that is off the scale.
    states[full & (stop - first > 1)] = State.DOUBTFUL
    states[full & (rests | (before > raw / 2))] = State.OFF_SCALE
    states[full & ~rests & (raw < reach)] = State.VALID
    if not len(live) or reach <= 0:
        return Screened(raw, states, np.nan)
    if usual:
        leapt = (raw - before > LEAP_STEPS * usual.step) & (raw > usual.median)
        high = leapt | (raw >= np.quantile(live, _TOP))
        # Only NOx never rests at the bottom of its range.
        stuck = held & ~codes & ~high & ((raw > usual.low) | (quantity is Quantity.NOX))
        states[stuck] = State.FROZEN
        states[held & ~codes & (raw >= reach)] = State.OFF_SCALE
    floor = float(np.quantile(live[live > _NOISE * np.quantile(live, 0.95)], 0.1))
    low, middle = np.quantile(live, [0.1, 0.5])
    never_nil = quantity in (Quantity.NOX, Quantity.UNKNOWN) or (
        quantity is not Quantity.CO and low > _STEADY * middle > 0
    )
    zeros = never_nil & ~codes & (raw < _DILUTED * floor)
    states[zeros] = State.ZERO
    sure, unsure = calibrations(np.where(codes, np.nan, raw), zeros, usual, clock, running)
    states[sure & ~codes & np.isfinite(raw)] = State.CALIBRATION
    states[unsure & (states <= State.OFF_SCALE)] = State.DOUBTFUL
    return Screened(raw, states, floor)
