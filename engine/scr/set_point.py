"""The set-point of the reagent's loop: as high as the scatter of the permit's own means allows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np

from engine.core.arrays import FloatArray, block_means
from engine.core.constants import DAY_S, HOUR_S
from engine.core.errors import InputError
from engine.core.series import finite, median, round_size, rows_in, scatter, significant, trailing_medians
from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.core.text import figure, with_unit
from engine.data.permit import Averaging, EmissionLimit, Permit, Reporting
from engine.data.plant import PlantData
from engine.data.recipe import Recipe
from engine.emissions.evidence import series_of
from engine.emissions.means import Series
from engine.emissions.stack import Stack
from engine.plant.clock import Interval
from engine.plant.guards import SCR_SLIP_PPM
from engine.plant.tag import Quantity, Tag
from engine.plant.wording import amount
from engine.scr.balance import AMMONIA_PER_NOX, ammonia_kg
from engine.scr.dose import Balance, Reactor, balance_of, has_balance, pooled, reactor_of, slip_ratio
from engine.scr.ducts import Readings

_RISK = 0.001  # Of a period over its limit, upsets apart.
_UPSET_SHARE = 0.25  # Of the limit. A mean so far out is a trip, which no set-point would have kept.
_UPSET_DEVIATIONS = 6.0
_MOST_UPSETS = 0.01  # Of the periods. More are no trips, but a part of how the unit runs.
_LEAST_SCATTER = 0.01  # Of the level. An analyser drifts by as much between two calibrations.
_FEWEST_PERIODS = 10  # Fewer show no scatter. Shorter periods, which scatter more, then stand in.
_HELD_HOURS = 3  # A set-point stays for longer, so a median over as long either way keeps its steps.
_TODAY_DAYS = 3  # Enough for the set-points of all shifts.
_WANDERING = 1.7  # The usual change in those hours over that in one: 1.3 where held, and 2 where it wanders.
_HIGHEST_LEVEL = 0.9  # A quantile. A rarer, higher level may be the loop's failure, and counts as scatter.
_RARE = 0.05  # Of the hours. So many are ramps and mill changes.
_LARGEST_RISE = 1.25  # Over the high hours. The scatter that was seen says little of a set-point further off.
_STOPS = 50  # Up to the set-point, which gives a round one.
_SHOWN_SHARE = 0.001  # A smaller change of the reagent would read as zero.
_YEAR_HOURS, _KG_PER_TONNE = 8760, 1000

_FACTS = ("value", "usual", "needed", "bound", "saved", "tag", "mean", "loop", "limit", "risk", "slipping")


def paired(title: str, pairs: Mapping[str, Sequence[float] | FloatArray], *more: Row) -> ResultTable:
    """Figures as now and as advised, without those that are not known."""
    rows: list[Row] = [
        {"name": name, "now": float(now), "advised": float(advised)}
        for name, (now, advised) in pairs.items()
        if np.isfinite(advised)
    ]
    numbers = Column("now", "Now", Kind.NUMBER), Column("advised", "Advised", Kind.NUMBER)
    return ResultTable((Column("name", title), *numbers), [*rows, *more])


class Lack(StrEnum):
    PERMIT = "permit"
    READINGS = "readings"
    BASIS = "basis"


@dataclass(frozen=True)
class NoSetPoint:
    """`question` is what a limit needs before it can be turned into the analyser's terms."""

    lack: Lack
    question: str = ""

    @property
    def sentence(self) -> str:
        return {
            Lack.PERMIT: "Give the permit's limit on NOx, to get the set-point that keeps it.",
            Lack.READINGS: "A set-point needs at least ten hours of NOx readings, with their times.",
            Lack.BASIS: f"The permit cannot give a set-point yet. {self.question}",
        }[self.lack]

    def facts(self, _: Reporting) -> dict[str, object]:
        return dict.fromkeys((*_FACTS, "money")) | {"withheld": self.sentence}


class Bound(StrEnum):
    """What keeps a set-point from being higher or, for the last two, lower."""

    LIMIT = "limit"
    CAP = "cap"
    PRICE = "price"
    STEP = "step"
    UPSETS = "upsets"
    SLIP = "slip"
    UNTRIED = "untried"


