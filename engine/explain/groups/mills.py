"""The mill patterns that have been run in each band of load, ranked by NOx, and what the best would save."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.constants import DAY_S, HOUR_S
from engine.core.errors import InputError
from engine.core.series import median, round_size
from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.core.text import figure
from engine.core.unit_sizes import scale
from engine.explain.groups.contrasts import Cells, Contrasts
from engine.explain.groups.grouping import numbered, pattern_name, settled_pattern
from engine.explain.groups.habits import Habits
from engine.explain.groups.outputs import Output
from engine.explain.rows import UnitRows
from engine.plant.measures import rate_unit
from engine.plant.tag import Tag
from engine.scr.balance import AMMONIA_PER_NOX, LEAST_REMOVAL, ammonia_kg, removal
from engine.scr.ducts import read_ducts

_BANDS = 5  # At least so many from no load to full load. More would leave few hours to each pattern.
_LEAST_S, _FEWEST_STRETCHES = 2 * HOUR_S, 3  # In a band, before a pattern can be the best there.
_PASSING_S = 1800.0  # A pattern with less time in a band only passed through it.
_CARRIED = (0.01, 0.99)  # The quantiles of a pattern's steady loads between which it has shown itself.
_BEST, _UNPROVEN = Marked("Best", tone="good"), Marked("Run too seldom", tone="muted")
_YEAR_S = 365.25 * DAY_S


@dataclass(frozen=True)
class Pattern:
    """One set of mills in one band. `excess` is its NOx above the band's best, give or take `margin`.

    The best has the `tonnes` of NOx and of `reagent` that it would save in a year. NaN is not known.
    """

    band: tuple[float, float]
    name: str
    hours: float
    nox: float
    is_best: bool = False
    excess: float = np.nan
    margin: float = np.nan
    tonnes: float = np.nan
    reagent: float = np.nan


@dataclass(frozen=True)
class MillRanking:
    """`patterns` go by band, with the lowest NOx first. `untreated` NOx has an SCR or SNCR after it."""

    nox: Tag
    load: Tag | None
    untreated: bool
    patterns: tuple[Pattern, ...]

    def saved(self, what: str) -> float:
        """In all bands: 'tonnes' or 'reagent'."""
        savings = [getattr(each, what) for each in self.patterns if each.is_best]
        return sum(savings) if savings else np.nan

    @property
    def sentence(self) -> str:
        tonnes, reagent = self.saved("tonnes"), self.saved("reagent")
        if not any(each.excess > each.margin for each in self.patterns):
            return "In no band of load is one pattern clearly the best."
        saved = [f"{figure(tonnes, 2)} t of {'furnace ' * self.untreated}NOx"] if np.isfinite(tonnes) else []
        saved += [f"{figure(reagent, 2)} t of reagent"] if np.isfinite(reagent) else []
        if not saved:
            return "What the best patterns would save in tonnes needs the flow of flue gas."
        stack = " The stack would hardly change." * self.untreated
        return f"The best pattern at each load would save {' and '.join(saved)} a year.{stack}"

    @property
    def table(self) -> ResultTable:
        unit = self.nox.unit
        columns = (
            Column("band", "Load", unit=self.load.unit if self.load else ""),
            Column("name", "Mills"),
            Column("hours", "Hours", Kind.HOURS),
            Column("nox", self.nox.title, Kind.NUMBER, unit),
            Column("excess", "Above the best", Kind.NUMBER),
            Column("margin", "±", Kind.NUMBER),
            Column("tonnes", f"{'Furnace ' * self.untreated}NOx saved", Kind.NUMBER, "t a year"),
            Column("reagent", "Reagent saved", Kind.NUMBER, "t a year"),
            Column("verdict", "Verdict"),
        )
        rows: list[Row] = [
            vars(each)
            | {"band": " to ".join(map(figure, each.band)) if self.load else "All"}
            | {"verdict": _BEST if each.is_best else None if each.excess >= 0 else _UNPROVEN}
            for each in self.patterns
        ]
        return ResultTable(columns, rows).without_empty()


class MillBands:
    """Each pattern in each band of load is a group. A mill change's minutes belong to none.

    A `quick` comparison does not read the controls, whose noise then stays in its margins.
    """

    def __init__(self, rows: UnitRows, nox: Output, *, quick: bool = False) -> None:
        self.rows, self.nox, self._settled = rows, nox, settled_pattern(rows)
        self._width, size = round_size(rows.full_load / _BANDS), 2 ** len(rows.mills)
        keys = np.where(self._settled > 0, self.band_of(rows.load) * size + self._settled, np.nan)
        distinct, codes = numbered(keys)
        self.bands, self.patterns = np.divmod(distinct.astype(np.int64), size)
        self._codes = np.nan_to_num(codes, nan=-1).astype(np.int64)
        self.seconds = np.bincount(self._codes + 1, rows.clock.seconds)[1:]
        self._cells = Cells(rows, self._codes, len(distinct), wholes=self.patterns)
        self._neutral = None if quick else Habits(rows, self._cells).neutral(nox)

    def band_of(self, load: FloatArray) -> FloatArray:
        """Full load belongs to the band below it, although it may stray into the next."""
        return np.asarray(load.clip(0, self.rows.full_load - self._width / 10) // self._width)

    def compare(self, values: FloatArray) -> Contrasts | None:
        return self._cells.compare(self._cells.means(values), self._neutral)

    def proven(self, found: Contrasts) -> BoolArray:
        return found.repeated & (self.seconds >= _LEAST_S) & (self._cells.stretches >= _FEWEST_STRETCHES)

    def carries(self, group: int, load: FloatArray) -> BoolArray:
        """Whether a group's band holds each load, and its pattern has run steadily there."""
        loads = self.rows.load[(self._settled == self.patterns[group]) & (np.abs(self.rows.ramp) < 1)]
        low, high = np.quantile(loads, _CARRIED) if len(loads) else (np.nan, np.nan)
        return np.asarray((low <= load) & (load <= high) & (self.band_of(load) == self.bands[group]))

    def ranking(self) -> MillRanking:
        rows, found = self.rows, self.compare(self.nox.values)
        untreated = rows.described.is_untreated(self.nox.sources[0])
        return MillRanking(
            self.nox.tag, rows.load_tag, untreated, tuple(self._ranked(found) if found else ())
        )

    def _ranked(self, found: Contrasts) -> Iterator[Pattern]:
        rows, seconds, flows = self.rows, self.rows.clock.seconds, _flows(self.rows, self.nox)
        years = seconds[rows.clock.logged].sum() / _YEAR_S
        run = (found.shares > 0) & (self.seconds >= _PASSING_S)
        for band in np.unique(self.bands[run]).tolist():
            own = [g for g in np.argsort(found.effects).tolist() if self.bands[g] == band and run[g]]
            best = next((group for group in own if self.proven(found)[group]), None)
            inside = np.isin(self._codes, own) & np.isfinite(self.nox.values)
            base = np.average(
                self.nox.values[inside] - found.effects[self._codes[inside]], weights=seconds[inside]
            )
            for group in own:
                name, nox = pattern_name(rows.mills, self.patterns[group]), base + found.effects[group]
                facts = (
                    (band * self._width, (band + 1) * self._width),
                    name,
                    self.seconds[group] / HOUR_S,
                    nox,
                )
                if best is None:
                    yield Pattern(*facts)
                elif group != best:
                    yield Pattern(*facts, False, *found.excess(group, np.eye(len(self.bands))[best]))
                else:
                    slots = inside & self.carries(best, rows.load)
                    effects = found.effects[self._codes[slots]]
                    cut_h = (
                        (effects - found.effects[best]).clip(0) / (base + effects) * seconds[slots] / HOUR_S
                    )
                    tonnes, reagent = (_total(flow[slots], cut_h) / 1000 / years for flow in flows)
                    yield Pattern(*facts, True, tonnes=tonnes, reagent=reagent)


