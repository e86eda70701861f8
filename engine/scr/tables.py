"""An assessment as tables: by duct, by month, against load and over time."""

from collections.abc import Iterable

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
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

_LOAD_BANDS = 12
_MEANS_BY_LOAD = 200  # A record with fewer hours is cut finer.
_FEWEST_MEANS = 3  # In a band of load. Fewer are a passing ramp.
_FINDING_COLUMNS = (Column("finding", "Finding"), Column("when", "When"), Column("remedy", "What to do"))


def figure_columns(found: Assessment) -> dict[Figure, Column]:
    """Each figure of a duct, in the order of the gas's way."""
    readings = found.readings
    reagent = next((duct.reagent.tag.unit for duct in readings.ducts if duct.reagent), "")
    return {
        "inlet": Column("inlet", "Inlet NOx", Kind.NUMBER, readings.nox_unit),
        "reagent": Column("reagent", "Reagent", Kind.NUMBER, reagent),
        "outlet": Column("outlet", "Outlet NOx", Kind.NUMBER, readings.nox_unit),
        "removal": Column("removal", "Removal", Kind.PERCENT),
        "molar_ratio": Column("molar_ratio", "Molar ratio", Kind.NUMBER),
        "slip": Column("slip", "Slip", Kind.NUMBER, "ppm"),
    }


def known_figures(found: Assessment) -> dict[Figure, Column]:
    columns, ducts = figure_columns(found), found.hourly.ducts
    return {
        name: columns[name] for name in columns if any(np.isfinite(duct.of(name)).any() for duct in ducts)
    }


def _figures(found: Assessment, means: Means, place: int, blocks: BoolArray | slice) -> Row:
    return {name: means.mean(means.ducts[place].of(name), blocks) for name in figure_columns(found)}


def ducts_table(found: Assessment) -> ResultTable:
    """The means of the whole record."""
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
            **_figures(found, means, place, slice(None)),
            "slip_over_limit": means.mean(np.where(duct.slip > limit, 100.0, 0), np.isfinite(duct.slip)),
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
    return found.readings.percent(is_dosing(reagent.values), np.isfinite(reagent.values))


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
            trend, left = catalyst.per_month, catalyst.months_left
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
            rows.append({**month, "name": name, **_figures(found, means, place, blocks), **known})
    return ResultTable(columns, rows)


def findings_table(found: Assessment) -> ResultTable:
    rows: list[Row] = []
    for finding in found.findings:
        (fact, remedy), time = told(found, finding), when(found, finding)
        marked = Marked(fact, tone="warning" if finding.ongoing else None)
        rows.append({"finding": marked, "when": time[0].upper() + time[1:], "remedy": remedy})
    return ResultTable(_FINDING_COLUMNS, rows)


def _side_by_side(
    found: Assessment, means: Means, first: Column, groups: Iterable[tuple[Row, BoolArray | IntArray]]
) -> ResultTable:
    """For charts: a column for each duct's figure, under the key 'figure place', and the stack's NOx."""
    series = {
        Column(
            f"{name} {place}", f"{column.heading} {duct.tags.side}".strip(), column.kind, column.unit
        ): duct.of(name)
        for name, column in known_figures(found).items()
        for place, duct in enumerate(means.ducts)
    }
    stack, outlet = found.readings.stack, found.readings.ducts[0].outlet
    if stack and outlet and stack.tag != outlet.tag:
        series[Column("outlet stack", "Stack NOx", Kind.NUMBER, found.readings.nox_unit)] = means.stack
    rows = [
        {**row, **{column.key: means.mean(values, blocks) for column, values in series.items()}}
        for row, blocks in groups
    ]
    return ResultTable((first, *series), rows)


def _time_column(found: Assessment, positions: FloatArray) -> tuple[Column, list[Row]]:
    if found.readings.clock.dated:
        return Column("x", "Time", Kind.MOMENT), [{"x": datetime_of(each)} for each in positions.tolist()]
    return Column("x", "Row", Kind.COUNT), [{"x": each + 1} for each in positions.tolist()]


def time_table(found: Assessment, most: int) -> ResultTable:
    """About `most` rows. One empty row stands for each outage or gap."""
    means = found.trend(most)
    blocks = np.flatnonzero(means.hours + np.append(0, means.hours[:-1]))
    first, rows = _time_column(found, means.positions[blocks])
    return _side_by_side(found, means, first, zip(rows, blocks[:, None], strict=True))


def activity_table(found: Assessment) -> ResultTable:
    """By day, in percent of that of the first days."""
    known = {place: each for place, each in enumerate(found.catalysts) if each}
    days = np.unique([day for each in known.values() for day in each.positions])
    first, rows = _time_column(found, days)
    series = {
        Column(
            f"activity {place}", f"Activity {found.readings.ducts[place].side}".strip(), Kind.PERCENT
        ): dict(zip(each.positions, each.daily.tolist(), strict=True))
        for place, each in known.items()
    }
    rows = [
        {**row, **{c.key: daily.get(day) for c, daily in series.items()}}
        for row, day in zip(rows, days, strict=True)
    ]
    return ResultTable((first, *series), rows)


def load_table(found: Assessment) -> ResultTable:
    """It has no rows for a unit without a load."""
    means = found.hourly if len(found.hourly.slots) > _MEANS_BY_LOAD else found.trend(_MEANS_BY_LOAD)
    load, loads = found.readings.load, finite(means.load)
    width = 2 * round_size(float(np.ptp(loads)) / _LOAD_BANDS) if len(loads) else 1
    bands, counts = np.unique(np.round(loads / width), return_counts=True)
    groups = (
        ({"x": round(band * width, 6)}, np.round(means.load / width) == band)
        for band in bands[counts >= _FEWEST_MEANS].tolist()
    )
    return _side_by_side(
        found, means, Column("x", "Load", Kind.SETTING, load.tag.unit if load else ""), groups
    )
