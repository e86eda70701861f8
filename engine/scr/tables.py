"""An assessment as tables by duct and by month, and as curves against load and over time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.series import finite, round_size
from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.plant.clock import Interval
from engine.plant.timeline import datetime_of
from engine.scr.assessment import Assessment
from engine.scr.balance import is_dosing
from engine.scr.ducts import Measured
from engine.scr.means import Figure, Means
from engine.scr.wording import limit_reached, told, when

ACTIVITY = Column("activity", "Activity", Kind.PERCENT, note="Of that in the first days of the record.")
STACK = "Stack NOx"

_LOAD_BANDS = 12
_MEANS_BY_LOAD = 200  # A record with fewer hours is cut finer.
_FEWEST_MEANS = 3  # In a band of load. Fewer are a passing ramp.
_FINDING_COLUMNS = (Column("finding", "Finding"), Column("when", "When"), Column("remedy", "What to do"))


def figure_columns(found: Assessment) -> dict[Figure, Column]:
    """In the order of the gas's way. The reagent over the load stands in for a removal that is not known."""
    readings = found.readings
    reagent = next((duct.reagent.tag.unit for duct in readings.ducts if duct.reagent), "")
    columns: dict[Figure, Column] = {
        "inlet": Column("inlet", "Inlet NOx", Kind.NUMBER, readings.nox_unit),
        "reagent": Column("reagent", "Reagent", Kind.NUMBER, reagent),
        "outlet": Column("outlet", "Outlet NOx", Kind.NUMBER, readings.nox_unit),
        "removal": Column("removal", "Removal", Kind.PERCENT),
        "molar_ratio": Column("molar_ratio", "Molar ratio", Kind.NUMBER),
        "slip": Column("slip", "Slip", Kind.NUMBER, "ppm"),
    }
    if readings.load and not any(np.isfinite(duct.removal).any() for duct in found.hourly.ducts):
        unit = reagent and readings.load.tag.unit and f"{reagent} per {readings.load.tag.unit}"
        columns["per_load"] = Column("per_load", "Reagent per load", Kind.NUMBER, unit)
    return columns


def _figures(found: Assessment, place: int, blocks: BoolArray) -> Row:
    means = found.hourly
    return {name: means.mean(means.ducts[place].of(name), blocks) for name in figure_columns(found)}


def ducts_table(found: Assessment) -> ResultTable:
    """The means of the reporting period."""
    means, limit = found.hourly, found.slip_limit
    columns = (
        Column("name", "Duct"),
        *figure_columns(found).values(),
        Column("slip_over_limit", f"Hours over {limit:g} ppm", Kind.PERCENT),
        Column("dosing", "Time with reagent", Kind.PERCENT),
        Column("trim", "Trim", Kind.PERCENT, note="The change of reagent that makes the outlets equal."),
    )
    rows = [
        {
            "name": duct.tags.side,
            **_figures(found, place, found.in_period),
            "slip_over_limit": found.mean(100 * (duct.slip > limit) + 0 * duct.slip),
            "dosing": _dosing_percent(found, duct.tags.reagent),
            "trim": round(found.trims[place].percent, 1) + 0.0,
        }
        for place, duct in enumerate(means.ducts)
    ]
    return ResultTable(columns, rows)


def _dosing_percent(found: Assessment, reagent: Measured | None) -> float | None:
    """An SNCR often doses only against peaks. An SCR's loop never rests, so it has no such figure."""
    if reagent is None or found.has_catalyst:
        return None
    lengths = np.diff(found.hourly.slots, append=len(reagent.values))
    known = np.isfinite(reagent.values) & found.in_period.repeat(lengths)
    return found.readings.percent(is_dosing(reagent.values) & known, known)


def catalysts_table(found: Assessment) -> ResultTable:
    columns = (
        Column("name", "Duct"),
        Column("activity_per_month", "Activity, change a month", Kind.PERCENT),
        Column("activity_per_month_low", "90% from", Kind.PERCENT),
        Column("activity_per_month_high", "to", Kind.PERCENT),
        Column("slip_at_full_load", "Slip at full load", Kind.NUMBER, "ppm"),
        Column("months_to_slip_limit", f"It reaches {found.slip_limit:g} ppm"),
    )
    rows: list[Row] = []
    for duct, catalyst in zip(found.readings.ducts, found.catalysts, strict=True):
        values: list[str | float | Marked | None] = [duct.side]
        if catalyst:
            trend, left = None if catalyst.rises else catalyst.per_month, catalyst.months_left
            months = 0.0 if catalyst.slip >= found.slip_limit else left.value if left else None
            values += [trend.value, trend.low, trend.high] if trend else [None] * 3
            values += [catalyst.slip, Marked(months, limit_reached(found, catalyst))]
        rows.append({column.key: value for column, value in zip(columns, values, strict=False)})
    return ResultTable(columns, rows)