@dataclass(frozen=True)
class SetPoint:
    """Each pair is at today's `usual` set-point, and at the advised `value`, in the unit of `tag`.

    The permit alone would have the one `needed`. What the loop holds reads `offset` lower than the tag, and
    `room` is left below the `limit`. `risk` is the share of that limit's periods that are over it, and
    `slipping` that of the hours with slip over `slip_ppm`. `flows` are the means of all the `reagent`.
    The `loop` has its set-point in this tag, with `scale` of its units to one. NaN is not known.
    """

    tag: Tag
    usual: float
    value: float
    needed: float
    offset: float
    room: float
    limit: EmissionLimit
    bound: Bound
    risk: tuple[float, float]
    reagent: Tag | None = None
    flows: tuple[float, float] = (np.nan, np.nan)
    slipping: tuple[float, float] = (np.nan, np.nan)
    slip_ppm: float = SCR_SLIP_PPM
    loop: Tag | None = None
    scale: float = 1.0

    @property
    def mean(self) -> float:
        """Where the tag then stands."""
        return self.value + self.offset

    @property
    def saved(self) -> float:
        return self.flows[0] - self.flows[1]

    def raised(self, lowest: float, bound: Bound) -> Self:
        """An earlier reason why the permit is not kept still stands."""
        bound = bound if self.bound is Bound.LIMIT else self.bound
        return replace(self, value=lowest, bound=bound) if lowest > self.value else self

    @property
    def sentence(self) -> str:
        value, share = amount(self.value, self.tag), self.saved / self.flows[0]
        if self.loop and self.scale != 1:
            value += f" ({amount(self.value * self.scale, self.loop)} on '{self.loop.title}')"
        change = f", with {abs(share):.1%} {'less' if share > 0 else 'more'} reagent"
        change *= bool(abs(share) >= _SHOWN_SHARE)
        needs = f"The permit needs a set-point of {figure(self.needed, 3)}"
        told = {
            Bound.LIMIT: f"A set-point of {value} keeps the permit{change}.",
            Bound.CAP: f"Keep the set-point at {value}. A higher one would use up more of the cap on tonnes.",
            Bound.PRICE: f"Keep the set-point at {value}. More NOx would cost more than the reagent saved.",
            Bound.STEP: f"Raise the set-point to {value}{change}, and ask again. The permit allows more.",
            Bound.UPSETS: f"Upsets or starts often take NOx far past the limit, and no set-point mends that. "
            f"Between them, hold {value}.",
            Bound.SLIP: f"The permit and the slip limit may conflict. {needs}, but below {value} too much "
            "ammonia could slip. Go lower only in steps, while slip keeps its limit.",
            Bound.UNTRIED: f"{needs}, where slip is not known. Hold {value} until it is measured.",
        }[self.bound]
        if self.limit.unit or self.limit.tag != self.tag.name:
            told += f" It is on the basis of '{self.tag.title}', which may not be the limit's."
        if figure(self.mean, 3) != figure(self.value, 3):
            told += f" '{self.tag.title}' would then average {figure(self.mean, 3)}."
        if self.slipping[1] > _RARE:
            told += (
                f" Slip still passes {figure(self.slip_ppm, 3)} ppm in {self.slipping[1]:.0%} of the hours."
            )
        return told

    def money(self, prices: Reporting) -> float:
        """Saved on reagent in a year of running."""
        return self.saved * _YEAR_HOURS * (prices.reagent_price or np.nan)

    def table(self, prices: Reporting) -> ResultTable:
        unit, limit = self.reagent.unit if self.reagent else "", self.limit
        over = f"{limit.label.capitalize()}s over {figure(limit.value or 0)} (%)"
        pairs = {
            with_unit("NOx set-point", self.tag.unit): (self.usual, self.value),
            **({f"Mean of {self.tag.heading}": (self.usual + self.offset, self.mean)} if self.offset else {}),
            over: np.multiply(100, self.risk),
            f"Hours with slip over {figure(self.slip_ppm, 3)} ppm (%)": np.multiply(100, self.slipping),
        }
        money, name = self.money(prices), with_unit("Reagent saved in a year of running", prices.currency)
        saved: list[Row] = [{"name": name, "advised": Marked(money, f"{money:,.0f}")}]
        rounded = {name: [significant(each) for each in pair] for name, pair in pairs.items()}
        rounded[with_unit("Mean reagent flow", unit)] = [significant(each, 4) for each in self.flows]
        return paired("Set-point", rounded, *saved * (abs(money) > 0))

    def facts(self, prices: Reporting) -> dict[str, object]:
        return {key: getattr(self, key) for key in _FACTS} | {
            "tag": self.tag.name,
            "loop": self.loop and {"tag": self.loop.name, "value": self.value * self.scale},
            "limit": f"{self.limit.value:g}:{self.limit.averaging.text}",
            "risk": self.risk[1],
            "slipping": self.slipping[1],
            "money": self.money(prices),
            "withheld": None,
        }


