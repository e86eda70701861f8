"""Why an outlet left its set-point: its duct got too little reagent, could not use it, or reads wrong."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from engine.core.arrays import FloatArray, block_means
from engine.core.series import BLOCK_S, rows_in
from engine.core.text import listed
from engine.explain.comparison import Comparison, Shift
from engine.explain.explanation import Cause, Reason, Stage
from engine.plant.tag import Tag
from engine.plant.wording import amount
from engine.scr.dose import pooled
from engine.scr.ducts import DuctReadings, Measured, Readings, ducts_of

_COLDER = 10.0  # °C. Less takes only a few percent of a catalyst's activity.
_AT_TOP = 0.98  # Of its highest flow, where a valve is wide open.
_OFF = 0.05  # Of its ordinary flow. A shut valve's meter reads less.
_MOST = 0.75  # Of the period. The length of a shorter upset is given.


def tags_of(found: Iterable[Measured | None]) -> tuple[Tag, ...]:
    return tuple(dict.fromkeys(each.tag for each in found if each))


def suspect(tag: Tag, effect: float, witnesses: Sequence[Tag] = (), detail: str = "") -> Cause:
    detail = detail or f"Not borne out by {listed(each.title for each in witnesses)}"
    title = f"Suspect analyser: {tag.title}"
    return Cause(Stage.ANALYSER, Reason.ANALYSER, title, (tag,), effect, detail, tuple(witnesses))


class GasPath:
    """One duct, or several taken together. What is not measured is NaN throughout."""

    def __init__(self, comparison: Comparison, readings: Readings, ducts: Sequence[DuctReadings]) -> None:
        self.comparison, self.readings, self.ducts = comparison, readings, ducts
        nothing = np.full(len(readings.clock), np.nan)
        self.inlet = pooled((duct.inlet for duct in ducts), nothing)
        self.outlet = pooled((duct.outlet for duct in ducts), nothing)
        self.set_point = pooled((duct.set_point for duct in ducts), nothing)
        self.reagent = np.sum([duct.reagent.values for duct in ducts if duct.reagent] or [nothing], axis=0)

    @property
    def nox(self) -> Tag:
        """One that has the readings' unit, as the file spells it."""
        found = tags_of([self.readings.stack]) + self.tags("outlet") + self.tags("inlet")
        return found[0] if found else Tag("", self.readings.nox_unit)

    def tags(self, part: str) -> tuple[Tag, ...]:
        return tags_of(getattr(duct, part) for duct in self.ducts)

    @cached_property
    def loss(self) -> Shift:
        """The reagent that removed no NOx, as the NOx that it ordinarily would."""
        usual, removed = self.comparison.like.usual, self.inlet - self.outlet
        return self.comparison.shift(_over(self.reagent * usual(removed), usual(self.reagent)) - removed)

    @property
    def is_wide_open(self) -> bool:
        flows = block_means(self.reagent, rows_in(BLOCK_S, self.readings.clock.step_s))
        return bool(self.comparison.mean(self.reagent) >= _AT_TOP * np.fmax.reduce(flows))

    @property
    def is_off(self) -> bool:
        flow = self.comparison.shift(self.reagent)
        return flow.ordinary > 0 and flow.mean < _OFF * flow.ordinary

    def unfed(self, effect: float) -> Cause:
        ordinary = amount(self.comparison.shift(self.reagent).ordinary, self.tags("reagent")[0])
        detail = f"Ordinarily it gets {ordinary}. All that no other cause explains is counted here"
        return self._cause(Reason.REAGENT, self.ducts, "got no reagent", effect, detail)

    def faults(self, excess: FloatArray, size: float, effect: float, *, confirmed: bool) -> Iterator[Cause]:
        """For an `excess` over the set-point that came to `size`, which the stack may have `confirmed`.

        Only the upset itself tells its kind: a starved duct that is fed again is overdosed, and slips.
        """
        whole, upset = self.comparison, self.comparison.while_high(np.sign(size) * excess)
        size += upset.shift(excess).size - whole.shift(excess).size
        slots = np.isin(np.arange(len(excess)), upset.period)
        lasted = f", for {whole.rows.duration(slots)}" * (len(upset.period) < _MOST * len(whole.period))
        for cause in GasPath(upset, self.readings, self.ducts)._faults(size, effect, confirmed=confirmed):
            yield replace(cause, detail=cause.detail + lasted)

    def _faults(self, size: float, effect: float, *, confirmed: bool) -> Iterator[Cause]:
        for reason, what, part, unit, way, least in (
            (Reason.COLD, "too cold", "temperature", "°C", -1, _COLDER),
            (Reason.CATALYST, "let its reagent slip", "slip", "ppm", 1, 0),
        ):
            for found in filter(None, (getattr(duct, part) for duct in self.ducts if size > 0)):
                if (shift := self.comparison.shift(found.values)).is_clear and way * shift.size > least:
                    detail = f"{found.tag.title} {shift.text(Tag('', unit))}"
                    yield self._cause(reason, self.ducts, what, effect, detail, found.tag)
                    return
        if not (self.loss.is_clear and self.loss.size / size > 0.5):
            yield from self._misdosed(size, effect)
        elif self.tags("slip") and not confirmed:
            yield suspect(self.tags("outlet")[0], effect, self.tags("reagent") + self.tags("slip"))
        else:
            what = f"removed {'less' if size > 0 else 'more'} than its reagent should"
            removed = self.comparison.shift(self.inlet - self.outlet).mean
            due = amount(removed + self.loss.size, self.nox)
            detail = f"It removed {amount(removed, self.nox)}, with reagent for {due}"
            yield self._cause(Reason.CATALYST, self.ducts, what, effect, detail)

    def _misdosed(self, size: float, effect: float) -> Iterator[Cause]:
        """Of ducts that share an analyser, those whose dose went furthest the wrong way."""
        doses = {duct: self._dose(duct, duct.reagent.values) for duct in self.ducts if duct.reagent}
        # Without the balance, only a dose that was plainly wrong shows the cause.
        lacks = {
            duct: -np.sign(size) * dose.size / dose.ordinary
            for duct, dose in doses.items()
            if dose.ordinary > 0
            and (np.isfinite(self.loss.size) or (dose.is_unusual and dose.size * size < 0))
        }
        if lacks:
            most = max(lacks.values())
            blamed = [duct for duct, lack in lacks.items() if lack >= min(most, most / 2)]
            what, way = ("starved of reagent", "less") if size > 0 else ("overdosed", "more")
            need = " for the NOx that entered" * bool(self.tags("inlet"))
            detail = f"{most:.0%} {way} reagent{need} than ordinary"
            if not most > 0:
                outlet = self.comparison.shift(self.outlet).text(self.nox)
                detail = f"The outlet was {outlet}, and the catalyst used its reagent as usual"
            # A new set-point moves all ducts alike, and without its tag looks just the same.
            if len(blamed) == len(self.readings.ducts) and not self.tags("set_point"):
                detail += f": {what}, or a {'higher' if size > 0 else 'lower'} set-point"
                what = f"got {way} reagent{need}"
            yield self._cause(Reason.REAGENT, blamed, what, effect, detail)

    def _dose(self, duct: DuctReadings, flow: FloatArray) -> Shift:
        """For each unit of NOx that was to be removed, or else of the other ducts' reagent, or as it is."""
        needs = [duct.inlet.values - self.comparison.like.usual(self.outlet)] if duct.inlet else []
        needs += [each.reagent.values for each in self.readings.ducts if each.reagent and each is not duct]
        shifts = (self.comparison.shift(_over(flow, need)) for need in (*needs, np.ones(len(flow))))
        return next((each for each in shifts if np.isfinite(each.size)), Shift())

    def _cause(
        self,
        reason: Reason,
        ducts: Sequence[DuctReadings],
        what: str,
        effect: float,
        detail: str,
        *first: Tag,
    ) -> Cause:
        name = "SCR" if self.readings.has_catalyst else "SNCR"
        name = (
            f"Duct {listed(duct.side for duct in ducts)}" if len(ducts) < len(self.readings.ducts) else name
        )
        tags = tags_of([*(duct.reagent for duct in ducts), *(duct.outlet for duct in ducts)])
        others = tuple(tag for tag in tags_of(duct.outlet for duct in self.readings.ducts) if tag not in tags)
        return Cause(Stage.SCR, reason, f"{name} {what}", (*first, *tags), effect, detail, others)


def needed_reagent(comparison: Comparison, tag: Tag) -> FloatArray | None:
    """A reagent's ordinary flow for the NOx that entered. A starved duct may still get more than is usual."""
    readings, usual = ducts_of(comparison.rows.stack), comparison.like.usual
    path = GasPath(comparison, readings, [d for d in readings.ducts if d.reagent and d.reagent.tag == tag])
    share = _over(path.inlet - usual(path.outlet), usual(path.inlet - path.outlet))
    return share * usual(comparison.rows.values(tag.name)) if comparison.mean(share) > 0 else None


def _over(values: FloatArray, divisors: FloatArray) -> FloatArray:
    return values / np.where(divisors > 0, divisors, np.nan)
