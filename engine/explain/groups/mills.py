"""The mill patterns that have been run in each band of load, ranked by NOx, and what the best would save."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.constants import DAY_S, HOUR_S
from engine.core.errors import InputError
from engine.core.series import finite, median, round_size
from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.core.text import figure, give_or_take
from engine.core.unit_sizes import scale
from engine.explain.groups.contrasts import Cells, Contrasts
from engine.explain.groups.grouping import numbered, pattern_name, settled_pattern
from engine.explain.groups.habits import Habits
from engine.explain.groups.outputs import Output, reagent_flow
from engine.explain.rows import UnitRows
from engine.plant.measures import rate_unit
from engine.plant.tag import Tag
from engine.plant.wording import amount
from engine.scr.balance import AMMONIA_PER_NOX, LEAST_REMOVAL, ammonia_kg, removal
from engine.scr.ducts import DuctReadings, ducts_of

_BANDS = 5  # At least so many from no load to full load. More would leave few hours to each pattern.
_LEAST_S, _FEWEST_STRETCHES = 2 * HOUR_S, 3  # In a band, before a pattern can be the best there.
_PASSING_S = 1800.0  # A pattern with less time in a band only passed through it.
_CARRIED = (0.01, 0.99)  # The quantiles of a pattern's steady loads between which it has shown itself.
_HARDLY = 1 / 2  # Of the share by which the furnace's NOx falls. A loop lets less of it through to the stack.
_BEST, _UNPROVEN = Marked("Best", tone="good"), Marked("Too few runs", tone="muted")
_YEAR_S = 365.25 * DAY_S


@dataclass(frozen=True)
class Pattern:
    """One set of mills in one band. `excess` is its NOx above the band's best, give or take `margin`.

    A band has a best only if another is clearly worse. The best has the `tonnes` of NOx and of `reagent` that
    it would save in a year in place of those. NaN is not known.
    """

    band: tuple[float, float]
    name: str
    hours: float
    nox: float
    excess: float = np.nan
    margin: float = np.nan
    is_best: bool = False
    is_worse: bool = False
    tonnes: float = np.nan
    reagent: float = np.nan


@dataclass(frozen=True)
class MillRanking:
    """`patterns` go by band, with the lowest NOx first. `untreated` NOx has an SCR or SNCR after it.

    The tonnes are known to a share `doubt`. `stack_cut` is how much lower the `stack` has read with the best
    patterns: 0 where it is shown to hardly change, and NaN where that is not known.
    """

    nox: Tag
    load: Tag | None
    untreated: bool
    patterns: tuple[Pattern, ...] = ()
    doubt: float = np.nan
    stack: Tag | None = None
    stack_cut: float = np.nan

    def saved(self, what: str) -> float:
        """In all bands: 'tonnes' or 'reagent'."""
        savings = finite(np.array([getattr(each, what) for each in self.patterns]))
        return float(savings.sum()) if len(savings) else np.nan

    @property
    def sentence(self) -> str:
        tonnes, reagent = self.saved("tonnes"), self.saved("reagent")
        if not any(each.is_best for each in self.patterns):
            return "In no band of load is one pattern clearly the best."
        if np.isnan(self.doubt):
            return "The best patterns have not carried the loads at which the worse ones ran."
        nox = f"{figure(tonnes, 2)} ± {figure(self.doubt * tonnes, 1)} t of {'furnace ' * self.untreated}NOx"
        saved = [nox] * (tonnes > 0) + [f"{figure(reagent, 2)} t of reagent"] * (reagent > 0)
        told = f"The best pattern at each load would save {' and '.join(saved)} a year."
        if not saved:
            told = "Tonnes a year need a clock and the flow of flue gas."
        if self.stack and self.stack_cut > 0:
            return (
                f"{told} {self.stack.title} would be {amount(self.stack_cut, self.stack, 2)} lower meanwhile."
            )
        return told + " The stack would hardly change." * (self.stack_cut == 0)

    @property
    def table(self) -> ResultTable:
        unit = self.nox.unit
        columns = (
            Column("band", "Load", unit=self.load.unit if self.load else ""),
            Column("name", "Mills"),
            Column("verdict", "Verdict"),
            Column("hours", "Hours", Kind.HOURS),
            Column("nox", self.nox.title, Kind.NUMBER, unit),
            Column("excess", "Above the best", Kind.NUMBER),
            Column("tonnes", f"{'Furnace ' * self.untreated}NOx saved", Kind.NUMBER, "t a year"),
            Column("reagent", "Reagent saved", Kind.NUMBER, "t a year"),
        )
        rows: list[Row] = [
            vars(each)
            | {"band": " to ".join(map(figure, each.band)) if self.load else "All"}
            | {"excess": give_or_take(each.excess, each.margin)}
            | {
                "verdict": _BEST
                if each.is_best
                else _UNPROVEN
                if each.excess < 0
                else "Worse" * each.is_worse
            }
            for each in self.patterns
        ]
        return ResultTable(columns, rows).without_empty()


class MillBands:
    """Each pattern in each band of load is a group, on the slots `inside` and outside mill changes.

    A `quick` comparison does not read the controls, whose noise then stays in its margins.
    """

    def __init__(self, rows: UnitRows, nox: Output, inside: BoolArray, *, quick: bool = False) -> None:
        self.rows, self.nox, self._settled = rows, nox, settled_pattern(rows) * inside
        self.untreated = rows.described.is_untreated(nox.sources[0])
        self._years = rows.clock.seconds[rows.clock.logged & inside].sum() / _YEAR_S if rows.timed else np.nan
        self._width, size = round_size(rows.full_load / _BANDS), 2 ** len(rows.mills)
        keys = np.where(self._settled > 0, self.band_of(rows.load) * size + self._settled, np.nan)
        distinct, codes = numbered(keys)
        self.bands, self.patterns = np.divmod(distinct.astype(np.int64), size)
        self._codes = np.nan_to_num(codes, nan=-1).astype(np.int64)
        self.seconds = np.bincount(self._codes + 1, rows.clock.seconds)[1:]
        self.hours = self.seconds / (HOUR_S if rows.timed else np.nan)
        self._cells = Cells(rows, self._codes, len(distinct), parents=self.patterns)
        self._covariates = None if quick else Habits(rows, self._cells).covariates(nox)

    def band_of(self, load: FloatArray) -> FloatArray:
        """Full load belongs to the band below it, although it may stray into the next."""
        return np.asarray(load.clip(0, self.rows.full_load - self._width / 10) // self._width)

    def compare(self, values: FloatArray) -> Contrasts | None:
        return self._cells.compare(self._cells.means(values), self._covariates)

    def proven(self, found: Contrasts) -> BoolArray:
        return found.repeated & (self.seconds >= _LEAST_S) & (self._cells.stretches >= _FEWEST_STRETCHES)

    def carries(self, group: int, load: FloatArray) -> BoolArray:
        """Whether a group's band holds each load, and its pattern has run steadily there."""
        loads = self.rows.load[(self._settled == self.patterns[group]) & (np.abs(self.rows.ramp) < 1)]
        low, high = np.quantile(loads, _CARRIED) if len(loads) else (np.nan, np.nan)
        return np.asarray((low <= load) & (load <= high) & (self.band_of(load) == self.bands[group]))

    @cached_property
    def reagent(self) -> Contrasts | None:
        """For each unit of load, where it treats this NOx. Even in a band, it goes with the gas."""
        flow, load = reagent_flow(self.rows), self.rows.load
        return (
            self.compare(flow.values / np.where(load > 0, load, np.nan)) if self.untreated and flow else None
        )

    def ranking(self) -> MillRanking:
        rows, found = self.rows, self.compare(self.nox.values)
        stack = rows.described.stack.nox.tag if self.untreated else None
        ranking = MillRanking(self.nox.tag, rows.load_tag, self.untreated, stack=stack)
        if found is None:
            return ranking
        run = (found.shares > 0) & (self.seconds >= _PASSING_S)
        order, flow = np.argsort(found.effects), _nox_flow(rows, self.nox)
        patterns, swaps = list[Pattern](), dict[int, FloatArray]()
        for band in np.unique(self.bands[run]).tolist():
            own = order[(run & (self.bands == band))[order]].tolist()
            patterns += self._ranked(found, own, run.sum(), flow, swaps)
        cut, margin = _cut(found, swaps)
        ranking = replace(ranking, patterns=tuple(patterns), doubt=margin / cut)
        if not (stack and swaps and (at_stack := self.compare(rows.values(stack.name)))):
            return ranking
        fall, margin = _cut(at_stack, swaps)
        is_held = (abs(fall) + margin) * found.mean < _HARDLY * cut * at_stack.mean
        return replace(ranking, stack_cut=0.0 if is_held else fall if fall > margin else np.nan)

    def _ranked(
        self, found: Contrasts, own: list[int], tests: int, flow: FloatArray, swaps: dict[int, FloatArray]
    ) -> list[Pattern]:
        """One band's groups. `swaps` gains the best, with the hours of each group that it could take over."""
        rows, codes, effects = self.rows, self._codes, found.effects
        slots = np.flatnonzero(np.isin(codes, own) & np.isfinite(self.nox.values))
        base = np.average(self.nox.values[slots] - effects[codes[slots]], weights=rows.clock.seconds[slots])
        low = self.bands[own[0]] * self._width
        names = {group: pattern_name(rows.mills, self.patterns[group]) for group in own}
        ranked = {
            g: Pattern((low, low + self._width), names[g], self.hours[g], base + effects[g]) for g in own
        }
        if (best := next((group for group in own if self.proven(found)[group]), None)) is None:
            return list(ranked.values())
        against = np.eye(len(self.bands))[best]
        for group in set(own) - {best}:
            excess, margin = found.excess(group, against)
            is_worse = excess > found.excess(group, against, tests)[1]
            ranked[group] = replace(ranked[group], excess=excess, margin=margin, is_worse=is_worse)
        if worse := [group for group in own if ranked[group].is_worse]:
            slots = slots[np.isin(codes[slots], worse) & self.carries(best, rows.load[slots])]
            hours, theirs = rows.clock.seconds[slots] / HOUR_S, effects[codes[slots]]
            nox_kg = reagent_kg = np.nan
            if len(slots):
                swaps[best] = np.bincount(codes[slots], hours, len(self.bands)).astype(float)
                nox_kg = float(flow[slots] @ (hours * (theirs - effects[best]) / (base + theirs)))
                output = np.bincount(codes[slots], hours * rows.load[slots], len(self.bands)).astype(float)
                cut, margin = _cut(self.reagent, {best: output})
                reagent_kg = cut * output.sum() * _reagent_kg(rows) if cut > margin else np.nan
            tonnes, reagent = (float(kg / 1000 / self._years) for kg in (nox_kg, reagent_kg))
            ranked[best] = replace(ranked[best], is_best=True, tonnes=tonnes, reagent=reagent)
        return list(ranked.values())


