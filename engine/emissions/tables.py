"""An account's tables: the limits and their grounds, the exceedances, the totals, and where the time went."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.core.text import counted, listed, quoted
from engine.data.log import WRITTEN, Log
from engine.data.permit import Calibration, EmissionLimit, Permit
from engine.emissions.account import Account
from engine.emissions.cap_use import CapUse
from engine.emissions.causes import written_on
from engine.emissions.compliance import Compliance
from engine.emissions.conversion import is_mass
from engine.emissions.emission import Peak
from engine.emissions.exceedances import Exceedance
from engine.emissions.ledger import Ledger
from engine.emissions.periods import date_text
from engine.emissions.permit_table import CAP, STATION_CAP
from engine.emissions.rules import BASIS, EXCLUSIONS, VALIDITY, Rule, RuleKind
from engine.emissions.totals import Change, Total, at_least
from engine.emissions.verdict import Verdict
from engine.plant.clock import Interval, hours_text, moment_cell
from engine.plant.tag import Tag

_RULES = (*EXCLUSIONS, *VALIDITY, *BASIS)
_FROM, _TO = Column("start", "From", Kind.MOMENT), Column("end", "To", Kind.MOMENT)
_TAG = Column("tag", "Pollutant")
_LIMIT = Column("value", "Limit", Kind.SETTING)
_PERIOD = Column("period", "Averaged over")
_UNIT = Column("unit", "Limit's unit")
_VERDICT, _FINDING = Column("verdict", "Verdict"), Column("finding", "Finding")


def limits_table(limits: Iterable[Compliance]) -> ResultTable:
    columns = [
        *(_TAG, _LIMIT, _PERIOD, _UNIT, _VERDICT),
        Column("highest", "Highest", Kind.NUMBER),
        Column("margin", "Margin", Kind.CHANGE),
        Column("exceedance_count", "Exceedances", Kind.COUNT),
        _FINDING,
    ]
    return ResultTable(columns, [judged_row(found) for found in limits])


def limit_row(limit: EmissionLimit, title: str) -> Row:
    """A limit as it was typed, before it is judged."""
    share = f", {limit.share_percent:g}% of them" if limit.share_percent < 100 else ""
    less = ", validated" if limit.confidence_percent else ""
    return {
        "tag": Marked(limit.tag, title),
        "value": limit.value,
        "period": Marked(limit.averaging.text, f"{limit.label.capitalize()}{share}{less}"),
        "unit": limit.unit,
    }


def judged_row(found: Compliance) -> Row:
    """A limit that is not checked shows no margin and no count, which would read as if it had been."""
    shown = "" if found.verdict.of_limit is Verdict.NOT_CHECKED else None
    return {
        **limit_row(found.limit, found.title),
        "unit": Marked(found.unit, tone=None if found.limit.unit else "muted"),
        "verdict": Marked(found.verdict.of_limit.value, found.verdict.label, found.verdict.tone),
        "highest": found.highest,
        "margin": Marked(found.margin, shown),
        "exceedance_count": Marked(len(found.exceedances), shown),
        "finding": found.finding,
    }


def cap_row(use: CapUse) -> Row:
    """A cap's verdict, for the table of limits."""
    extent = use.extent and f"{use.extent[0].upper()}{use.extent[1:]}."
    return {"verdict": use.verdict.marked, "finding": f"{extent} {use.finding}".strip()}


def caps_table(uses: Sequence[CapUse]) -> ResultTable:
    columns = [
        Column("name", "For"),
        _TAG,
        Column("period", "Period"),
        Column("amount", "Cap", Kind.SETTING),
        Column("unit", "Cap's unit"),
        _VERDICT,
        Column("used", "Used", Kind.NUMBER),
        Column("used_percent", "Used", Kind.PERCENT),
        Column("daily_rate", "A day, at present", Kind.NUMBER),
        Column("runs_out", "Runs out"),
        _FINDING,
    ]
    return ResultTable(columns, [_use_row(use) for use in uses])


def _use_row(use: CapUse) -> Row:
    cap = use.cap
    return {
        "name": "Station" if cap.station else use.plant_unit or None,
        "tag": Marked(cap.tag, use.title.strip("'")),
        "period": use.period,
        "amount": cap.amount,
        "unit": cap.unit,
        "verdict": use.verdict.marked,
        "used": use.used if math.isnan(use.used) else at_least(use.used, use.lack),
        "used_percent": 100 * use.used / cap.amount,
        "daily_rate": use.daily_rate,
        "runs_out": None if use.runs_out is None else Marked(date_text(use.runs_out), tone="bad"),
        "finding": use.finding,
    }


