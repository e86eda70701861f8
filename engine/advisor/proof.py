"""The change in NOx from one period to another, at matched conditions."""

from dataclasses import dataclass

import numpy as np

from engine.advisor.case import Case
from engine.advisor.recording import recording_of
from engine.advisor.settings import Period
from engine.core.arrays import FloatArray, IntArray, block_means
from engine.core.constants import Z_90
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, silent
from engine.core.series import evenly, finite
from engine.core.text import figure
from engine.effects.operating_curves import OperatingCurves, fit_curves
from engine.effects.unit import Unit
from engine.models.ridge import spreads
from engine.plant.tag import Tag
from engine.plant.timeline import position_text
from engine.plant.wording import amount

_FEWEST_BLOCKS = 3  # Fewer give no scatter.
_MOST_BLOCKS = 1500  # Ten days. Every block is compared with every other.
_NEIGHBOURS = 4  # More would be less alike, and fewer noisier.
_LOAD_WEIGHT = 4.0  # Load moves NOx more than any other condition.
_LOAD_CALIPER = 0.35  # Standard deviations of load within which a model can bridge.
_CALIPER = 1.0  # The same for each condition, where there is no load.
_GROUPS = 6  # Stretches of a period, long enough to count as independent.
# For five degrees of freedom: the scatter, and the drift, are each judged from about six periods.
_STUDENT_90 = 2.0


@dataclass(frozen=True, eq=False)
class Trend:
    """`spacing` is how far a row's position is from the next one's."""

    positions: FloatArray
    time_axis: bool
    spacing: float
    inputs: FloatArray
    measured: FloatArray
    expected: FloatArray

    @property
    def last_periods(self) -> tuple[Period, Period]:
        """The last two fifths of the rows, as a place from which to drag the periods before and after."""
        first, border, last = np.quantile(self.positions, [0.6, 0.8, 1], method="lower").tolist()
        return Period(first, border - self.spacing), Period(border, last)


def whole_trend(case: Case) -> Trend:
    case.unit.require_history()
    recording = recording_of(case.unit.nox, case.dataset)
    positions, signals = recording.positions, recording.signals
    spacing = max(float(np.median(np.diff(positions))), 1e-3) if len(positions) > 1 else 1.0
    inputs = case.unit.completed(signals.inputs)
    return Trend(positions, recording.time_axis, spacing, inputs, signals.target, recording.expected)


@dataclass(frozen=True)
class Moved:
    """The mean of a changed control's readings in each period, over the blocks that were paired."""

    tag: Tag
    before: float
    after: float


@dataclass(frozen=True)
class Proof:
    """`change` is good to `margin` either way, with 90% confidence.

    `raw_change` is that of the plain means, and `matched` the share of the later period for which the earlier
    one had like conditions.
    """

    target: Tag
    periods: tuple[str, str]
    before: float
    change: float
    margin: float
    raw_change: float
    matched: float
    controls: tuple[Moved, ...]
    fingerprint: str

    @property
    def sentence(self) -> str:
        size = f"{amount(abs(self.change), self.target)} ({abs(self.change / self.before):.1%})"
        told = (
            f"At matched conditions '{self.target.title}' {'rose' if self.change > 0 else 'fell'} by {size}, "
            f"give or take {figure(self.margin, 2)}."
        )
        return (
            told
            if abs(self.change) > self.margin
            else f"{told} That is within the noise, and proves nothing."
        )

    @property
    def facts(self) -> list[tuple[str, str]]:
        def signed(change: float) -> str:
            return amount(change, self.target, signed=True)

        return [
            ("Before", self.periods[0]),
            ("After", self.periods[1]),
            (
                "At matched conditions",
                f"{figure(self.before, 3)} to {amount(self.before + self.change, self.target)}",
            ),
            (
                "Change, 90% interval",
                f"{signed(self.change - self.margin)} to {signed(self.change + self.margin)}",
            ),
            ("Change of the plain means", signed(self.raw_change)),
            ("Share of 'after' matched", f"{self.matched:.0%}"),
            *((m.tag.label, f"{figure(m.before, 3)} to {amount(m.after, m.tag)}") for m in self.controls),
        ]