def _total(flow: FloatArray, hours: FloatArray) -> float:
    """The usual flow stands in for any that is not known."""
    return float(np.nan_to_num(flow, nan=median(flow)) @ hours)


def _flows(rows: UnitRows, nox: Output) -> FloatArray:
    """In kg/h: the NOx, and the reagent that would take all of it out. A cut saves its share of both.

    Without a meter of the gas, an SCR's balance tells the NOx from the ammonia.
    """
    stack, flows = rows.stack, np.full((2, len(rows.clock)), np.nan)
    if rows.described.is_untreated(nox.sources[0]):
        readings = read_ducts(stack.dataset, stack.recipe, stack.permit)
        ducts, first = readings.ducts, readings.ducts[0].reagent
        whole = np.zeros(len(rows.clock))
        for duct in ducts:
            if not (duct.inlet and duct.outlet and duct.reagent and readings.has_catalyst):
                break
            removed = removal(duct.inlet.values, duct.outlet.values)
            whole += duct.reagent.values / np.where(removed > LEAST_REMOVAL, removed, np.nan)
        else:
            assert first is not None
            sizes = (ammonia_kg(first.tag) or np.nan) / AMMONIA_PER_NOX, scale(rate_unit(first.tag), "kg/h")
            flows = np.outer([sizes[0], sizes[1] or ammonia_kg(first.tag) or np.nan], whole)
    with suppress(InputError):
        flows[0] = nox.values * stack.gas(nox.sources[0].name).kg_per_hour()
    return flows