def permit_verdicts(account: Account) -> ResultTable:
    """A row for each limit, and for each cap in each of its seasons."""
    rows = [judged_row(found) for found in account.limits]
    for use in account.caps:
        period = f"{STATION_CAP if use.cap.station else CAP}, {use.period}"
        rows.append({**_use_row(use), **cap_row(use), "value": use.cap.amount, "period": period})
    columns = [_TAG, _LIMIT, _UNIT, replace(_PERIOD, heading="Period"), _VERDICT, _FINDING]
    return ResultTable(columns, rows)


def permit_text(account: Account) -> str:
    """Which permit it is, its rules, and how much the user has set aside."""
    permit, marks = account.stack.permit, account.marks
    told = [permit.title and f"Permit: {permit.title.rstrip('.')}.", f"Rules: {rules_text(permit)}."]
    if marks:
        reasons = quoted(dict.fromkeys(mark.reason or "no stated reason" for mark in marks))
        spans = (account.clock.slots(mark.start, math.nextafter(mark.end, math.inf)) for mark in marks)
        hours = hours_text(sum(account.clock.seconds[span].sum() for span in spans))
        told.append(
            f"Marked as calibration by the user: {hours} in {counted(len(marks), 'period')}, for {reasons}."
        )
    return " ".join(filter(None, told))


def grounds_text(account: Account, found: Compliance) -> str:
    """The tags, the basis and the rules that a verdict rests on."""
    if (grounds := found.grounds) is None:
        return ""
    (tag, *others), (amount, share) = grounds.tags, grounds.confidence
    rules = [rule for rule in _RULES if rule.field in grounds.rules]
    marked = sum(mark.tag in ("", *(each.name for each in grounds.tags)) for mark in account.marks)
    told = [
        f"'{tag.title}' in {grounds.read_as or 'no stated unit'}",
        f", converted to {found.unit}" if found.means and found.unit != grounds.read_as else "",
        f", with {quoted(each.title for each in others)}." if others else ".",
        f" Each hourly or shorter mean less {found.amount(amount)}." if amount else "",
        f" Each hourly or shorter mean less {100 * share:g}% of it." if share else "",
        f" Rules: {'; '.join(_rule_text(rule, grounds.rules[rule.field]) for rule in rules)}.",
        f" Marked as calibration: {counted(marked, 'period')}." if marked else "",
    ]
    return "".join(told)


def _rule_text(rule: Rule, value: float) -> str:
    if rule.kind is RuleKind.SWITCH:
        return rule.name
    return f"{rule.name} {value:g}{'' if rule.unit == '%' else ' '}{rule.unit}".strip()


def grounds_lines(account: Account) -> list[str]:
    """Limits that rest on the same share a line."""
    limits: dict[str, list[str]] = {}
    for found in (found for found in account.limits if found.grounds):
        name = f"{found.value:.15g} ({found.limit.averaging.text})"
        limits.setdefault(grounds_text(account, found), []).append(name)
    return [f"For {listed(names, len(names))}: {text}" for text, names in limits.items()]


def rules_text(permit: Permit) -> str:
    """All that are in force, for the tonnes too."""
    rules = (rule for rule in _RULES if getattr(permit, rule.field) or rule.field == "normal_celsius")
    return "; ".join(_rule_text(rule, getattr(permit, rule.field)) for rule in rules)


def reservations(limits: Iterable[Compliance]) -> list[str]:
    """The sentences on those limits whose figures do not say it all."""
    return [found.sentence for found in limits if found.obstacle or found.doubts or found.unjudged_s]


def exceedances_table(
    account: Account, over: Iterable[tuple[Compliance, Exceedance, Marked]], log: Log | None = None
) -> ResultTable:
    """These of `account.listed`, with what the `log` says and the mean load and settings over their time."""
    dated, keys = account.clock.dated, [setting_key(tag) for tag in account.setting_tags]
    columns = [
        *(_FROM, _TO, _TAG, _PERIOD, _LIMIT),
        Column("periods", "Count", Kind.COUNT, note="Each hour, day or month in a row is one exceedance."),
        *(Column("mean", "Highest", Kind.NUMBER), _VERDICT),
        *(WRITTEN if log else ()),
        *(Column(setting_key(tag), tag.title, Kind.NUMBER, tag.unit) for tag in account.setting_tags),
    ]
    rows = [
        {
            **limit_row(found.limit, found.title),
            "start": moment_cell(one.start, dated),
            "end": moment_cell(one.end, dated),
            "periods": one.periods,
            "mean": one.mean,
            "verdict": verdict,
            **{c.key: written_on(log, found.limit.tag, one, c.key) or None for c in WRITTEN if log},
            **dict(zip(keys, account.settings_at(one), strict=True)),
        }
        for found, one, verdict in over
    ]
    return ResultTable(columns, rows)


