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
from engine.data.recipe import raw_sources
from engine.data.roles import tag_meant
from engine.emissions.conversion import is_mass_flow
from engine.plant.measures import tag_basis
from engine.plant.units import full_name
from engine.plant.tag import Location, Quantity, Tag
from engine.study.study import Study

_WORST_FIRST = (Verdict.EXCEEDED, Verdict.NOT_CHECKED, Verdict.MET)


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
    """`pollutant` is the tag that stands in place of NOx, if any."""

    units: tuple[UnitAccount, ...]
    pollutant: str | None = None

    @property
    def subject(self) -> str:
        return self.pollutant or "NOx"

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
            return f"The tonnes of {self.subject} from the {units} are not known. {self._permits()}"
        amount = f"{'at least ' if self.lack else ''}{figure(self.tonnes)} t of {self.subject}"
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
        columns = [
            Column("name", "Unit"),
            Column("tonnes", self.subject, Kind.NUMBER, "t"),
            Column("operating_hours", "Hours run", Kind.HOURS),
            Column("availability", "Availability", Kind.PERCENT),
            Column("verdict", "Limits"),
            Column("lack", "What the tonnes lack"),
        ]
        total: Row = {
            "name": "Station",
            "tonnes": at_least(self.tonnes, self.lack),
            "operating_hours": self.operating_hours,
        }
        return ResultTable(columns, [_row(unit) for unit in self.units], total)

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


def station_of(
    units: Sequence[Unit], period: tuple[float, float] | None = None, pollutant: str | None = None
) -> Station:
    """Every unit over one period, so that their tonnes can be added. None is all the data.

    `pollutant` is a tag that each unit has, in place of its NOx.
    """
    accounts = [_unit_account(unit, number, period, pollutant) for number, unit in enumerate(units, 1)]
    days = _days(accounts)
    return Station(tuple(_with_missing_days(_unshared(unit, accounts), days) for unit in accounts), pollutant)


def typed_tag(plant: PlantData, typed: object) -> Tag:
    """The tag that the user means, with or without its unit's mark."""
    return plant.recipe.tag(tag_meant(plant.dataset, plant.recipe, full_name(plant.dataset, str(typed))))


def nox_tags(plant: PlantData) -> list[Tag]:
    return [tag for tag in pollutants(plant.recipe, plant.permit) if tag.quantity is Quantity.NOX]


def is_mass(tag: Tag) -> bool:
    return tag.per_row or is_mass_flow(tag_basis(tag).unit)


def emitted_nox(plant: PlantData) -> Tag:
    """The tag whose tonnes are the unit's: the NOx mass, where that is exported, or else the stack's NOx."""
    if not (nox := nox_tags(plant)):
        raise InputError("No tag is known to be NOx. Say which is in the Data tab, or name it with --tag.")
    slot, limited = plant.recipe.description.stack.nox, {limit.tag for limit in plant.permit.limits}
    masses = [tag for tag in nox if is_mass(tag) and tag.location is not Location.BEFORE_SCR]
    for found in (masses, [slot.tag] if slot.tag else [], [tag for tag in nox if tag.name in limited], slot.candidates or nox):
        if len(found) == 1:
            return found[0]
    raise InputError(
        f"It is not plain which of {quoted(tag.title for tag in nox)} is the NOx at the stack. Say so in the "
        "Data tab, or name it with --tag."
    )


def _unit_account(
    unit: Unit, number: int, period: tuple[float, float] | None, pollutant: str | None
) -> UnitAccount:
    name, plant = unit.name or f"Unit {number}", unit.data
    if plant is None:
        return UnitAccount(name, lack="It has no data yet.")
    try:
        tag = emitted_nox(plant) if pollutant is None else typed_tag(plant, pollutant)
        plant = replace(plant, reporting=replace(plant.reporting, period=period))
        account = account_of(plant, unit.study, tag.name)
    except InputError as error:
        return UnitAccount(name, lack=str(error))
    if period and not account.clock.logged[account.clock.slots(*period)].any():
        return UnitAccount(name, lack="It has no rows in this period.")
    if pollutant is None and tag.location is Location.BEFORE_SCR and plant.recipe.description.is_treated:
        return UnitAccount(name, account, lack="Its NOx is measured only before the SCR. Export the stack's too.")
    if account.ledger.obstacle:
        return UnitAccount(name, account, lack=account.ledger.obstacle)
    return UnitAccount(name, account, account.total.all_tonnes, shortfall(account.total))


def _unshared(unit: UnitAccount, units: Sequence[UnitAccount]) -> UnitAccount:
    """The tonnes of a common stack would be counted once for each unit."""
    tags = _common_sources(unit)
    sharing = [each.name for each in units if tags and each is not unit and _common_sources(each) == tags]
    if not sharing:
        return unit
    lack = f"It shares its stack with {quoted(sharing, 3)}. Account them as one unit to get their tonnes."
    return replace(unit, tonnes=math.nan, lack=lack)


def _common_sources(unit: UnitAccount) -> list[str]:
    """The tags behind the unit's tonnes, if it has tags of its own and these are not among them."""
    if unit.account is None or math.isnan(unit.tonnes):
        return []
    stack, tag = unit.account.stack, unit.account.ledger.tag
    used = [tag] if is_mass(tag) or stack.flow_tag is None else [tag, stack.flow_tag]
    sources = sorted(raw_sources(stack.recipe, [each.name for each in used]))
    own = {column.name for column in stack.dataset.columns if column.plant_unit}
    return sources if own and own.isdisjoint(sources) else []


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
