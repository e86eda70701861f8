"""The station's NOx: each unit's account, and their total, which names whatever it lacks."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from engine.core.errors import InputError
from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.core.text import counted, figure, listed, quoted
from engine.data.log import Log
from engine.data.plant import PlantData
from engine.emissions.cap_use import CapUse, with_caps
from engine.emissions.caps import station_caps
from engine.emissions.compliance import Compliance
from engine.emissions.periods import date_text
from engine.emissions.tables import judged_row, limits_table
from engine.emissions.totals import at_least
from engine.emissions.unit_account import UnitAccount, unit_account
from engine.emissions.verdict import Verdict, tally, worst
from engine.study.study import Study

_NAME = Column("name", "Unit")
_NO_DATA = "It has no data yet."
_MOST_NAMED = 3  # In a sentence. The table names them all.


class Unit(Protocol):
    """What is read of a project's unit."""

    @property
    def name(self) -> str: ...
    @property
    def data(self) -> PlantData | None: ...
    @property
    def study(self) -> Study: ...
    @property
    def log(self) -> Log: ...


@dataclass(frozen=True, eq=False)
class Station:
    """`pollutant` is the tag that stands in place of NOx, if any. `shared` are the station's caps."""

    units: tuple[UnitAccount, ...]
    pollutant: str | None = None
    shared: tuple[CapUse, ...] = ()

    @property
    def caps(self) -> list[CapUse]:
        """The station's, and then each unit's own."""
        return [*self.shared, *(use for unit in self.units for use in unit.caps)]

    @property
    def subject(self) -> str:
        return self.pollutant or "NOx"

    @property
    def simulated(self) -> bool:
        return any(unit.judged and unit.judged.stack.dataset.simulated for unit in self.units)

    @property
    def tonnes(self) -> float:
        """Of the units whose tonnes are known. It is a lower bound wherever there is a `lack`."""
        return _known_sum(unit.tonnes for unit in self.units)

    @property
    def operating_hours(self) -> float:
        return _known_sum(unit.account.total.hours for unit in self.units if unit.account)

    @property
    def g_per_mwh(self) -> float:
        """The units' figures, weighted by their output. It is not known unless that of each which ran is."""
        ran = [unit for unit in self.units if not unit.account or unit.account.total.hours]
        outputs = [unit.account.total.megawatt_hours if unit.account else math.nan for unit in ran]
        grams = sum(unit.g_per_mwh * output for unit, output in zip(ran, outputs, strict=True))
        return grams / sum(outputs) if sum(outputs) > 0 else math.nan

    @property
    def lack(self) -> str:
        """What the station's tonnes leave out, if anything."""
        unknown = [unit.name for unit in self.units if math.isnan(unit.tonnes)]
        partial = [unit.name for unit in self.units if unit.lack and not math.isnan(unit.tonnes)]
        shares = {"all": unknown, "part": partial}
        parts = (f"{share} of {_named(names)}" for share, names in shares.items() if names)
        return f"The total lacks {told}." if (told := ", and ".join(parts)) else ""

    @property
    def period(self) -> str:
        days = _days(self.units)
        return f"{date_text(min(days))} to {date_text(max(days))}" if days else ""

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
        named: dict[Verdict | None, list[str]] = defaultdict(list)
        for unit in self.units:
            named[worst(found.verdict for found in unit.limits)].append(unit.name)
        in_part = [unit.name for unit in self.units if unit.gap and unit.name in named[Verdict.MET]]
        if len(named[Verdict.MET]) == len(self.units) and not in_part:
            return with_caps("Every unit kept its limits.", self.caps, kept=True)
        if len(named[None]) == len(self.units):
            return with_caps("", self.caps) or "No limit is checked."
        findings = {
            "Over a limit": named[Verdict.EXCEEDED],
            "Not checked": named[Verdict.NOT_CHECKED],
            "Still running": named[Verdict.RUNNING],
            "Not checked on every day": in_part,
            "Without a verdict": named[None],
        }
        told = " ".join(f"{finding}: {_named(names)}." for finding, names in findings.items() if names)
        return with_caps(told, self.caps)

    @property
    def table(self) -> ResultTable:
        columns = [
            _NAME,
            Column("verdict", "Permit"),
            Column("tonnes", self.subject, Kind.NUMBER, "t"),
            Column("g_per_mwh", "g/MWh", Kind.NUMBER),
            Column("operating_hours", "Hours run", Kind.HOURS),
            Column("availability", "Availability", Kind.PERCENT),
            Column("tag", "From the tag"),
            Column("lack", "What the tonnes lack"),
        ]
        total: Row = {
            "name": "Station",
            "tonnes": at_least(self.tonnes, self.lack),
            "g_per_mwh": self.g_per_mwh,
            "operating_hours": self.operating_hours,
            "verdict": _verdicts([found for unit in self.units for found in unit.limits], self.caps),
        }
        return ResultTable(columns, [_row(unit) for unit in self.units], total)

    @property
    def limits_table(self) -> ResultTable:
        """Every unit's limits, each after the unit's name."""
        rows = [{"name": unit.name, **judged_row(found)} for unit in self.units for found in unit.limits]
        return ResultTable([_NAME, *limits_table(()).without("finding").columns], rows)

    @property
    def warnings(self) -> list[str]:
        """Each once, after the names of the units that it is about. Those on missing tonnes come first."""
        about = self.whose(lambda unit: unit.warnings)
        lacks = [text for unit in self.units for text in (unit.obstacle, unit.gap) if text]
        return [f"{about[text]}: {text}" for text in dict.fromkeys([*lacks, *about])]

    def whose(self, texts: Callable[[UnitAccount], Iterable[str]]) -> dict[str, str]:
        """Each of the units' texts once, with the names of those that have it."""
        names: dict[str, list[str]] = defaultdict(list)
        for unit in self.units:
            for text in texts(unit):
                names[text].append(unit.name)
        return {
            text: "Every unit" if len(own) == len(self.units) else listed(own, len(own))
            for text, own in names.items()
        }


