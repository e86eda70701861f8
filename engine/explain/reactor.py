"""The SCR's or SNCR's part of a period.

A loop holds the outlet, so more NOx from the furnace is mostly answered by more reagent. What gets through is
learnt from ordinary operation. The rest is the set-point's, or else each duct's own.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.core.arrays import FloatArray, block_means, latest
from engine.core.constants import HOUR_S
from engine.core.series import BLOCK_S, filtered, finite, rows_in, scatter, trailing_medians
from engine.data.analysis.correlation import correlation
from engine.effects.operating_curves import regression
from engine.explain.comparison import Comparison, Shift
from engine.explain.ducts import GasPath, suspect, tags_of
from engine.explain.explanation import Cause, Reason, Stage
from engine.explain.furnace import described, furnace_causes
from engine.explain.slopes import Known
from engine.plant.tag import Tag
from engine.scr.dose import pooled
from engine.scr.ducts import Readings
from engine.scr.set_point import is_held

_LATE_S = (-300, -120, 120, 300, 900, 1800)  # An inlet analyser may show a change after the outlet's does.
_FOLLOWS = 0.5  # The correlation of hourly means from which the outlet is taken to follow the inlet.
_LEAST_PASSED = 0.1  # Of an outlet's variance. A fit that explains less is chance.
_LEVEL_S = 3 * HOUR_S  # A set-point stands for over half of this.
_RARE, _BEYOND = 0.02, 0.1  # Levels this seldom held are upsets, if they lie this share of the range beyond.
_ALIKE = 3.0  # Times their usual gap. Only one set-point keeps two ducts' outlets as close.
_TOLERANCE = 0.1  # Of its reading. A sound analyser, or a well-tuned grid, may be so far off.
_LEAST_STEP = 0.05  # Of the outlet. A loop's lag leaves it so far off a set-point that has not moved.
_MORE_OFTEN = 1.5  # Times the ordinary share of ramps or mill changes. Less is no reason to blame them.

Parts = tuple[list[Cause], dict[Stage, float], list[str]]
"""The causes, what arose at each stage, and notes."""


def _agree(first: float, second: float) -> bool:
    return abs(first - second) < abs(second) / 2


class ReactorCauses:
    """What happened between the inlet and the stack. Ducts with their own outlets are `paths` apart."""

    def __init__(self, comparison: Comparison, readings: Readings, known: Known) -> None:
        self.comparison, self.readings, self.known, self.like = comparison, readings, known, comparison.like
        ducts, self.hour = readings.ducts, rows_in(HOUR_S, readings.clock.step_s)
        self.whole = GasPath(comparison, readings, ducts)
        self.stack = pooled([readings.stack], np.nan * self.whole.inlet)
        apart = all(d.outlet and not d.outlet.shared and comparison.mean(d.outlet.values) >= 0 for d in ducts)
        self.paths = [GasPath(comparison, readings, [duct]) for duct in ducts] if apart else [self.whole]
        self.confirmed = apart and tags_of([readings.stack]) not in ((), self.whole.tags("outlet"))
        if readings.stack and not apart:
            self.whole.outlet = self.stack
        self.nox = self.whole.nox

    def at_inlet(self, tag: Tag) -> Iterator[Cause]:
        """Its analyser is suspect where the other ducts' and the balance of ammonia do not bear it out."""
        comparison, inlets = self.comparison, {d.inlet.tag: d.inlet for d in self.readings.ducts if d.inlet}
        for path in (each for each in self.paths if tag in each.tags("inlet")):
            own, others = inlets[tag].values, [each for each in inlets.values() if each.tag != tag]
            reading, gap = comparison.shift(own), comparison.shift(own - pooled(others, np.nan * own))
            unmet = -path.loss.size * len(path.tags("inlet"))
            error, shown_by = (gap.size, gap) if others else (unmet, path.loss)
            is_off = shown_by.is_clear and abs(error) > _TOLERANCE * reading.ordinary
            if is_off and _agree(unmet if others and np.isfinite(unmet) else reading.size, error):
                effect = error * comparison.total.ordinary / reading.ordinary
                yield suspect(tag, effect, tags_of(others) + path.tags("reagent"))

    def at_reagent(self, tag: Tag) -> Parts:
        """The flow goes with the NOx that it has to remove."""
        comparison, ducts = self.comparison, self.readings.ducts
        path = GasPath(comparison, self.readings, [d for d in ducts if d.reagent and d.reagent.tag == tag])
        inlet, outlet = comparison.shift(path.inlet), comparison.shift(path.outlet)
        if not inlet.ordinary > outlet.ordinary:
            return [], {}, []
        reach = comparison.total.ordinary / (inlet.ordinary - outlet.ordinary)
        causes = list(furnace_causes(comparison, path.tags("inlet"), path.inlet, self.known, reach))
        causes += self._set_point(
            self._level(self._residuals([each.outlet for each in self.paths])[0]), -reach
        )
        return causes, self._stages(reach * inlet.size, causes), []

    def at_outlet(self, tag: Tag) -> Parts:
        """For a duct's outlet, or any NOx at the stack."""
        comparison, paths, values = self.comparison, self.paths, self.comparison.values
        usual = np.array([comparison.shift(path.outlet).ordinary for path in paths])
        if not usual.sum() > 0:
            return list(furnace_causes(comparison, [tag], values, self.known)), {}, []
        own = next((path for path in paths if tag in path.tags("outlet")), self.whole)
        counted = np.array([own in (path, self.whole) for path in paths])
        # What one unit at each outlet adds to the tag.
        weights = counted * comparison.total.ordinary / usual[counted].sum()
        (*residuals, at_stack, rest), reach = self._residuals(
            [*(path.outlet for path in paths), self.stack, values]
        )
        inlet, level = comparison.shift(own.inlet), self._level(residuals)
        # An overdosed duct passes through the set-point's range, and would make the others look starved.
        held = [each for each in residuals if not comparison.mean(each - level) < -_TOLERANCE * usual.mean()]
        level = self._level(held) if 0 < len(held) < len(residuals) else level
        late = comparison.shift(values - rest - reach * np.nan_to_num(self.like.excess(self.whole.inlet)))
        causes, notes = [*self._late(late), *self._set_point(level, weights.sum())], []
        excesses = [each - level for each in residuals]
        shifts = [comparison.shift(each) for each in excesses]
        sizes = np.nan_to_num([each.size for each in shifts])
        passed = min(inlet.size, sizes.min())
        if inlet.is_unusual and passed > 0 and all(path.is_wide_open for path in paths):
            reach, sizes = reach + weights.sum() * passed / inlet.size, sizes - passed
            notes.append("The reagent was at its highest flow, so the furnace's NOx got through.")
        if np.isnan(inlet.size):
            causes += (found := list(furnace_causes(comparison, [tag], values, self.known)))
            sizes -= sum(cause.effect for cause in found) / weights.sum()
        elif reach:
            causes += furnace_causes(comparison, own.tags("inlet"), own.inlet, self.known, reach)
        elif inlet.is_unusual:
            flow = comparison.shift(own.reagent)
            told = f"Inlet NOx was {inlet.text(self.nox)}. That is no cause, as the reagent follows it"
            fed = f" ({flow.size / flow.ordinary:+.0%} in all)" if flow.ordinary > 0 else ""
            notes.append(f"{told}{fed}.")
        # The dose's lateness is known only roughly, so near it a duct must stand out further.
        slack = max(abs(np.nan_to_num(late.size)) / weights.sum(), _TOLERANCE * usual.mean())
        # What the stack shows beyond the outlets, as if it all arose in one duct.
        share, stack = comparison.shift(self.stack).ordinary / usual.sum(), tags_of([self.readings.stack])
        gap = comparison.shift(at_stack / share - np.sum(residuals, axis=0))
        disputed = self.confirmed and gap.is_clear and abs(gap.size) > max(slack, _TOLERANCE * usual.sum())
        for path, weight, size, shift, excess in zip(paths, weights, sizes, shifts, excesses, strict=True):
            if disputed and _agree(-path.loss.size if np.isfinite(path.loss.size) else -size, gap.size):
                disputed, effect = False, weight * (-gap.size if path is own else size + gap.size)
                causes += [suspect(path.tags("outlet")[0], effect, stack)] * comparison.matters(effect, gap)
            elif path.is_off and shift.is_unusual and size > 0:
                causes.append(path.unfed(weight * size))
            elif shift.is_clear and abs(size) > slack and comparison.matters(weight * size, shift):
                causes += path.faults(excess, size, weight * size, confirmed=self.confirmed)
        if disputed and tag in stack:
            causes.append(suspect(tag, share * gap.size, self.whole.tags("outlet")))
        return causes, self._stages(reach * inlet.size, causes), notes

    def _stages(self, furnace: float, causes: Sequence[Cause]) -> dict[Stage, float]:
        misread = sum(cause.effect for cause in causes if cause.stage is Stage.ANALYSER)
        stages = {Stage.FURNACE: furnace, Stage.SCR: self.comparison.total.size - furnace - misread}
        return stages | ({Stage.ANALYSER: misread} if misread else {}) if np.isfinite(furnace) else {}

    def _residuals(self, outlets: Sequence[FloatArray]) -> tuple[list[FloatArray], float]:
        """Each one's excess without what the inlet and the load ordinarily pass on to it.

        With them comes how much of a lasting change at the inlet reaches the last one.
        """
        like, step_s, inlet = self.like, self.readings.clock.step_s, self.like.excess(self.whole.inlet)
        ends = inlet, like.excess(self.whole.outlet)
        hours = (block_means(np.where(like.reference, each, np.nan), self.hour) for each in ends)
        terms = [np.nan_to_num(inlet) * (correlation(*hours) > _FOLLOWS)]
        inlets = (duct.inlet.values for duct in self.readings.ducts if duct.inlet)
        for values in (each[latest(np.isfinite(each))] for each in (*inlets, self.comparison.rows.load)):
            for rows, ahead in {(rows_in(abs(lag), step_s), lag < 0) for lag in _LATE_S}:
                change = np.nan_to_num(
                    values - filtered(values, np.ones(rows + 1), rows * ahead) / (rows + 1)
                )
                change[:rows] = change[-rows:] = 0
                # An outlet can rise much further than it can fall.
                terms += [change.clip(0), change.clip(None, 0)]
        table = np.nan_to_num(np.column_stack([like.excess(term) for term in terms]))
        excesses = np.column_stack([like.excess(each) for each in outlets])
        known, ordinary = table[like.reference], np.nan_to_num(excesses[like.reference])
        gains = regression(known, ordinary)
        gains *= np.var(known @ gains[:, -1]) > _LEAST_PASSED * np.var(ordinary[:, -1])
        return list((excesses - table @ gains).T), float(gains[0, -1]) + 0.0

    def _level(self, residuals: Sequence[FloatArray]) -> FloatArray:
        """The set-point's excess. Without a tag it is where the outlets rest, unless a duct is upset."""
        if np.isfinite(self.comparison.mean(tagged := self.like.excess(self.whole.set_point))):
            return tagged
        if not (self.readings.has_catalyst and is_held(block_means(self.whole.outlet, self.hour))):
            return np.zeros(len(tagged))
        step_s, reference = self.readings.clock.step_s, self.like.reference
        size = rows_in(BLOCK_S, step_s)
        half = rows_in(_LEVEL_S / 2, size * step_s)
        blocks = (np.append(block_means(rest, size), np.full(half, np.nan)) for rest in residuals)
        medians = [trailing_medians(each, 2 * half + 1, half)[half:] for each in blocks]
        levels = np.repeat(medians, size, axis=1)[:, : len(tagged)]
        low, high = np.quantile(np.append(finite(levels[:, reference]), 0), [_RARE, 1 - _RARE])
        gaps = np.ptp(levels, axis=0)
        held = np.abs(levels - (low + high) / 2) <= (0.5 + _BEYOND) * (high - low)
        held |= (alike := gaps < _ALIKE * scatter(gaps[reference]))
        # Of outlets that have parted, the one that stayed where they last agreed is being held.
        moves = np.nan_to_num(np.abs(levels - levels.mean(axis=0)[latest(alike)])) * ~alike
        held &= moves <= np.where(held, moves, np.inf).min(axis=0)
        return np.asarray(np.nan_to_num(np.fmin.reduce(np.where(held, levels, np.nan))))

    def _set_point(self, level: FloatArray, reach: float) -> Iterator[Cause]:
        shift, tags = self.comparison.shift(level), self.whole.tags("set_point")
        usual = self.comparison.shift(self.whole.set_point if tags else self.whole.outlet).ordinary
        has_moved = tags or abs(shift.size) > _LEAST_STEP * usual
        if has_moved and self.comparison.matters(effect := reach * shift.size, shift):
            title = f"Set-point {'high' if shift.size > 0 else 'low'}"
            detail = Shift(usual + shift.size, usual).text(self.nox)
            detail = detail if tags else f"The outlet rested at {detail}"
            yield Cause(Stage.SCR, Reason.SET_POINT, title, tags or self.whole.tags("outlet"), effect, detail)

    def _late(self, late: Shift) -> Iterator[Cause]:
        comparison, rows, inlets = self.comparison, self.comparison.rows, self.whole.tags("inlet")
        is_seen = late.is_unusual and comparison.total.score > 1 and comparison.total.size / late.size > 0.5
        if not (is_seen and comparison.matters(late.size, late) and self.whole.tags("reagent")):
            return
        what, tags, detail = "the inlet's NOx", tuple[Tag, ...](), ""
        for reason, name, during in (
            (Reason.RAMP, "a ramp", np.abs(rows.ramp) >= 1),
            (Reason.MILL_CHANGE, "a mill change", rows.mill_change),
        ):
            if (share := comparison.shift(during.astype(float))).mean > _MORE_OFTEN * share.ordinary:
                what, (_, tags, detail) = name, described(comparison, reason)
        if tags := tags + inlets:
            yield Cause(Stage.SCR, Reason.LATE_REAGENT, f"Reagent lagged {what}", tags, late.size, detail)