def nox_limits(recipe: Recipe, permit: Permit) -> list[EmissionLimit]:
    """The limits that the reagent must keep."""
    return [limit for limit in permit.limits if limit.value and is_treated_nox(recipe, limit.tag)]


def is_treated_nox(recipe: Recipe, name: str) -> bool:
    tag = recipe.tag(name) if name in recipe.names else Tag(name)
    return tag.quantity is Quantity.NOX and not recipe.description.is_untreated(tag)


def advise_set_point(
    plant: PlantData, readings: Readings, slip_ppm: float = SCR_SLIP_PPM
) -> SetPoint | NoSetPoint:
    """The record is replayed with its own scatter about other set-points, through the permit's own means."""
    recipe, permit, reactor = plant.recipe, plant.permit, reactor_of(readings)
    if not (limits := nox_limits(recipe, permit)):
        return NoSetPoint(Lack.PERMIT)
    tag = next((each.tag for each in (readings.stack, *(d.outlet for d in readings.ducts)) if each), None)
    if tag is None or not readings.timed or not median(reactor.outlet) > 0:
        return NoSetPoint(Lack.READINGS)
    stack, is_scr = Stack(plant.dataset, recipe, permit), has_balance(readings)
    levels, offset = _set_points(readings, reactor, is_scr)
    moving = finite(levels if np.ptp(finite(levels)) else reactor.outlet)[::-1]
    usual = median(block_means(moving, min(rows_in(DAY_S, reactor.step_s), len(moving)))[:_TODAY_DAYS])
    try:
        replays = [_replay(stack, limit, reactor.outlet, levels, usual) for limit in limits]
    except InputError as error:
        return NoSetPoint(Lack.BASIS, str(error))
    if not all(replays):
        return NoSetPoint(Lack.READINGS)
    tightest = min(filter(None, replays), key=lambda replay: replay.highest)
    hours = finite(block_means(reactor.outlet, rows_in(HOUR_S, reactor.step_s)))
    low, high = np.quantile(hours if len(hours) else usual, [_RARE, 1 - _RARE]).tolist()
    ceilings = {
        Bound.LIMIT: tightest.highest,
        Bound.STEP: _LARGEST_RISE * max(high, usual),
        Bound.CAP: usual if any(is_treated_nox(recipe, cap.tag) for cap in permit.caps) else np.inf,
        Bound.PRICE: usual if _nox_costs_more(readings, plant.reporting) else np.inf,
    }
    bound, highest = min(ceilings.items(), key=lambda each: each[1])
    if upset := next((each for each in replays if each and each.is_upset), None):
        bound, highest, tightest = Bound.UPSETS, min(highest, usual), upset
    grain = round_size(max(highest, usual) / _STOPS)
    value = round(max(math.floor(round((highest - offset) / grain, 6)), 1) * grain, 10)
    # Today's set-point is not rounded down, which would ask for reagent that nothing needs.
    value = max(value, significant(usual - offset)) if highest >= usual else value
    needed = significant(tightest.highest - offset) if bound is Bound.STEP else value
    found = SetPoint(tag, usual - offset, value, needed, offset, 0, tightest.limit, bound, (np.nan, np.nan))
    balance = balance_of(reactor, readings.ppm) if is_scr else None
    if not (balance and all(d.slip and len(finite(d.slip.values)) for d in readings.ducts)):
        # Nothing shows the slip below the level that the unit has run at.
        found = found.raised(significant(min(low, usual) - offset), Bound.UNTRIED)
    if balance:
        misses = replace(reactor, outlet=reactor.outlet - levels).means(HOUR_S).outlet
        reagent = next(duct.reagent.tag for duct in readings.ducts if duct.reagent)
        found = replace(found, reagent=reagent, slip_ppm=slip_ppm)
        found = _with_reagent(found, balance, misses[reactor.means(HOUR_S).dosed], grain)
    loop = next((duct.set_point for duct in readings.ducts if duct.set_point), None)
    if loop and (column := plant.dataset.find(loop.tag.name)):
        scale = significant(scale_of(readings, column.values, loop.values), 4)
        found = replace(found, loop=loop.tag, scale=scale) if scale > 0 else found
    room = median(tightest.allowed) - (found.needed if found.bound is Bound.SLIP else found.value) - offset
    return replace(found, room=room, risk=(tightest.over, tightest.risk(found.mean)))


