"""What the log says of each exceedance, and the causes ranked by tonnes and by hours.

Entries meet exceedances only by their time, so one that grows, splits or merges keeps its note.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.data.log import Log, LogEntry, distinct
from engine.emissions.account import Account
from engine.emissions.compliance import Compliance
from engine.emissions.exceedances import Exceedance
from engine.emissions.periods import calendar_periods
from engine.emissions.totals import NEARLY_ALL, at_least
from engine.importing.dataset import name_key
from engine.plant.clock import Interval

_NO_CAUSE = Marked(None, "No cause yet", "warning")
_COLUMNS = (
    Column("tag", "Pollutant"),
    Column("cause", "Cause"),
    Column("tonnes", "Above the limit", Kind.NUMBER, "t"),
    Column("hours", "Hours", Kind.HOURS, note="An hour counts once, however many limits it broke."),
    Column("rank_by_tonnes", "Rank by tonnes", Kind.COUNT),
    Column("rank_by_hours", "Rank by hours", Kind.COUNT),
)

_Share = tuple[IntArray, FloatArray]
"""Slots, and a cause's part in each."""


def entry_for(log: Log, found: Compliance, exceedance: Exceedance) -> LogEntry:
    """The entry to edit from an exceedance's row. One on a much longer period is left as it is."""
    span = exceedance.start, exceedance.end, found.limit.tag
    own = [entry for entry in log.touching(*span) if _is_own(entry, exceedance)]
    return max(own, key=lambda entry: entry.end - entry.start, default=None) or log.draft(*span)


def written_on(log: Log, tag: str, exceedance: Exceedance, part: str) -> str:
    """Its "cause", "action" or "note", from all the entries that give one."""
    texts = distinct(getattr(entry, part) for entry in _giving(log, tag, exceedance, part))
    return " ".join("; ".join(texts).split())


def _giving(log: Log, tag: str, exceedance: Exceedance, part: str) -> list[LogEntry]:
    """Its own entries go before those on longer periods. A mere name, even with a note, explains nothing."""
    touching = log.touching(exceedance.start, exceedance.end, tag)
    giving = [entry for entry in touching if getattr(entry, part)]
    own = [entry for entry in giving if _is_own(entry, exceedance)]
    return own or [entry for entry in giving if entry.cause or entry.action or not entry.name]


def _is_own(entry: LogEntry, exceedance: Exceedance) -> bool:
    """Whether at least half of it lies in the exceedance."""
    shared = min(entry.end, exceedance.end) - max(entry.start, exceedance.start)
    return 2 * max(shared, 1) >= entry.end - entry.start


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
            hours[cause], tonnes[cause] = total, float(share @ excess.tonnes[slots])
            if known < NEARLY_ALL * total:
                lacking.add(cause)
                tonnes[cause] = tonnes[cause] or math.nan

    def rank(cause: str, amounts: dict[str, float]) -> int | None:
        greater = (other for other, amount in amounts.items() if other and amount > amounts[cause] + 1e-9)
        return 1 + len(list(greater)) if cause and not math.isnan(amounts[cause]) else None

    for cause in sorted(hours, key=lambda each: (not each, rank(each, tonnes) or math.inf, -hours[each])):
        yield {
            "cause": cause or _NO_CAUSE,
            "tonnes": at_least(tonnes[cause], "The mass is not known throughout." * (cause in lacking)),
            "hours": hours[cause],
            "rank_by_tonnes": rank(cause, tonnes),
            "rank_by_hours": rank(cause, hours),
        }
