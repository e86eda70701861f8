"""The set-point of the reagent's loop: as high as the scatter of the permit's own means allows."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from engine.core.arrays import FloatArray, block_means
from engine.core.constants import HOUR_S
from engine.core.errors import InputError
from engine.core.series import finite, median, round_size, rows_in, scatter, trailing_medians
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
from engine.scr.dose import Reactor, balance_of, has_catalyst, pooled, reactor_of, slip_ratio
from engine.scr.ducts import Readings

_RISK = 0.001  # Of a period over its limit, upsets apart.
_UPSET_SHARE = 0.25  # Of the limit. A mean so far out is a trip, which no set-point would have kept.
_UPSET_DEVIATIONS = 6.0
_LEAST_SCATTER = 0.01  # Of the level. An analyser drifts by as much between two calibrations.
_FEWEST_PERIODS = 10  # Fewer show no scatter. Shorter periods, which scatter more, then stand in.
_HELD_HOURS = (
    3  # A set-point stays for longer than this, so a median over as long either way keeps its steps.
)
_WANDERING = 1.7  # The usual change in those hours over that in one: 1.3 where held, and 2 where it wanders.
_HIGHEST_LEVEL = 0.9  # A quantile. A rarer, higher level may be the loop's failure, and counts as scatter.
_SLIP_QUANTILE = 0.95  # Of the hours, which are to keep the slip limit. The rest are ramps and mill changes.
_STOPS = 50  # Up to the set-point, which gives a round one.
_SHOWN_SHARE = 0.001  # A smaller change of the reagent would read as zero.
_YEAR_HOURS, _KG_PER_TONNE = 8760, 1000

_COLUMNS = (
    Column("name", "Set-point"),
    Column("now", "Today", Kind.NUMBER),
    Column("advised", "Advised", Kind.NUMBER),
)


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
        return {"value": None, "withheld": self.sentence}


class Bound(StrEnum):
    """What keeps a set-point from being higher or, for slip, lower."""

    LIMIT = "limit"
    CAP = "cap"
    PRICE = "price"
    SLIP = "slip"


@dataclass(frozen=True)
class SetPoint:
    """Each pair is as in the record, and at the advised `value` of `tag`. NaN is not known.

    It is above the one `needed` for the permit where slip bounds it. What the loop itself holds
    reads `offset` lower, and `room` is left below the `limit`. `risk` is the share of that limit's periods
    that are over it, and `slipping` that of the hours with slip over `slip_ppm`. `flows` are the means of all
    the `reagent`.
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

    @property
    def mean(self) -> float:
        """Where the tag then stands."""
        return self.value + self.offset

    @property
    def saved(self) -> float:
        return self.flows[0] - self.flows[1]

    @property
    def sentence(self) -> str:
        value = amount(self.value, self.tag)
        if self.bound is Bound.SLIP:
            return (
                f"The permit and the slip limit conflict. The permit needs a set-point of "
                f"{figure(self.needed, 3)}, but below {value} too much ammonia slips."
            )
        if self.bound is Bound.PRICE:
            return f"Keep the set-point at {value}. More NOx would cost more than the reagent saved."
        if self.bound is Bound.CAP:
            return f"Keep the set-point at {value}. A higher one would use up more of the cap on tonnes."
        share = self.saved / self.flows[0]
        change = (
            f", with {abs(share):.1%} {'less' if share > 0 else 'more'} reagent"
            if abs(share) >= _SHOWN_SHARE
            else ""
        )
        level = (
            f"would then average {figure(self.mean, 3)}"
            if self.offset
            else f"has averaged {figure(self.usual, 3)}"
        )
        return f"A set-point of {value} keeps the permit{change}. '{self.tag.title}' {level}."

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
            with_unit("Mean reagent flow", unit): self.flows,
        }
        rows: list[Row] = [
            {"name": name, "now": float(f"{now:.3g}"), "advised": float(f"{advised:.3g}")}
            for name, (now, advised) in pairs.items()
            if np.isfinite(advised)
        ]
        if np.isfinite(money := self.money(prices)):
            name = with_unit("Reagent saved in a year of running", prices.currency)
            rows.append({"name": name, "advised": Marked(money, f"{money:,.0f}")})
        return ResultTable(_COLUMNS, rows)

    def facts(self, prices: Reporting) -> dict[str, object]:
        return {
            **{key: getattr(self, key) for key in ("value", "usual", "needed", "bound", "saved")},
            "tag": self.tag.name,
            "mean": self.mean,
            "limit": f"{self.limit.value:g}:{self.limit.averaging.text}",
            "risk": self.risk[1],
            "slipping": self.slipping[1],
            "money": self.money(prices),
        }