def prove(case: Case, progress: Progress = silent) -> Proof:
    """Each block after the change is paired with the blocks before it that had the nearest conditions.

    The model only bridges what is left between their conditions. The changed controls stay as they were read
    on either side, so their effect is measured, whatever the model makes of them.
    """
    unit, first, second = case.unit, case.settings.before, case.settings.after
    if first is None or second is None:
        raise InputError("Mark a period before the change and one after it.")
    if first.start <= second.end and second.start <= first.end:
        raise InputError("The periods before and after the change overlap. Move one of them.")
    progress(Update("Preparing the rows", 0.0))
    trend, curves = whole_trend(case), fit_curves(unit)
    progress(Update("Matching conditions", 0.6))
    before, after = _blocks(unit, trend, first, "before"), _blocks(unit, trend, second, "after")
    later, earlier = _pairs(unit, curves, before.inputs, after.inputs)
    if len(np.unique(later)) < _FEWEST_BLOCKS:
        raise InputError(
            "The two periods have too little operation in common. Mark periods that cover the same loads."
        )
    changed = case.settings.changed
    moved = [
        c for c in unit.controls if changed is None or unit.controls.index(c) in map(unit.place_of, changed)
    ]
    bridged = _as_before(case, curves, moved, before.inputs[earlier], after.inputs[later])
    as_before, as_after = (unit.steady_of(0, inputs) for inputs in (bridged, after.inputs[later]))
    weights = 1 / np.bincount(later)[later]
    weights /= weights.sum()
    unexplained = after.residuals[later] - before.residuals[earlier]
    terms = weights * (unexplained - weights @ unexplained)
    deviation = np.hypot(_error(terms, later), _error(terms, earlier))
    return Proof(
        unit.target,
        (_period_text(first, trend), _period_text(second, trend)),
        before=float(weights @ (as_before + before.residuals[earlier])),
        change=float(weights @ (as_after - as_before + unexplained)),
        margin=_STUDENT_90 * float(np.hypot(deviation, _drift(unit, before, after))),
        raw_change=after.mean - before.mean,
        matched=len(np.unique(later)) / len(after.inputs),
        controls=tuple(
            Moved(
                unit.tags[c],
                float(weights @ before.inputs[earlier, c]),
                float(weights @ after.inputs[later, c]),
            )
            for c in moved
            if not np.array_equal(before.inputs[earlier, c], after.inputs[later, c])
        ),
        fingerprint=case.proof_fingerprint,
    )


def _as_before(
    case: Case, curves: OperatingCurves, moved: list[int], before: FloatArray, after: FloatArray
) -> FloatArray:
    """The later rows with the `moved` controls as they were read before, and their followers to match."""
    if case.settings.changed is None:
        undoing = curves.deviations(before) - curves.deviations(after)
        after = after + undoing @ np.eye(after.shape[1])[curves.settings]
    return after + (before - after)[:, moved] @ curves.response[[case.unit.controls.index(c) for c in moved]]


def _period_text(period: Period, trend: Trend) -> str:
    ends = np.clip([period.start, period.end], trend.positions[0], trend.positions[-1])
    return " to ".join(position_text(end, trend.time_axis) for end in ends)


@dataclass(frozen=True, eq=False)
class _Blocks:
    """A period's block means. Residuals are of the free run, so they hold no lag behind a ramp."""

    inputs: FloatArray
    residuals: FloatArray
    mean: float
    length: int
    middle: float


def _blocks(unit: Unit, trend: Trend, period: Period, name: str) -> _Blocks:
    rows = np.flatnonzero((trend.positions >= period.start) & (trend.positions <= period.end))
    expected = unit.usual_nox if unit.unexplained else trend.expected
    table = np.column_stack([trend.inputs[rows], (trend.measured - expected)[rows]])
    table = block_means(table, unit.block_rows) if len(rows) else table
    usable = evenly(np.flatnonzero(np.isfinite(table).all(axis=1)), _MOST_BLOCKS)
    if len(usable) < _FEWEST_BLOCKS:
        raise InputError(
            f"The period {name} the change has too few rows with measured NOx. Mark a longer one."
        )
    middle = (period.start + period.end) / 2 / trend.spacing / unit.block_rows
    return _Blocks(
        table[usable, :-1], table[usable, -1], float(finite(trend.measured[rows]).mean()), len(table), middle
    )


def _pairs(
    unit: Unit, curves: OperatingCurves, before: FloatArray, after: FloatArray
) -> tuple[IntArray, IntArray]:
    """For each pair, its block after the change and its block before."""
    history = unit.whole_rows
    squares, allowed = np.zeros((len(after), len(before))), np.ones((len(after), len(before)), dtype=bool)
    for column, spread in zip(curves.conditions, spreads(history[:, curves.conditions]), strict=True):
        apart = np.abs(after[:, [column]] - before[:, column]) / spread
        squares += (apart * (_LOAD_WEIGHT if column == unit.load else 1)) ** 2
        allowed &= (apart <= _LOAD_CALIPER) | (column != unit.load)
    if unit.load not in curves.conditions:
        allowed &= squares <= _CALIPER**2 * len(curves.conditions)
    nearest = np.argsort(np.where(allowed, squares, np.inf), axis=1, kind="stable")[:, :_NEIGHBOURS]
    later, rank = np.nonzero(np.take_along_axis(allowed, nearest, axis=1))
    return later, nearest[later, rank]


def _error(terms: FloatArray, blocks: IntArray) -> float:
    """The standard error of a sum whose terms go together within each of a few stretches of one period."""
    distinct, ranks = np.unique(blocks, return_inverse=True)
    groups = min(_GROUPS, len(distinct))
    sums = np.bincount(ranks * groups // len(distinct), terms)
    return float(np.linalg.norm(sums) * np.sqrt(groups / max(groups - 1, 1)))


def _drift(unit: Unit, before: _Blocks, after: _Blocks) -> float:
    """How much unexplained NOx has differed, in the history, between periods as far apart as these.

    A new delivery of coal between two periods shows in the scatter of neither.
    """
    residuals = finite(block_means(unit.nox.held_out_residuals, unit.block_rows))
    if len(residuals) < 2 * _GROUPS:
        return unit.nox.half_width / Z_90
    length = min((before.length + after.length) // 2, len(residuals) // _GROUPS)
    apart = int(np.clip(abs(after.middle - before.middle), length, len(residuals) // 2))
    means = np.convolve(residuals, np.ones(length) / length, "valid")
    return float(np.sqrt(np.mean((means[apart:] - means[:-apart]) ** 2)))
