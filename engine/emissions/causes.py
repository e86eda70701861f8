"""What the log says of each exceedance, and the causes ranked by tonnes and by hours.

Entries meet exceedances only by their time, so one that grows, splits or merges keeps its note.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.core.text import counted, quoted
from engine.data.log import Log, LogEntry, distinct
from engine.emissions.account import Account
from engine.emissions.exceedances import Exceedance
from engine.emissions.periods import calendar_periods
from engine.emissions.totals import NEARLY_ALL, at_least
from engine.importing.dataset import name_key
from engine.plant.clock import Interval

_NO_CAUSE = Marked(None, "No cause yet", "warning")
_NO_MASS = Marked(None, "Not known", "warning", "Tonnes need the flow of the flue gas.")
_MOST_NAMED = 3
_COLUMNS = (
    Column("tag", "Pollutant"),
    Column("cause", "Cause"),
    Column("tonnes", "Above the limit", Kind.NUMBER, "t"),
    Column("hours", "Hours above", Kind.HOURS, note="An hour counts once, however many limits it broke."),
    Column("rank_by_tonnes", "Rank by tonnes", Kind.COUNT),
    Column("rank_by_hours", "Rank by hours", Kind.COUNT),
)

_Share = tuple[IntArray, FloatArray]
"""Slots, and a cause's part in each."""


def entry_for(account: Account, log: Log, row: int) -> LogEntry:
    """The entry to edit from a row of `account.listed`. One on any other period is left as it is."""
    found, exceedance, _ = account.listed[row]
    span = exceedance.start, exceedance.end, found.limit.tag
    episodes = [each for other, each, _ in account.listed if other.limit.tag == found.limit.tag]
    own = [
        entry
        for entry in log.touching(*span)
        if _is_inside(entry, exceedance)
        and _likeness(entry, exceedance) >= max(_likeness(entry, each) for each in episodes)
    ]
    # An exceedance that has grown or shrunk a little still edits its entry.
    return own[0] if len(own) == 1 and _fills(own[0], exceedance) else log.draft(*span)


def written_on(log: Log, tag: str, exceedance: Exceedance, part: str) -> str:
    """Its "cause", "action" or "note", from all the entries that give one."""
    texts = distinct(getattr(entry, part) for entry in _giving(log, tag, exceedance, part))
    return " ".join("; ".join(texts).split())


def _giving(log: Log, tag: str, exceedance: Exceedance, part: str) -> list[LogEntry]:
    """The entries on just its period, or else those inside it, or else longer ones that fill it.

    A mere name, even with a note, explains nothing.
    """
    giving = [each for each in log.touching(exceedance.start, exceedance.end, tag) if getattr(each, part)]
    return (
        [each for each in giving if _likeness(each, exceedance) == 1]
        or [each for each in giving if _is_inside(each, exceedance)]
        or [
            each
            for each in giving
            if _fills(each, exceedance) and (each.cause or each.action or not each.name)
        ]
    )


def _overlap(entry: LogEntry, exceedance: Exceedance) -> float:
    """An exceedance at a single moment lasts a second or a row."""
    return min(entry.end, max(exceedance.end, exceedance.start + 1)) - max(entry.start, exceedance.start)


def _is_inside(entry: LogEntry, exceedance: Exceedance) -> bool:
    """Whether at least half of the entry lies in the exceedance."""
    return 2 * _overlap(entry, exceedance) >= entry.end - entry.start


def _fills(entry: LogEntry, exceedance: Exceedance) -> bool:
    """Whether at least half of the exceedance lies in the entry."""
    return 2 * _overlap(entry, exceedance) >= exceedance.end - exceedance.start


def _likeness(entry: LogEntry, exceedance: Exceedance) -> float:
    """Their overlap, as a share of the longer. It is 1 for the same period."""
    return _overlap(entry, exceedance) / max(entry.end - entry.start, exceedance.end - exceedance.start)


