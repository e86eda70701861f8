"""An output's readings in the history, beside the inputs of the NOx model. It needs no model of its own."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.series import finite, median, rows_in
from engine.data.plant import PlantData
from engine.data.signals import Signals
from engine.data.treatment import usual_slip_ppm
from engine.plant.description import Description
from engine.plant.guards import GUARDED, SCR_SLIP_PPM
from engine.plant.tag import Quantity, Role, Tag
from engine.plant.timeline import positions_of
from engine.study.trained import TrainedModel

_BOILER_PARTS = (Quantity.COAL_FLOW, Quantity.MILL, Quantity.OVERFIRE_AIR, Quantity.DAMPER, Quantity.TILT)
_KINK_SHARE = 0.01  # Of a tag's spread. Rounding makes smaller ones.
_SLOW_S = 7200.0  # Within this time the next move, or a change of load, has usually come.
_ZERO_SHARE = 0.05  # Of the highest reading: how far a meter's zero may be off.
_LATE_SHARE = 0.5  # Of the model's rows. A tag that begins later than this came with a later export.


@dataclass(frozen=True, eq=False)
class Measured:
    """`positions` are those of the rows of `signals`."""

    signals: Signals
    positions: FloatArray
    description: Description
    usual_slip_ppm: float = SCR_SLIP_PPM

    @property
    def target_tag(self) -> Tag:
        return self.signals.target_tag

    @property
    def target(self) -> str:
        return self.target_tag.name

    @property
    def step_s(self) -> float | None:
        return self.signals.step_s

    @cached_property
    def readings(self) -> FloatArray:
        return finite(self.signals.target)

    @cached_property
    def floor(self) -> float:
        """Zero for an emission, and for a flow or the like, which reads below it only by its noise."""
        low, high = self.readings.min(initial=0), self.readings.max(initial=0)
        return 0.0 if self.target_tag.quantity.is_emission or low >= -_ZERO_SHARE * high else -np.inf

    @cached_property
    def is_slow(self) -> bool:
        """Whether new values come too seldom to show what a move does, as a laboratory's do.

        A historian holds them or joins them by straight lines, so a new one shows as a kink.
        """
        kinks = np.count_nonzero(np.abs(np.diff(self.readings, 2)) > _KINK_SHARE * self.readings.std())
        span = np.ptp(np.flatnonzero(np.isfinite(self.signals.target)))
        return bool(span > kinks * max(rows_in(_SLOW_S, self.step_s), 2))


def is_boiler(description: Description) -> bool:
    """Whether the tags plainly say so."""
    return any(tag.quantity in _BOILER_PARTS for tag in description.tags)


def guards_in(plant: PlantData, target: str) -> list[Tag]:
    """The tags that should guard: the user's constraints, and all readings of what advice can harm."""
    found = plant.recipe.description.readings(*GUARDED, Quantity.HEAT_RATE)
    tags = (tag for tag in plant.recipe.tags if tag.role is Role.CONSTRAINT or tag in found)
    return [tag for tag in tags if tag.name != target and tag.role is not Role.CONTROL]


def has_readings(plant: PlantData, tag: Tag) -> bool:
    """A tag that has never changed, but for its faults, is dead."""
    known = finite(plant.prepared.cleaned(tag.name).values[~plant.prepared.raw_left_out])
    return bool(len(known) and np.ptp(known))


def measured_in(plant: PlantData, nox: TrainedModel, tag: Tag, own: TrainedModel | None) -> Measured:
    """On the rows of its `own` model, or else of NOx's. One that those lack takes the whole record's."""
    names, prepared, description = nox.recipe.inputs, plant.prepared, plant.recipe.description
    slip_ppm = usual_slip_ppm(plant.dataset, plant.recipe)
    if own and (own.recipe.inputs == names or own.process):
        return Measured(replace(own.signals, target_tag=tag), own.positions, description, slip_ppm)
    raw, (first, last) = positions_of(plant.dataset), nox.extent_in(plant.dataset)
    values = np.where(prepared.raw_left_out, np.nan, prepared.cleaned(tag.name).values)
    read = np.isfinite(values)
    signals, positions = nox.signals, nox.positions
    is_late = read.any() and raw[read][0] > first + _LATE_SHARE * (last - first)
    if is_late and set(names) <= set(plant.recipe.names):
        inputs = np.column_stack([prepared.values(name) for name in names])
        timeline, last = prepared.timeline, raw[-1]
        signals = replace(
            signals, inputs=inputs, restarts=timeline.restarts, step_s=timeline.step_s, time=timeline.time
        )
        positions = raw[timeline.first_raw]
    read &= (positions[0] <= raw) & (raw <= last)
    rows = np.searchsorted(positions, raw[read], "right") - 1
    sums, counts = (np.bincount(rows, weights, len(positions)) for weights in (values[read], None))
    inputs = signals.inputs
    if tag.name in names:
        # Steam temperature may be an input too. It must not explain itself.
        held = [each.quantity is tag.quantity for each in signals.input_tags]
        inputs = np.where(held, [median(column) for column in inputs.T], inputs)
    target = sums / np.where(counts > 0, counts, np.nan)
    signals = replace(signals, inputs=inputs, target_tag=tag, target=target)
    return Measured(signals, positions, description, slip_ppm)