def months_table(found: Assessment) -> ResultTable:
    """It has no rows where the data has no dates."""
    means, clock = found.hourly, found.readings.clock
    columns = (
        Column("month", "Month"),
        Column("name", "Duct"),
        Column("hours", "Running hours", Kind.COUNT),
        *figure_columns(found).values(),
        ACTIVITY,
        Column("low", "90% from", Kind.PERCENT),
        Column("high", "to", Kind.PERCENT),
    )
    rows: list[Row] = []
    for start, end in zip(*clock.periods(Interval.MONTH)[1:], strict=True) if clock.dated else ():
        blocks = (means.positions >= start) & (means.positions < end)
        month: Row = {
            "month": f"{datetime_of(start):%Y-%m}",
            "hours": (hours := float(means.hours[blocks].sum())),
        }
        for place, catalyst in enumerate(found.catalysts if hours else ()):
            activity = catalyst and catalyst.activity(start, end)
            known = (
                {"activity": activity.value, "low": activity.low, "high": activity.high} if activity else {}
            )
            name = found.readings.ducts[place].side
            rows.append({**month, "name": name, **_figures(found, place, blocks), **known})
    return ResultTable(columns, rows)


def findings_table(found: Assessment) -> ResultTable:
    rows: list[Row] = []
    for finding in found.findings:
        (fact, remedy), time = told(found, finding), when(found, finding)
        marked = Marked(fact, tone="warning" if finding.ongoing else None)
        rows.append({"finding": marked, "when": time[0].upper() + time[1:], "remedy": remedy})
    return ResultTable(_FINDING_COLUMNS, rows)


@dataclass(frozen=True, eq=False)
class Curves:
    """For charts. Each figure that is known has a line against `x` for each duct, by the duct's name."""

    axis: Column
    x: FloatArray
    figures: dict[Column, dict[str, FloatArray]]


def _curves(
    found: Assessment, means: Means, axis: Column, x: FloatArray, drawn: Callable[[FloatArray], FloatArray]
) -> Curves:
    figures = {
        column: {duct.tags.side: drawn(duct.of(name)) for duct in means.ducts}
        for name, column in figure_columns(found).items()
        if any(np.isfinite(duct.of(name)).any() for duct in found.hourly.ducts)
    }
    stack, outlet = found.readings.stack, found.readings.ducts[0].outlet
    if stack and outlet and stack.tag != outlet.tag:
        figures.setdefault(figure_columns(found)["outlet"], {})[STACK] = drawn(means.stack)
    return Curves(axis, x, figures)


def tag_behind(found: Assessment, figure: str, line: str) -> str:
    """The tag to explain for one of a figure's lines. For a figure such as removal, it is the outlet."""
    readings = found.readings
    duct = next((duct for duct in readings.ducts if duct.side == line), readings.ducts[0])
    own = readings.stack if line == STACK else getattr(duct, figure, None)
    return next((each.tag.name for each in (own, duct.outlet, duct.reagent) if each), "")


def _time_axis(found: Assessment) -> Column:
    return Column("x", "Time", Kind.MOMENT) if found.readings.clock.dated else Column("x", "Row", Kind.COUNT)


def over_time(found: Assessment, most: int) -> Curves:
    """About `most` means. An empty one stands for each outage or gap."""
    means = found.trend(most)
    blocks = np.flatnonzero(means.hours + np.append(0, means.hours[:-1]))
    return _curves(found, means, _time_axis(found), means.positions[blocks], lambda values: values[blocks])


def by_day(found: Assessment) -> Curves:
    """The catalyst's activity."""
    known = {
        duct.side: each for duct, each in zip(found.readings.ducts, found.catalysts, strict=True) if each
    }
    days = np.unique([day for each in known.values() for day in each.positions])
    lines = {side: np.full(len(days), np.nan) for side in known}
    for side, each in known.items():
        lines[side][days.searchsorted(each.positions)] = each.daily
    return Curves(_time_axis(found), days, {ACTIVITY: lines} if lines else {})


def against_load(found: Assessment) -> Curves:
    """It has no points for a unit without a load."""
    means = found.hourly if len(found.hourly.slots) > _MEANS_BY_LOAD else found.trend(_MEANS_BY_LOAD)
    load, loads = found.readings.load, finite(means.load)
    width = 2 * round_size(float(np.ptp(loads)) / _LOAD_BANDS) if len(loads) else 1
    bands, counts = np.unique(np.round(loads / width), return_counts=True)
    bands = bands[counts >= _FEWEST_MEANS]

    def in_bands(values: FloatArray) -> FloatArray:
        return np.array([means.mean(values, np.round(means.load / width) == band) for band in bands])

    axis = Column("x", "Load", Kind.SETTING, load.tag.unit if load else "")
    return _curves(found, means, axis, (bands * width).round(6), in_bands)
