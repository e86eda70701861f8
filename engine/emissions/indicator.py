"""A year's emission per unit of output, as the value of an audit's indicator."""

import numpy as np

from engine.audit.audit import Audit, Entry, PlantYear
from engine.audit.index import Indicator, Kind
from engine.audit.plants.edits import with_imported
from engine.core.errors import InputError
from engine.core.series import significant
from engine.core.unit_sizes import scale
from engine.emissions.account import Account
from engine.emissions.periods import calendar_periods, period_text
from engine.plant.clock import Interval
from engine.plant.proposal.quantities import quantity_named


def _scale(indicator: Indicator) -> float | None:
    return scale("g/MWh", indicator.unit or "g/kWh") if indicator.kind is Kind.LOWER else None


def fitting_indicators(audit: Audit, account: Account) -> list[Indicator]:
    """Those in a mass per output, the ones that name the pollutant first."""
    fitting = [indicator for indicator in audit.index.indicators if _scale(indicator)]
    return sorted(fitting, key=lambda each: quantity_named(each.name) is not account.ledger.tag.quantity)


def years_of(account: Account) -> dict[int, slice]:
    """The calendar years that have a figure per MWh, with their slots."""
    years = calendar_periods(account.clock, Interval.YEAR) if account.clock.dated else []
    known = (year for year in years if np.isfinite(account.ledger.total(year.slots).g_per_mwh))
    return {int(year.name): year.slots for year in known}


def yearly_entry(account: Account, year: int, indicator: Indicator) -> Entry:
    """In the indicator's own unit. The source says how much of the year it rests on."""
    if (slots := years_of(account).get(year)) is None:
        raise InputError(
            f"There is no g/kWh for {year}. It needs dated rows, a flue-gas flow and a load in MW."
        )
    if (size := _scale(indicator)) is None:
        raise InputError(
            f"'{indicator.name}' is in {indicator.unit}, not in g/kWh. Choose another indicator."
        )
    total, stack = account.ledger.total(slots), account.stack
    tags = ", ".join(f"'{tag.title}'" for tag in (account.ledger.tag, stack.flow_tag, stack.load_tag) if tag)
    source = (
        f"{'Simulated data' if stack.dataset.simulated else 'Measured'}: {tags}, "
        f"{period_text(account.clock, slots)}, {total.hours:,.0f} operating hours, "
        f"{total.availability:.1f}% availability"
    )
    return Entry(significant(total.g_per_mwh * size, 4), source=source)


def with_yearly_entry(audit: Audit, account: Account, plant: str, year: int, indicator: Indicator) -> Audit:
    """The plant's row for that year is added if the audit lacks it."""
    entries = {indicator.key: yearly_entry(account, year, indicator)}
    return with_imported(audit, [PlantYear(plant, year, entries, simulated=account.stack.dataset.simulated)])