def nox_limits(recipe: Recipe, permit: Permit) -> list[EmissionLimit]:
    """The limits that the reagent must keep."""
    return [limit for limit in permit.limits if limit.value and _is_treated_nox(recipe, limit.tag)]


def _is_treated_nox(recipe: Recipe, name: str) -> bool:
    tag = recipe.tag(name) if name in recipe.names else Tag(name)
    return tag.quantity is Quantity.NOX and not recipe.description.is_untreated(tag)


def advise_set_point(
    plant: PlantData, readings: Readings, slip_ppm: float | None = None
) -> SetPoint | NoSetPoint:
    """The record is replayed with its own scatter about other set-points, through the permit's own means."""
    recipe, permit, reactor = plant.recipe, plant.permit, reactor_of(readings)
    if not (limits := nox_limits(recipe, permit)):
        return NoSetPoint(Lack.PERMIT)
    tag = next((each.tag for each in (readings.stack, *(d.outlet for d in readings.ducts)) if each), None)
    if tag is None or not readings.timed or not median(reactor.outlet) > 0:
        return NoSetPoint(Lack.READINGS)
    stack, is_scr = Stack(plant.dataset, recipe, permit), has_catalyst(readings)
    levels, offset = _set_points(readings, reactor, is_scr)
    usual = float(np.nanmean(levels))
    try:
        replays = [_replay(stack, limit, reactor.outlet, levels, usual) for limit in limits]
    except InputError as error:
        return NoSetPoint(Lack.BASIS, str(error))
    if not all(replays):
        return NoSetPoint(Lack.READINGS)
    tightest = min(filter(None, replays), key=lambda replay: replay.highest)
    highest, bound = tightest.highest, Bound.LIMIT
    if highest > usual and any(_is_treated_nox(recipe, cap.tag) for cap in permit.caps):
        highest, bound = usual, Bound.CAP
    elif highest > usual and _nox_costs_more(readings, plant.reporting):
        highest, bound = usual, Bound.PRICE
    grain = round_size(max(highest, usual) / _STOPS)
    # Today's set-point is not rounded down, which would ask for reagent that nothing needs.
    stops = round((highest - offset) / grain, 6)
    value = round(max(math.floor(stops), 1) * grain, 10)
    value = max(value, float(f"{usual - offset:.3g}")) if highest >= usual else value
    room = median(tightest.allowed) - value - offset
    found = SetPoint(tag, usual - offset, value, value, offset, room, tightest.limit, bound, (np.nan, np.nan))
    if is_scr:
        found = _with_reagent(found, readings, reactor, levels, slip_ppm or SCR_SLIP_PPM, grain)
    return replace(found, risk=(tightest.over, tightest.risk(found.mean)))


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
    soon, later = (median(np.abs(hours[lag:] - hours[:-lag])) for lag in (1, _HELD_HOURS))
    is_held = len(finite(hours)) >= _FEWEST_PERIODS * _HELD_HOURS and later <= _WANDERING * soon
    if not (is_held and is_scr):
        return np.nanmean(outlet) + 0 * outlet, offset
    ahead = np.append(hours, np.full(_HELD_HOURS, np.nan))
    levels = trailing_medians(ahead, 2 * _HELD_HOURS + 1, _HELD_HOURS + 1)[_HELD_HOURS:]
    levels = np.fmin(levels, np.nanquantile(levels, _HIGHEST_LEVEL))
    return np.repeat(levels, rows)[: len(outlet)] + 0 * outlet, offset