def scale_of(readings: Readings, exported: FloatArray, nox: FloatArray) -> float:
    """The units of a tag, as it is exported, in one of this NOx."""
    return median(readings.clock.placed(exported) / np.where(nox > 0, nox, np.nan))


def _nox_costs_more(readings: Readings, prices: Reporting) -> bool:
    """Than the reagent that removes it. Where that is not known, whoever pays for NOx is led to no more."""
    if not prices.tonne_price:
        return False
    tag = next((duct.reagent.tag for duct in readings.ducts if duct.reagent), None)
    reactor, gas = reactor_of(readings), sum(d.gas.values if d.gas else np.nan for d in readings.ducts)
    removed = (reactor.inlet - reactor.outlet) * gas
    per_kg = median(reactor.flow / np.where(removed > 0, removed, np.nan))
    if tag and (kilograms := ammonia_kg(tag)):
        per_kg = AMMONIA_PER_NOX / kilograms
    return not prices.tonne_price < _KG_PER_TONNE * per_kg * (prices.reagent_price or 0)


def is_held(hours: FloatArray) -> bool:
    """Whether an outlet's hourly means rest between steps, as under a loop, and do not wander."""
    soon, later = (median(np.abs(hours[lag:] - hours[:-lag])) for lag in (1, _HELD_HOURS))
    return len(finite(hours)) >= _FEWEST_PERIODS * _HELD_HOURS and later <= _WANDERING * soon


def _set_points(readings: Readings, reactor: Reactor, is_scr: bool) -> tuple[FloatArray, float]:
    """Where the loop was to hold the outlet on each slot, and how far that is above the loop's own figure.

    Without a tag, an SCR's is the outlet's running median, if that rests between steps. Else it is one level.
    """
    outlet, rows = reactor.outlet, rows_in(HOUR_S, reactor.step_s)
    tagged = pooled((duct.set_point for duct in readings.ducts), np.full(len(outlet), np.nan))
    if len(finite(tagged - outlet)) > len(finite(outlet)) / 2:
        offset = median(outlet - tagged)
        return tagged + offset + 0 * outlet, offset
    # The loop may hold the stack or the ducts' outlets. The lower of their figures is safe for both.
    offset = median(outlet - reactor_of(readings, at_outlets=True).outlet)
    offset, hours = offset if offset > median(outlet) / _STOPS else 0.0, block_means(outlet, rows)
    if not (is_held(hours) and is_scr):
        return np.nanmean(outlet) + 0 * outlet, offset
    ahead = np.append(hours, np.full(_HELD_HOURS, np.nan))
    levels = trailing_medians(ahead, 2 * _HELD_HOURS + 1, _HELD_HOURS + 1)[_HELD_HOURS:]
    levels = np.fmin(levels, np.nanquantile(levels, _HIGHEST_LEVEL))
    return np.repeat(levels, rows)[: len(outlet)] + 0 * outlet, offset


@dataclass(frozen=True, eq=False)
class _Replay:
    """For each period, the set-point that would have put it at the limit. So many periods are `independent`.

    `over` is the share of the limit's periods in the record that were over it. It `is_upset` where more of
    them were far out than trips explain.
    """

    limit: EmissionLimit
    allowed: FloatArray
    independent: float
    over: float
    highest: float
    is_upset: bool

    def risk(self, set_point: float) -> float:
        """The share of the periods that would have been over, or the next one's chance if that is more."""
        from scipy.special import stdtr  # The window starts without SciPy.

        middle, spread = _next_period(self.allowed, self.independent)
        chance = float(stdtr(self.independent - 1, (set_point - middle) / spread))
        return max(float(np.mean(self.allowed < set_point)), chance, _RISK)