def station_of(
    units: Sequence[Unit],
    period: tuple[float, float] | None = None,
    pollutant: str | None = None,
    unreported: Sequence[Unit] = (),
) -> Station:
    """Every unit over one period, so that their tonnes can be added. None is all the data.

    `pollutant` is a tag that each unit has, in place of its NOx. The `unreported` units count only towards
    the station's caps.
    """
    shared = shared_caps([*units, *unreported], period)
    accounts = [_unit_account(unit, period, pollutant, shared) for unit in units]
    days = _days(accounts)
    accounts = [_with_missing_days(_unshared(unit, accounts), days) for unit in accounts]
    return Station(tuple(accounts), pollutant, shared)


def shared_caps(units: Sequence[Unit], period: tuple[float, float] | None) -> tuple[CapUse, ...]:
    """The station's caps, for `account_of`."""
    return station_caps({unit.name: unit.data or InputError(_NO_DATA) for unit in units}, period)


def _unit_account(
    unit: Unit, period: tuple[float, float] | None, pollutant: str | None, shared: Sequence[CapUse]
) -> UnitAccount:
    if (plant := unit.data) is None:
        return UnitAccount(unit.name, obstacle=_NO_DATA)
    plant = replace(plant, reporting=replace(plant.reporting, period=period))
    return replace(unit_account(unit.name, plant, unit.study, pollutant, shared), log=unit.log)


def _unshared(unit: UnitAccount, units: Sequence[UnitAccount]) -> UnitAccount:
    """The tonnes of a common stack would be counted once for each unit."""
    tags = _common_sources(unit)
    sharing = [each.name for each in units if tags and each is not unit and _common_sources(each) == tags]
    if not sharing:
        return unit
    shared = f"It shares its stack with {_named(sharing)}. Account them as one unit to get their tonnes."
    return replace(unit, obstacle=shared)


def _common_sources(unit: UnitAccount) -> tuple[str, ...]:
    return () if unit.account is None or math.isnan(unit.tonnes) else unit.account.ledger.common_sources


def _with_missing_days(unit: UnitAccount, days: set[float]) -> UnitAccount:
    """A unit whose export is shorter than the others' may have run all the same."""
    if not unit.days or unit.days == days:
        return unit
    missing = f"It has no rows on {len(days - unit.days):,} of the station's {len(days):,} days."
    return replace(unit, gap=missing)


def _named(names: Sequence[str]) -> str:
    if not any(names):
        return "the unit"
    return quoted(names) if len(names) <= _MOST_NAMED else counted(len(names), "unit")


def _days(units: Iterable[UnitAccount]) -> set[float]:
    return set().union(*(unit.days for unit in units))


def _known_sum(values: Iterable[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return math.fsum(known) if known else math.nan


def _row(unit: UnitAccount) -> Row:
    row: Row = {
        "name": unit.name,
        "tonnes": at_least(unit.tonnes, unit.lack),
        "g_per_mwh": unit.g_per_mwh,
        "verdict": _verdicts(unit.limits, unit.caps),
        "lack": unit.lack or None,
    }
    if unit.account is None:
        return row
    total, tag = unit.account.total, unit.account.ledger.tag
    source = Marked(tag.name, tag.title)
    return {**row, "operating_hours": total.hours, "availability": total.availability, "tag": source}


def _verdicts(limits: Sequence[Compliance], caps: Sequence[CapUse]) -> Marked | None:
    """'2 of 5 exceeded', for the worst of them. The note has the number of each."""
    found = [*(each.verdict for each in limits), *(use.verdict for use in caps)]
    if (first := worst(found)) is None:
        return None
    counts = listed(f"{count} {each.label.lower()}" for each, count in tally(found).items())
    is_mixed = len(set(found)) > 1
    told = f"{found.count(first)} of {len(found)} {first.label.lower()}" if is_mixed else counts
    return Marked(first.value, told, first.tone, with_caps(f"{counts}." if is_mixed else "", caps))
