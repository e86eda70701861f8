"""The station's NOx: each unit's account, and their total, which names whatever it lacks."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from engine.core.constants import DAY_S
from engine.core.errors import InputError
from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.core.text import counted, figure, listed, quoted
from engine.data.plant import PlantData
from engine.emissions.account import Account, account_of
from engine.emissions.compliance import Compliance, Verdict
from engine.emissions.stack import pollutants
from engine.emissions.tables import TONES, at_least, shortfall
from engine.plant.clock import moment_text
from engine.plant.tag import Place, Quantity, Tag
from engine.study.study import Study

_WORST_FIRST = (Verdict.EXCEEDED, Verdict.NOT_CHECKED, Verdict.MET)
_COLUMNS = (
    Column("name", "Unit"),
    Column("tonnes", "NOx", Kind.NUMBER, "t"),
    Column("operating_hours", "Hours run", Kind.HOURS),
    Column("availability", "Availability", Kind.PERCENT),
    Column("verdict", "Limits"),
    Column("lack", "What the tonnes lack"),
)


class Unit(Protocol):
    """What is read of a project's unit."""

    @property
    def name(self) -> str: ...
    @property
    def data(self) -> PlantData | None: ...
    @property
    def study(self) -> Study: ...


@dataclass(frozen=True, eq=False)
class UnitAccount:
    """`lack` says why the tonnes are unknown or only a part, and why there is no `account`, if so."""

    name: str
    account: Account | None = None
    tonnes: float = math.nan
    lack: str = ""

    @property
    def limits(self) -> tuple[Compliance, ...]:
        return self.account.limits if self.account else ()

    @cached_property
    def days(self) -> set[float]:
        """The starts of the calendar days that have rows."""
        if self.account is None or not (clock := self.account.clock).dated:
            return set()
        slots = self.account.slots
        return set((np.unique(clock.wall[slots][clock.logged[slots]] // DAY_S) * DAY_S).tolist())


@dataclass(frozen=True, eq=False)
class Station:
    units: tuple[UnitAccount, ...]

    @property
    def tonnes(self) -> float:
        """Of the units whose tonnes are known. It is a lower bound wherever there is a `lack`."""
        return _known_sum(unit.tonnes for unit in self.units)

    @property
    def operating_hours(self) -> float:
        return _known_sum(unit.account.total.hours for unit in self.units if unit.account)

    @property
    def lack(self) -> str:
        """What the station's tonnes leave out, if anything."""
        unknown = [unit.name for unit in self.units if math.isnan(unit.tonnes)]
        partial = [unit.name for unit in self.units if unit.lack and not math.isnan(unit.tonnes)]
        parts = (
            f"{share} of {quoted(names, 3)}"
            for share, names in (("all", unknown), ("part", partial))
            if names
        )
        return f"The total lacks {told}." if (told := ", and ".join(parts)) else ""

    @property
    def period(self) -> str:
        days = _days(self.units)
        return " to ".join(moment_text(end(days), dated=True)[:10] for end in (min, max)) if days else ""

    @property
    def sentence(self) -> str:
        """The tonnes, and the permits."""
        units = counted(len(self.units), "unit")
        if math.isnan(self.tonnes):
            return f"The NOx tonnes of the {units} are not known. {self._permits()}"
        amount = f"{'at least ' if self.lack else ''}{figure(self.tonnes)} t of NOx"
        return " ".join(filter(None, [f"The {units} emitted {amount}.", self.lack, self._permits()]))

    @property
    def headline(self) -> str:
        """The sentence, after the period where the rows have dates."""
        return ": ".join(filter(None, [self.period, self.sentence]))

    def _permits(self) -> str:
        def named(verdict: Verdict | None) -> list[str]:
            return [unit.name for unit in self.units if _worst(unit.limits) is verdict]

        if len(named(Verdict.MET)) == len(self.units):
            return "Every unit kept its limits."
        if len(named(None)) == len(self.units):
            return "No limit is checked."
        findings = {
            "Over a limit": named(Verdict.EXCEEDED),
            "Not checked": named(Verdict.NOT_CHECKED) + named(None),
        }
        return " ".join(f"{finding}: {quoted(names, 3)}." for finding, names in findings.items() if names)

    @property
    def table(self) -> ResultTable:
        total: Row = {
            "name": "Station",
            "tonnes": at_least(self.tonnes, self.lack),
            "operating_hours": self.operating_hours,
        }
        return ResultTable(_COLUMNS, [_row(unit) for unit in self.units], total)

    @property
    def warnings(self) -> list[str]:
        """Each once, after the names of the units that it is about."""
        names: dict[str, list[str]] = {}
        for unit in self.units:
            for warning in unit.account.warnings if unit.account else ():
                names.setdefault(warning, []).append(unit.name)
        return [
            f"{'Every unit' if len(about) == len(self.units) else listed(about)}: {warning}"
            for warning, about in names.items()
        ]


def station_of(units: Sequence[Unit], period: tuple[float, float] | None = None) -> Station:
    """Every unit over one period, so that their tonnes can be added. None is all the data."""
    accounts = [_unit_account(unit, number, period) for number, unit in enumerate(units, 1)]
    days = _days(accounts)
    return Station(tuple(_with_missing_days(unit, days) for unit in accounts))


def nox_tags(plant: PlantData) -> list[Tag]:
    """The unit's NOx, what leaves the stack first."""
    return [tag for tag in pollutants(plant.recipe, plant.permit) if tag.quantity is Quantity.NOX]


def nox_account(plant: PlantData, study: Study | None = None) -> Account:
    """Of the first NOx tag at the stack that gives tonnes, or else of the first."""
    if not (tags := nox_tags(plant)):
        raise InputError("No tag is known to be NOx. Say which is, in the Data tab or with --tags.")
    emitted = [tag for tag in tags if tag.place is not Place.SCR_INLET] or tags
    accounts = []
    for tag in emitted:
        accounts.append(account_of(plant, study, tag.name))
        if not accounts[-1].ledger.obstacle:
            return accounts[-1]
    return accounts[0]


def _unit_account(unit: Unit, number: int, period: tuple[float, float] | None) -> UnitAccount:
    name, plant = unit.name or f"Unit {number}", unit.data
    if plant is None:
        return UnitAccount(name, lack="It has no data yet.")
    try:
        account = nox_account(replace(plant, reporting=replace(plant.reporting, period=period)), unit.study)
    except InputError as error:
        return UnitAccount(name, lack=str(error))
    ledger, total = account.ledger, account.total
    if period and not account.clock.logged[account.clock.slots(*period)].any():
        return UnitAccount(name, lack="It has no rows in this period.")
    if ledger.tag.place is Place.SCR_INLET:
        return UnitAccount(
            name, account, lack="Its NOx is measured only before the SCR. Export the stack's too."
        )
    if ledger.obstacle:
        return UnitAccount(name, account, lack=ledger.obstacle)
    return UnitAccount(name, account, total.all_tonnes, shortfall(total))


def _with_missing_days(unit: UnitAccount, days: set[float]) -> UnitAccount:
    """A unit whose export is shorter than the others' may have run all the same."""
    if not unit.days or unit.days == days:
        return unit
    missing = f"It has no rows on {len(days - unit.days):,} of the station's {len(days):,} days."
    return replace(unit, lack=f"{unit.lack} {missing}".strip())


def _days(units: Iterable[UnitAccount]) -> set[float]:
    return set().union(*(unit.days for unit in units))


def _known_sum(values: Iterable[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return math.fsum(known) if known else math.nan


def _worst(limits: Sequence[Compliance]) -> Verdict | None:
    return min((found.verdict for found in limits), key=_WORST_FIRST.index, default=None)


def _row(unit: UnitAccount) -> Row:
    row: Row = {"name": unit.name, "tonnes": at_least(unit.tonnes, unit.lack), "lack": unit.lack or None}
    if unit.account is None:
        return row
    total, worst = unit.account.total, _worst(unit.limits)
    told = ", ".join(_counted_verdicts(unit.limits))
    verdict = Marked(worst.value, told, TONES[worst], unit.account.verdict) if worst else None
    return {**row, "operating_hours": total.hours, "availability": total.availability, "verdict": verdict}


def _counted_verdicts(limits: Sequence[Compliance]) -> Iterator[str]:
    for verdict in _WORST_FIRST:
        if count := sum(found.verdict is verdict for found in limits):
            yield f"{count} {verdict.label.lower()}"
