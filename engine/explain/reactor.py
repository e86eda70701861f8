"""The SCR's or SNCR's part of a period.

A loop holds the outlet, so more NOx from the furnace is mostly answered by more reagent. What gets through
is learnt from ordinary operation. The rest is the set-point's, or else each duct's own, and the balance of
ammonia tells whether that duct got too little, could not use what it got, or only reads wrong.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray, block_means, latest
from engine.core.constants import HOUR_S
from engine.core.series import BLOCK_S, filtered, finite, rows_in, scatter, trailing_medians
from engine.core.text import listed
from engine.data.analysis.correlation import correlation
from engine.effects.operating_curves import regression
from engine.explain.comparison import Comparison, Shift
from engine.explain.explanation import Cause, Reason, Stage
from engine.explain.furnace import described, furnace_causes
from engine.explain.slopes import Known
from engine.plant.tag import Tag
from engine.plant.wording import amount
from engine.scr.dose import pooled
from engine.scr.ducts import DuctReadings, Measured, Readings
from engine.scr.set_point import is_held

_LATE_S = (-300, -120, 120, 300, 900, 1800)  # An inlet analyser may show a change after the outlet's does.
_FOLLOWS = 0.5  # The correlation of hourly means from which the outlet is taken to follow the inlet.
_LEVEL_S = 3 * HOUR_S  # A set-point stands for over half of this.
_RARE, _BEYOND = 0.02, 0.1  # Levels this seldom held are upsets, if they lie this share of the range beyond.
_ALIKE = 3.0  # Times their usual gap. Only one set-point keeps two ducts' outlets as close.
_TOLERANCE = 0.1  # Of its reading. A sound analyser, or a well-tuned grid, may be so far off.
_COLDER = 10.0  # °C. Less takes only a few percent of a catalyst's activity.
_AT_TOP = 0.98  # Of its highest flow, where a valve is wide open.
_BALANCE = "The balance of ammonia"

Parts = tuple[list[Cause], dict[Stage, float], list[str]]
"""The causes, what arose at each stage, and notes."""


def _tags(found: Iterable[Measured | None]) -> tuple[Tag, ...]:
    return tuple(dict.fromkeys(each.tag for each in found if each))


def _agree(first: float, second: float) -> bool:
    return abs(first - second) < abs(second) / 2


@dataclass(frozen=True, eq=False)
class _Path:
    """The ducts that one analyser reads the outlet of. What is not measured is NaN throughout."""

    ducts: Sequence[DuctReadings]
    inlet: FloatArray
    reagent: FloatArray
    outlet: FloatArray
    set_point: FloatArray

    @classmethod
    def of(cls, ducts: Sequence[DuctReadings], nothing: FloatArray) -> "_Path":
        inlet, outlet, wanted = (
            pooled((getattr(duct, name) for duct in ducts), nothing)
            for name in ("inlet", "outlet", "set_point")
        )
        flows = [duct.reagent.values for duct in ducts if duct.reagent]
        return cls(ducts, inlet, np.sum(flows or [nothing], axis=0), outlet, wanted)

    def tags(self, name: str) -> tuple[Tag, ...]:
        return _tags(getattr(duct, name) for duct in self.ducts)


class Reactor:
    """What happened between the inlet and the stack in one period."""

    def __init__(self, comparison: Comparison, readings: Readings, known: Known) -> None:
        self.comparison, self.readings, self.known, self.like = comparison, readings, known, comparison.like
        ducts, nothing = readings.ducts, np.full(len(readings.clock), np.nan)
        apart = all(duct.outlet and not duct.outlet.shared for duct in ducts)
        apart = apart and all(np.isfinite(comparison.mean(d.outlet.values)) for d in ducts if d.outlet)
        self.paths = [_Path.of(each, nothing) for each in ([[d] for d in ducts] if apart else [ducts])]
        self.whole, self.stack = _Path.of(ducts, nothing), pooled([readings.stack], nothing)
        self.confirmed = (
            apart and bool(readings.stack) and _tags([readings.stack]) != self.whole.tags("outlet")
        )
        if readings.stack and not apart:
            self.paths = [
                _Path(ducts, self.whole.inlet, self.whole.reagent, self.stack, self.whole.set_point)
            ]

    def _loss(self, path: _Path) -> Shift:
        """The reagent that removed no NOx, as the NOx that it ordinarily would."""
        removed, usual = path.inlet - path.outlet, self.like.usual(path.reagent)
        dose = path.reagent * self.like.usual(removed) / np.where(usual > 0, usual, np.nan)
        return self.comparison.shift(dose - removed)

    def at_inlet(self, tag: Tag) -> Iterator[Cause]:
        """Its analyser is suspect where the other ducts' and the balance of ammonia do not bear it out."""
        shift = self.comparison.shift
        for path in (each for each in self.paths if tag in each.tags("inlet")):
            own = next(duct.inlet for duct in path.ducts if duct.inlet and duct.inlet.tag == tag)
            others = [d.inlet for d in self.readings.ducts if d.inlet and d.inlet.tag != tag]
            gap, loss = shift(own.values - pooled(others, own.values * np.nan)), self._loss(path)
            unmet, reading = -loss.size * len(path.tags("inlet")), shift(own.values)
            error, shown_by = (gap.size, gap) if others else (unmet, loss)
            is_off = shown_by.is_clear and abs(error) > _TOLERANCE * reading.ordinary
            if is_off and _agree(unmet if others and np.isfinite(unmet) else reading.size, error):
                effect = error * self.comparison.total.ordinary / reading.ordinary
                witnesses = _tags(others) + (path.tags("reagent") if np.isfinite(unmet) else ())
                if self.comparison.matters(effect, shown_by):
                    yield _disputed(tag, effect, witnesses)

    def at_reagent(self, tag: Tag) -> Parts:
        """The flow goes with the NOx that it has to remove."""
        comparison = self.comparison
        path = _Path.of(
            [d for d in self.readings.ducts if d.reagent and d.reagent.tag == tag], self.stack * np.nan
        )
        inlet, outlet = comparison.shift(path.inlet), comparison.shift(path.outlet)
        if not inlet.ordinary > outlet.ordinary:
            return [], {}, []
        reach = comparison.total.ordinary / (inlet.ordinary - outlet.ordinary)
        causes = list(furnace_causes(comparison, path.tags("inlet"), path.inlet, self.known, reach))
        outlets = [each.outlet for each in self.paths]
        causes += self._set_point(self._level(self._lasting(outlets)[0]), -reach)
        return causes, self._stages(reach * inlet.size, causes), []

    def at_outlet(self, tag: Tag) -> Parts:
        """For a duct's outlet, or any NOx at the stack."""
        comparison, paths, total = self.comparison, self.paths, self.comparison.total
        own = [tag in path.tags("outlet") for path in paths]
        counted = np.array(own if any(own) else [True] * len(paths))
        usual = np.array([comparison.shift(path.outlet).ordinary for path in paths])
        if not usual.sum() > 0:
            return list(furnace_causes(comparison, [tag], comparison.values, self.known)), {}, []
        weights = counted * total.ordinary / usual[counted].sum()
        (*rests, at_stack, rest), reach = self._lasting(
            [*(p.outlet for p in paths), self.stack, comparison.values]
        )
        feeding = paths[own.index(True)] if any(own) else self.whole
        inlet, level = comparison.shift(feeding.inlet), self._level(rests)
        late = comparison.shift(comparison.values - rest - reach * np.nan_to_num(self.whole.inlet))
        causes, notes = [*self._late(late), *self._set_point(level, weights.sum())], []
        shifts = [comparison.shift(each - level) for each in rests]
        sizes = np.nan_to_num([each.size for each in shifts])
        if inlet.is_unusual and min(sizes.min(), inlet.size) > 0 and all(map(self._is_wide_open, paths)):
            passed = min(sizes.min(), inlet.size)
            reach, sizes = reach + weights.sum() * passed / inlet.size, sizes - passed
        if np.isnan(inlet.size):
            causes += (found := list(furnace_causes(comparison, [tag], comparison.values, self.known)))
            sizes -= sum(cause.effect for cause in found) / weights.sum()
        elif reach:
            causes += furnace_causes(comparison, feeding.tags("inlet"), feeding.inlet, self.known, reach)
        elif inlet.is_unusual:
            told = inlet.text(Tag("", self.readings.nox_unit))
            notes.append(f"Inlet NOx was {told}, but the reagent's control ordinarily takes that out.")
        # What the stack shows beyond the outlets, as if it all arose in one duct.
        share = comparison.shift(self.stack).ordinary / usual.sum()
        gap = comparison.shift(at_stack / share - np.sum(rests, axis=0)) if self.confirmed else Shift()
        # The dose's lateness is known only roughly, so near it a duct must stand out further.
        slack = max(abs(np.nan_to_num(late.size)) / weights.sum(), _TOLERANCE * usual.mean())
        disputed = gap.is_clear and abs(gap.size) > max(slack, _TOLERANCE * usual.sum())
        for path, weight, size, shift, is_own in zip(paths, weights, sizes, shifts, own, strict=True):
            loss = self._loss(path)
            if disputed and _agree(-loss.size if np.isfinite(loss.size) else -size, gap.size):
                disputed, effect = False, weight * (-gap.size if is_own else size + gap.size)
                if comparison.matters(effect, gap):
                    causes.append(_disputed(path.tags("outlet")[0], effect, _tags([self.readings.stack])))
            elif shift.is_clear and abs(size) > slack and comparison.matters(weight * size, shift):
                causes += self._duct(path, size, weight * size, loss)
        if disputed and tag in _tags([self.readings.stack]) and comparison.matters(share * gap.size, gap):
            causes.append(_disputed(tag, share * gap.size, self.whole.tags("outlet")))
        return causes, self._stages(reach * inlet.size, causes), notes

    def _stages(self, furnace: float, causes: Sequence[Cause]) -> dict[Stage, float]:
        misread = sum(cause.effect for cause in causes if cause.stage is Stage.ANALYSER)
        stages = {Stage.FURNACE: furnace, Stage.SCR: self.comparison.total.size - furnace - misread}
        return stages | ({Stage.ANALYSER: misread} if misread else {}) if np.isfinite(furnace) else {}

    def _lasting(self, outlets: Sequence[FloatArray]) -> tuple[list[FloatArray], float]:
        """Each one's excess without what the inlet and the load ordinarily pass on to it.

        With them comes how much of a lasting change at the inlet reaches the last one.
        """
        like, step_s = self.like, self.readings.clock.step_s
        excesses, inlet = [like.excess(each) for each in outlets], like.excess(self.whole.inlet)
        hours = (
            block_means(np.where(like.reference, each, np.nan), rows_in(HOUR_S, step_s))
            for each in (inlet, like.excess(self.whole.outlet))
        )
        terms = [np.nan_to_num(inlet) * (correlation(*hours) > _FOLLOWS)]
        drivers = [duct.inlet.values for duct in self.readings.ducts if duct.inlet] + [
            self.comparison.rows.load
        ]
        for values in (each[latest(np.isfinite(each))] for each in drivers):
            for rows in {int(np.sign(lag)) * rows_in(abs(lag), step_s) for lag in _LATE_S}:
                change = np.nan_to_num(
                    values - filtered(values, np.ones(abs(rows) + 1), max(-rows, 0)) / (abs(rows) + 1)
                )
                change[: abs(rows)] = change[-abs(rows) :] = 0
                terms += [change.clip(0), change.clip(None, 0)]
        table = np.nan_to_num(np.column_stack([like.excess(term) for term in terms]))
        gains = regression(table[like.reference], np.nan_to_num(np.column_stack(excesses)[like.reference]))
        return list(excesses - (table @ gains).T), float(gains[0, -1])

    def _level(self, rests: Sequence[FloatArray]) -> FloatArray:
        """The set-point's excess. Without a tag it is where the outlets rest, unless a duct is upset."""
        if np.isfinite(self.comparison.mean(tagged := self.like.excess(self.whole.set_point))):
            return tagged
        step_s, reference = self.readings.clock.step_s, self.like.reference
        if not (
            self.readings.has_catalyst and is_held(block_means(self.whole.outlet, rows_in(HOUR_S, step_s)))
        ):
            return np.zeros(len(tagged))
        size = rows_in(BLOCK_S, step_s)
        half = rows_in(_LEVEL_S / 2, size * step_s)
        blocks = (np.append(block_means(rest, size), np.full(half, np.nan)) for rest in rests)
        medians = [trailing_medians(each, 2 * half + 1, half)[half:] for each in blocks]
        levels = np.repeat(medians, size, axis=1)[:, : len(tagged)]
        low, high = np.quantile(np.append(finite(levels[:, reference]), 0), [_RARE, 1 - _RARE])
        gaps = np.ptp(levels, axis=0)
        held = np.abs(levels - (low + high) / 2) <= (0.5 + _BEYOND) * (high - low)
        held |= gaps < _ALIKE * scatter(gaps[reference])
        # A valve can always close, so of two outlets that differ the lower one is being held.
        return np.asarray(np.nan_to_num(np.fmin.reduce(np.where(held, levels, np.nan))))

    def _set_point(self, level: FloatArray, reach: float) -> Iterator[Cause]:
        shift, tags = self.comparison.shift(level), self.whole.tags("set_point")
        if self.comparison.matters(reach * shift.size, shift):
            title, shown = (
                f"Set-point {'high' if shift.size > 0 else 'low'}",
                tags or self.whole.tags("outlet"),
            )
            size = amount(shift.size, Tag("", self.readings.nox_unit), 2, signed=True)
            detail = f"{size} from ordinary" + ("" if tags else ", judged by where the outlet rested")
            yield Cause(Stage.SCR, Reason.SET_POINT, title, shown, reach * shift.size, detail)

    def _late(self, late: Shift) -> Iterator[Cause]:
        comparison, rows = self.comparison, self.comparison.rows
        if late.is_unusual and comparison.matters(late.size, late) and self.whole.tags("reagent"):
            title, tags, detail = "Reagent lagged the inlet's NOx", self.whole.tags("inlet"), ""
            for reason, during in (
                (Reason.RAMP, np.abs(rows.ramp) >= 1),
                (Reason.MILL_CHANGE, rows.mill_change),
            ):
                if comparison.shift(during.astype(float)).size > 0:
                    _, own, detail = described(comparison, reason)
                    title = f"Reagent lagged a {'ramp' if reason is Reason.RAMP else 'mill change'}"
                    tags = own + self.whole.tags("inlet")
            if tags:
                yield Cause(Stage.SCR, Reason.LATE_REAGENT, title, tags, late.size, detail)

    def _is_wide_open(self, path: _Path) -> bool:
        highest: float = np.fmax.reduce(
            block_means(path.reagent, rows_in(BLOCK_S, self.readings.clock.step_s))
        )
        return self.comparison.mean(path.reagent) >= _AT_TOP * highest

    def _duct(self, path: _Path, size: float, effect: float, loss: Shift) -> Iterator[Cause]:
        """Why an outlet lay `size` from where the loop should have held it."""
        comparison, way = self.comparison, np.sign(size)

        def shifts(name: str) -> list[tuple[DuctReadings, Measured, Shift]]:
            pairs = ((duct, getattr(duct, name)) for duct in path.ducts)
            return [(duct, found, comparison.shift(found.values)) for duct, found in pairs if found]

        def cause(
            reason: Reason, ducts: Sequence[DuctReadings], what: str, detail: str, *first: Tag
        ) -> Cause:
            sides = [duct.side for duct in ducts if duct.side and len(ducts) < len(self.readings.ducts)]
            name = f"Duct {listed(sides)}" if sides else "SCR" if self.readings.has_catalyst else "SNCR"
            tags = (*first, *_tags([*(d.reagent for d in ducts), *(d.outlet for d in ducts)]))
            return Cause(Stage.SCR, reason, f"{name} {what}", tags, effect, detail)

        cold = [each for each in shifts("temperature") if each[2].is_clear and each[2].size < -_COLDER]
        slipping = [each for each in shifts("slip") if each[2].is_clear and each[2].size > 0]
        is_lost = loss.is_clear and loss.size / size > 0.5
        for reason, what, unit, shown in (
            (Reason.COLD, "too cold", "°C", cold),
            (Reason.CATALYST, "let its reagent slip", "ppm", slipping),
        ):
            if size > 0 and shown:
                ducts, found, shift = zip(*shown, strict=True)
                detail = f"{found[0].tag.title} {shift[0].text(Tag('', unit))}"
                yield cause(reason, ducts, what, detail, *_tags(found))
                return
        if is_lost and path.tags("slip") and not self.confirmed:
            yield _disputed(path.tags("outlet")[0], effect, path.tags("reagent") + path.tags("slip"))
        elif is_lost:
            what = f"removed {'less' if size > 0 else 'more'} than its reagent should"
            yield cause(Reason.CATALYST, path.ducts, what, _BALANCE)
        else:
            doses = {duct: self._dose(duct, duct.reagent.values) for duct in path.ducts if duct.reagent}
            short = {
                d: way * (1 - each.mean / each.ordinary) for d, each in doses.items() if each.ordinary > 0
            }
            # Without the balance, only a flow that went the wrong way shows the cause.
            sure = [d for d in short if np.isfinite(loss.size) or (short[d] > 0 and doses[d].is_unusual)]
            if blamed := [duct for duct in sure if short[duct] >= min(most := max(short.values()), most / 2)]:
                lack = short[blamed[0]]
                detail = f"{lack:.0%} {'less' if size > 0 else 'more'} reagent than ordinary for its NOx"
                what = "starved of reagent" if size > 0 else "overdosed"
                yield cause(Reason.REAGENT, blamed, what, detail if lack > 0 else _BALANCE)

    def _dose(self, duct: DuctReadings, flow: FloatArray) -> Shift:
        """For each unit of NOx that was to be removed, or else of the other ducts' reagent, or as it is."""
        needs = [duct.inlet.values - self.like.usual(self.whole.outlet)] if duct.inlet else []
        doses = (flow / np.where(need > 0, need, np.nan) for need in (*needs, self.whole.reagent - flow))
        shifts = map(self.comparison.shift, (*doses, flow))
        return next((each for each in shifts if np.isfinite(each.size)), Shift())


def _disputed(tag: Tag, effect: float, witnesses: Sequence[Tag]) -> Cause:
    return suspect(tag, effect, f"Not borne out by {listed(each.title for each in witnesses)}")


def suspect(tag: Tag, effect: float, detail: str) -> Cause:
    return Cause(Stage.ANALYSER, Reason.ANALYSER, f"Suspect analyser: {tag.title}", (tag,), effect, detail)