def _replay(
    stack: Stack, limit: EmissionLimit, outlet: FloatArray, levels: FloatArray, usual: float
) -> _Replay | None:
    """A mean is linear in the set-point, so two series give every period's."""
    if not stack.holds(limit.tag):
        raise InputError(f"The data has no '{limit.tag}'. Export it, or change the limit's tag.")
    series, (taken_off, share) = (
        series_of(stack, limit.tag, limit.unit, limit.of_totals, (0, 0))[0],
        limit.deduction,
    )
    value = ((limit.value or 0) + taken_off) / (1 - share)
    factor = series.values / np.where(outlet > 0, outlet, np.nan) + 0 * levels
    running_s = float(series.clock.seconds[np.isfinite(factor) & series.counted].sum())
    # What the permit counts and the loop does not hold, such as a start, stays as it was.
    is_held = np.isfinite(factor)
    parts = np.where(is_held, (factor, factor * (outlet - levels)), (0 * series.values, series.values))

    def means(of: Series, averaging: Averaging) -> FloatArray:
        found = of.means(averaging)
        return np.where(found.valid, found.mean, np.nan)

    periods = (limit.averaging, Averaging(Interval.DAY), Averaging())
    for averaging in (each for each in periods if each.longest_s <= limit.averaging.longest_s):
        scale, misses = (means(replace(series, values=part), averaging) for part in parts)
        # A period that no set-point reaches counts only if it is over.
        unheld = np.where((scale == 0) & (misses > value), 0, np.nan)
        allowed = finite(np.fmin((value - misses) / np.where(scale > 0, scale, np.nan), unheld))
        if (count := min(len(allowed), running_s / averaging.longest_s)) >= _FEWEST_PERIODS:
            break
    else:
        return None
    own = finite(means(series, limit.averaging))
    over = float(np.mean(own > value)) if len(own) else np.nan
    allowance = 1 - limit.share_percent / 100
    highest, far_out = _highest(allowed, count, max(_RISK, allowance / 2))
    if (over if len(own) else float(series.mean(slice(0, len(outlet))) > value)) <= allowance:
        # A limit that has been kept is no reason for more reagent.
        highest = max(highest, usual)
    return _Replay(limit, allowed, count, over, highest, far_out > allowance + _MOST_UPSETS)


def _next_period(allowed: FloatArray, count: float) -> tuple[float, float]:
    """The centre and the scale of Student's distribution of what the next period will allow."""
    middle = median(allowed)
    return middle, max(scatter(allowed - middle), _LEAST_SCATTER * abs(middle)) * math.sqrt(1 + 1 / count)


def _highest(allowed: FloatArray, count: float, risk: float) -> tuple[float, float]:
    """The lower of what the worst ordinary periods and the next one allow, and the share that are far out."""
    from scipy.special import stdtrit  # The window starts without SciPy.

    middle, spread = _next_period(allowed, count)
    ordinary = allowed[allowed >= middle - max(_UPSET_DEVIATIONS * spread, _UPSET_SHARE * middle)]
    bound = middle + float(stdtrit(count - 1, risk)) * spread
    return min(float(np.quantile(ordinary, risk, method="lower")), bound), 1 - len(ordinary) / len(allowed)


def _with_reagent(found: SetPoint, balance: Balance, misses: FloatArray, grain: float) -> SetPoint:
    """By the balance, whose hours had these `misses`. A set-point is not lowered past the slip limit."""
    hours = balance.hours

    def slipping(value: float) -> float:
        slips = finite(hours.slip * slip_ratio(hours.outlet, misses + value + found.offset))
        return float(np.mean(slips > found.slip_ppm)) if len(slips) else np.nan

    def flow(value: float) -> float:
        outlet = np.where(np.isnan(misses), hours.outlet, misses + value + found.offset)
        used, before = (balance.used(hours.inlet, each) for each in (outlet, hours.outlet))
        return float(np.mean(hours.flow * used.clip(0) / before))

    while found.value + grain <= found.usual and slipping(found.value) > _RARE:
        found = found.raised(round(found.value + grain, 10), Bound.SLIP)
    # Today's set-point is only shown rounded, so keeping it changes nothing.
    usual = found.usual
    value = usual if found.value == significant(usual) else found.value
    return replace(found, flows=(flow(usual), flow(value)), slipping=(slipping(usual), slipping(value)))