def causes_sentence(account: Account, log: Log) -> str:
    """What the log says of the exceedances, for the report's first page."""
    periods = Counter[str]()
    for found in account.limits:
        for episode in found.episodes:
            for cause in [each.cause for each in _giving(log, found.limit.tag, episode, "cause")] or [""]:
                periods[cause] += episode.periods
    total, lacking = sum(len(found.exceedances) for found in account.limits), periods.pop("", 0)
    if not periods:
        return f"{counted(total, 'exceedance')} to account for."
    causes = quoted([cause for cause, _ in periods.most_common()], _MOST_NAMED)
    if not lacking:
        return f"{counted(total, 'exceedance')}, put down to {causes}."
    return (
        f"{counted(total, 'exceedance')}: {total - lacking:,} put down to {causes}, "
        f"and {lacking:,} to account for."
    )


def causes_table(account: Account, log: Log, *, by_month: bool = False) -> ResultTable:
    """Of the account's period, or of each of its months. It has no rows until some exceedance has a cause."""
    tags = dict.fromkeys(found.limit.tag for found in account.limits if found.exceedances and log.causes)
    shares = {tag: _shares(account, log, tag) for tag in tags}
    shares = shares if any(cause for each in shares.values() for cause in each) else {}
    whole, periods = account.slots, {account.period: account.slots}
    if by_month:
        months = (each for each in calendar_periods(account.clock, Interval.MONTH) if each.touches(whole))
        periods = {
            each.name: slice(max(each.slots.start, whole.start), min(each.slots.stop, whole.stop))
            for each in months
        }
    rows = [
        {"month": name, "tag": Marked(tag, log.plant.recipe.title(tag)), **row}
        for name, slots in periods.items()
        for tag, own in shares.items()
        for row in _ranked(account, tag, own, slots)
    ]
    return ResultTable([Column("month", "Month"), *_COLUMNS] if by_month else _COLUMNS, rows)


def _shares(account: Account, log: Log, tag: str) -> dict[str, _Share]:
    """By cause, with "" for none. A slot goes to its shortest exceedance, and there to the nearest entry."""
    spelt, positions = {name_key(cause): cause for cause in log.causes}, account.clock.positions
    episodes = [each for found in account.limits if found.limit.tag == tag for each in found.episodes]
    taken, parts = np.zeros(len(positions), dtype=bool), defaultdict[str, list[_Share]](list)
    for episode in sorted(episodes, key=lambda each: each.slots.stop - each.slots.start):
        slots = episode.slots.start + np.flatnonzero(~taken[episode.slots])
        taken[slots], at = True, positions[slots] + 0.5  # Within the slot, so that no border is a tie.
        if not (entries := _giving(log, tag, episode, "cause")):
            parts[""].append((slots, np.ones(len(slots))))
            continue
        away = np.array([np.maximum(entry.start - at, at - entry.end).clip(0) for entry in entries])
        nearest = away == away.min(axis=0)
        for entry, share in zip(entries, nearest / nearest.sum(axis=0), strict=True):
            parts[spelt[name_key(entry.cause)]].append((slots, share))
    return {
        cause: (np.hstack([slots for slots, _ in own]), np.hstack([share for _, share in own]))
        for cause, own in parts.items()
    }


def _ranked(account: Account, tag: str, shares: dict[str, _Share], period: slice) -> Iterator[Row]:
    excess, hours, tonnes, lacking = account.excesses[tag], {}, {}, set()
    for cause, (slots, share) in shares.items():
        share = share * ((period.start <= slots) & (slots < period.stop))
        if total := float(share @ excess.hours[slots]):
            known = float(share @ (excess.hours[slots] * ~excess.massless[slots]))
            hours[cause] = float(share @ (excess.hours[slots] * excess.high[slots]))
            tonnes[cause] = float(share @ excess.tonnes[slots])
            if known < NEARLY_ALL * total:
                lacking.add(cause)
                tonnes[cause] = tonnes[cause] or math.nan

    def rank(cause: str, amounts: dict[str, float]) -> int | None:
        greater = (other for other, amount in amounts.items() if other and amount > amounts[cause] + 1e-9)
        return 1 + len(list(greater)) if cause and not math.isnan(amounts[cause]) else None

    for cause in sorted(hours, key=lambda each: (not each, rank(each, tonnes) or math.inf, -hours[each])):
        mass = at_least(tonnes[cause], "The mass is not known throughout." * (cause in lacking))
        yield {
            "cause": cause or _NO_CAUSE,
            "tonnes": _NO_MASS if math.isnan(tonnes[cause]) else mass,
            "hours": hours[cause],
            "rank_by_tonnes": rank(cause, tonnes),
            "rank_by_hours": rank(cause, hours),
        }