def peaks_table(account: Account) -> ResultTable:
    columns = [_FROM, _TO, _TAG, Column("height", "Highest", Kind.NUMBER), Column("unit", "In")]
    tag = account.stack.recipe.tag
    rows = [
        {**_span_row(account, each), "height": each.height, "unit": tag(each.tag).unit}
        for each in account.peaks
    ]
    return ResultTable(columns, rows)


def marks_table(account: Account) -> ResultTable:
    rows = [
        {**_span_row(account, mark), "reason": mark.reason or Marked(None, "None was given.", "warning")}
        for mark in account.marks
    ]
    return ResultTable([_FROM, _TO, _TAG, Column("reason", "Reason")], rows)


def _span_row(account: Account, span: Peak | Calibration) -> Row:
    """From the first reading to the last."""
    dated, title = account.clock.dated, account.stack.recipe.title(span.tag) or "Every analyser"
    start, end = moment_cell(span.start, dated), moment_cell(span.end, dated)
    return {"start": start, "end": end, "tag": Marked(span.tag, title)}


def setting_key(tag: Tag) -> str:
    """A tag may itself be named 'mean' or 'value'."""
    return f"settings.{tag.name}"


def totals_by_period(account: Account, interval: Interval) -> ResultTable:
    return _totals(account, interval.capitalize(), account.ledger.by_period(interval, account.slots))


def totals_by_load(account: Account) -> ResultTable:
    load = account.stack.load_tag
    return _totals(account, "Load", account.bands, load.unit if load else "")


def whole_period(account: Account) -> ResultTable:
    """One row, without the changes."""
    table = _totals(account, "Period", [Change(account.total)])
    return table.without(*(column.key for column in table.columns if column.kind is Kind.CHANGE))


def _totals(account: Account, heading: str, changes: Sequence[Change], unit: str = "") -> ResultTable:
    """Each change is against the period before."""
    ledger = account.ledger
    columns = [
        Column("label", heading, unit=unit),
        Column("hours", "Hours run", Kind.HOURS),
        Column("mean", "Mean", Kind.NUMBER, ledger.unit),
        Column("mean_change", "Change", Kind.CHANGE),
        Column("availability", "Availability", Kind.PERCENT),
        Column("tonnes", "Tonnes", Kind.NUMBER),
        Column("tonnes_change", "Change", Kind.CHANGE),
        Column("substituted_tonnes", "Of which substituted", Kind.NUMBER),
        Column("modelled_tonnes", "Of which modelled", Kind.NUMBER),
        Column("kg_per_hour", "kg/h", Kind.NUMBER),
        Column("kg_per_hour_change", "Change", Kind.CHANGE),
        Column("g_per_mwh", "g/MWh", Kind.NUMBER),
        Column("g_per_mwh_change", "Change", Kind.CHANGE),
    ]
    # A month may reach beyond the period in view, and time without a load is in no band.
    adds_up = len(changes) > 1 and math.isclose(sum(each.now.hours for each in changes), account.total.hours)
    total = {**_total_row(ledger, Change(account.total)), "label": "Total"} if adds_up else None
    return ResultTable(columns, [_total_row(ledger, change) for change in changes], total)


def _total_row(ledger: Ledger, change: Change) -> Row:
    """The mean of a mass is not shown, since kg/h says the same."""
    now, shown = change.now, "" if is_mass(ledger.tag) and not ledger.obstacle else None
    row: Row = {
        "label": now.label,
        "hours": now.hours,
        "mean": Marked(now.mean, shown),
        "mean_change": Marked(change.of("mean"), shown),
        "availability": now.availability,
    }
    if ledger.obstacle:
        return row
    return {
        **row,
        "tonnes": at_least(now.all_tonnes, shortfall(now)),
        "tonnes_change": change.tonnes,
        "substituted_tonnes": Marked(now.substituted_tonnes, None if now.substituted_tonnes else ""),
        "modelled_tonnes": Marked(now.modelled_tonnes, None if now.modelled_tonnes else ""),
        "kg_per_hour": now.kg_per_hour,
        "kg_per_hour_change": change.of("kg_per_hour"),
        "g_per_mwh": now.g_per_mwh,
        "g_per_mwh_change": change.of("g_per_mwh"),
    }


def shortfall(total: Total) -> str:
    """What the tonnes lack, if anything."""
    return f"The tonnes cover only {total.accounted:.1%} of the operating time." if total.lacks_mass else ""


def time_table(account: Account) -> ResultTable:
    """Where the period's time went."""
    heading = f"Time, for '{account.ledger.tag.title}'"
    columns = [Column("name", heading), Column("hours", "Hours", Kind.HOURS)]
    rows: list[Row] = [{"name": name, "hours": hours} for name, hours in account.hours.items() if hours]
    return ResultTable(columns, rows, {"name": "Total", "hours": sum(account.hours.values())})