def _cut(found: Contrasts | None, swaps: dict[int, FloatArray]) -> tuple[float, float]:
    """How much lower the best groups lie than those that they take over, by time, and the margin."""
    if not (found and swaps):
        return np.nan, np.nan
    parts = np.array([np.multiply(found.excess(best, hours), hours.sum()) for best, hours in swaps.items()])
    total = sum(hours.sum() for hours in swaps.values())
    return float(-parts[:, 0].sum() / total), float(np.linalg.norm(parts[:, 1]) / total)


def _reagent_kg(rows: UnitRows) -> float:
    """The kg/h in one unit of the reagent's flow."""
    tag = next(duct.reagent.tag for duct in rows.described.ducts if duct.reagent.tag)
    return scale(rate_unit(tag), "kg/h") or ammonia_kg(tag) or np.nan


def _nox_flow(rows: UnitRows, nox: Output) -> FloatArray:
    """In kg/h, with the usual flow in its gaps. Without a meter of the gas, an SCR's balance tells it."""
    flow = np.full(len(rows.clock), np.nan)
    try:
        flow = nox.values * rows.stack.gas(nox.sources[0].name).kg_per_hour()
    except InputError:
        if rows.described.is_untreated(nox.sources[0]) and (readings := ducts_of(rows.stack)).has_catalyst:
            flow = 0 * nox.values + sum(_by_balance(duct) for duct in readings.ducts)
    return np.asarray(np.nan_to_num(flow, nan=median(flow)))


def _by_balance(duct: DuctReadings) -> FloatArray | float:
    if not (duct.inlet and duct.outlet and duct.reagent):
        return np.nan
    removed, size = removal(duct.inlet.values, duct.outlet.values), ammonia_kg(duct.reagent.tag) or np.nan
    return duct.reagent.values * size / AMMONIA_PER_NOX / np.where(removed > LEAST_REMOVAL, removed, np.nan)
