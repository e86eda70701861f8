"""When the unit ran, and which of that time the permit excludes as start-up or shutdown."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, latest, sampled, true_runs
from engine.data.cleaning.thresholds import is_code
from engine.data.permit import Permit
from engine.emissions.analyser import Screened, State
from engine.plant.clock import Clock

_OFF_SHARE = 0.03  # Of the top load: above a meter's offset, and below any load that a unit can hold.
_SIGNED_SHARE = -0.1  # A "load" that swings lower is a deviation or a scaled value, and tells nothing.
_FIRING = 0.5  # Of a low reading of the running unit. No cold furnace gives as much.
_DYING_AWAY_S = 900.0  # For so long after a stop, the analyser may still see the last of the flue gas.


@dataclass(frozen=True, eq=False)
class Flame:
    """What fuel, flow and O2 say: `cold` where one shows a stop, and `hot` where O2 or all show a flame."""

    cold: BoolArray
    hot: BoolArray


@dataclass(frozen=True, eq=False)
class Operation:
    """Marks on the slots of a clock.

    The unit is `running` also while it is `excluded`, and through a gap in the log that it ran on both
    sides of. `unmetered` slots count as running although the load reads nothing. On `contested` ones the
    analyser reads flue gas, but the load and another tag agree that the unit is off. They are also
    `disputed` where O2 sides with the analyser.
    """

    running: BoolArray
    excluded: BoolArray
    unmetered: BoolArray
    contested: BoolArray
    disputed: BoolArray

    @property
    def counted(self) -> BoolArray:
        """The slots that limits apply to."""
        return self.running & ~self.excluded


def stopped(values: FloatArray | None) -> BoolArray | None:
    """Where a load or a flow is near zero; None for a tag that cannot tell."""
    if values is None or not len(known := sampled(values[np.isfinite(values)])):
        return None
    low, top = np.quantile(known, [0.05, 0.995])
    return None if top <= 0 or low < _SIGNED_SHARE * top else values < _OFF_SHARE * top


def operation_of(
    clock: Clock, permit: Permit, load: FloatArray | None, gas: Screened, flame: Flame
) -> Operation:
    """`gas` is the analyser that shows a flame best.

    A load of zero is believed unless the analyser contradicts it, and nothing else bears it out.
    """
    firing = (gas.states <= State.OFF_SCALE) & ~(gas.raw <= _FIRING * gas.floor)
    cold, off, nothing = flame.cold, stopped(load), np.zeros(len(clock), dtype=bool)
    if load is None or off is None:
        running = _carried(~((gas.states == State.ZERO) | (cold & ~firing)), np.isfinite(gas.raw) | cold)
        running, low, unmetered, contested = _through_gaps(running, clock), nothing, nothing, nothing
    else:
        known = np.isfinite(load)
        loaded = _carried(known & ~off, known) | (~known & firing & ~cold)
        # A row of nines on a stopped unit only says that there is no sample.
        lit = _lasting(~loaded & firing & (flame.hot & ~cold | ~is_code(gas.raw)), loaded, clock)
        unmetered, contested = lit & ~cold, lit & cold
        running = _through_gaps(loaded | unmetered, clock)
        low = _below(load, known, unmetered, permit.min_load)
    excluded = running & (low | _near_stops(running, clock, permit))
    return Operation(running, excluded, unmetered, contested, contested & flame.hot)


def _carried(state: BoolArray, known: BoolArray) -> BoolArray:
    """The state when it was last known or, before that, first known."""
    return state[np.maximum(latest(known), np.argmax(known))]


def _through_gaps(running: BoolArray, clock: Clock) -> BoolArray:
    if clock.logged.all():
        return running
    rows = running[clock.logged]
    both = rows & np.append(rows[1:], False)
    return np.where(clock.logged, running, both[clock.rows] & ~clock.between_exports)


def _lasting(lit: BoolArray, loaded: BoolArray, clock: Clock) -> BoolArray:
    """Without the brief stretches at a stop or a start. One between two loaded slots is a dropout."""
    lit, beside = lit.copy(), np.pad(loaded, 1)
    for start, stop in zip(*true_runs(lit), strict=True):
        if clock.seconds[start:stop].sum() <= _DYING_AWAY_S and not (beside[start] and beside[stop + 1]):
            lit[start:stop] = False
    return lit


def _below(load: FloatArray, known: BoolArray, unmetered: BoolArray, least: float | None) -> BoolArray:
    """Under the minimum load. A meter that drops out from above it begins no shutdown."""
    if least is None:
        return np.zeros(len(load), dtype=bool)
    return _carried(load < least, known & ~unmetered)


def _near_stops(running: BoolArray, clock: Clock, permit: Permit) -> BoolArray:
    """The ends of the data, and of a long gap, are neither starts nor stops."""
    near, elapsed = np.zeros(len(clock), dtype=bool), clock.elapsed
    seen_off = np.pad(~running & ~clock.between_exports, 1)
    for start, stop in zip(*true_runs(running), strict=True):
        if seen_off[start]:
            near[start : np.searchsorted(elapsed, elapsed[start] + 60 * permit.startup_minutes)] = True
        if seen_off[stop + 1]:
            near[np.searchsorted(elapsed, elapsed[stop] - 60 * permit.shutdown_minutes) : stop] = True
    return near