@dataclass(frozen=True, eq=False)
class _Replay:
    """For each period, the set-point that would have put it at the limit. So many periods are `independent`.

    `over` is the share of the limit's periods in the record that were over it.
    """

    limit: EmissionLimit
    allowed: FloatArray
    independent: float
    over: float
    highest: float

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

    def means(of: Series, averaging: Averaging) -> FloatArray:
        found = of.means(averaging)
        return np.where(found.valid, found.mean, np.nan)

    periods = (limit.averaging, Averaging(Interval.DAY), Averaging())
    for averaging in (each for each in periods if each.longest_s <= limit.averaging.longest_s):
        scale, misses = (
            means(replace(series, values=v), averaging) for v in (factor, factor * (outlet - levels))
        )
        allowed = finite((value - misses) / np.where(scale > 0, scale, np.nan))
        if (count := min(len(allowed), running_s / averaging.longest_s)) >= _FEWEST_PERIODS:
            break
    else:
        return None
    own = finite(means(series, limit.averaging))
    over = float(np.mean(own > value)) if len(own) else np.nan
    allowance = 1 - limit.share_percent / 100
    highest = _highest(allowed, count, max(_RISK, allowance / 2))
    if (over if len(own) else float(series.mean(slice(0, len(outlet))) > value)) <= allowance:
        # A limit that has been kept is no reason for more reagent.
        highest = max(highest, usual)
    return _Replay(limit, allowed, count, over, highest)


def _next_period(allowed: FloatArray, count: float) -> tuple[float, float]:
    """The centre and the scale of Student's distribution of what the next period will allow."""
    middle = median(allowed)
    return middle, max(scatter(allowed - middle), _LEAST_SCATTER * abs(middle)) * math.sqrt(1 + 1 / count)


def _highest(allowed: FloatArray, count: float, risk: float) -> float:
    """The lower of what the record's worst periods allow, and of the bound on the next period."""
    from scipy.special import stdtrit  # The window starts without SciPy.

    middle, spread = _next_period(allowed, count)
    ordinary = allowed[allowed >= middle - max(_UPSET_DEVIATIONS * spread, _UPSET_SHARE * middle)]
    bound = middle + float(stdtrit(count - 1, risk)) * spread
    return min(float(np.quantile(ordinary, risk, method="lower")), bound)


def _with_reagent(
    found: SetPoint, readings: Readings, reactor: Reactor, levels: FloatArray, slip_ppm: float, grain: float
) -> SetPoint:
    """With what the balance says of reagent and slip. A set-point is not lowered past the slip limit."""
    if (balance := balance_of(reactor, readings.ppm)) is None:
        return found
    hours, misses = balance.hours, replace(reactor, outlet=reactor.outlet - levels)
    deviations = misses.means(HOUR_S).outlet[reactor.means(HOUR_S).dosed]

    def slips(value: float) -> FloatArray:
        return finite(hours.slip * slip_ratio(hours.outlet, deviations + value + found.offset))

    value, bound = found.value, found.bound
    while (
        value + grain <= found.usual and np.mean(np.append(slips(value), 0) > slip_ppm) > 1 - _SLIP_QUANTILE
    ):
        value, bound = round(value + grain, 10), Bound.SLIP
    outlet = np.where(np.isnan(deviations), hours.outlet, deviations + value + found.offset)
    flows = hours.flow * balance.used(hours.inlet, outlet).clip(0) / balance.used(hours.inlet, hours.outlet)
    now, advised = (
        float(np.mean(v > slip_ppm)) if len(v) else np.nan for v in (finite(hours.slip), slips(value))
    )
    return replace(
        found,
        value=value,
        bound=bound,
        reagent=next(duct.reagent.tag for duct in readings.ducts if duct.reagent),
        flows=(float(hours.flow.mean()), float(flows.mean())),
        slipping=(now, advised),
        slip_ppm=slip_ppm,
    )
