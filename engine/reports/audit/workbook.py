"""The audit workbook: the order of its sheets, the summary that opens it and the record that ends it."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from engine.audit.ahp.weights import weigh
from engine.audit.audit import Audit
from engine.audit.findings import (
    audit_warnings,
    basis_sentence,
    evaluator_sentence,
    evaluator_standing,
    ranking_sentence,
    result_warnings,
    sensitivity_sentence,
)
from engine.audit.lssvm.train import is_current
from engine.audit.scoring.grading import breaches, grade, is_graded, level_rule
from engine.audit.scoring.methods import compare_methods
from engine.audit.scoring.scores import Scores, score
from engine.audit.scoring.stored_scale import scale_sentence
from engine.audit.verdict import has_score
from engine.core.errors import InputError
from engine.core.text import counted, listed, quoted
from engine.core.version import VERSION
from engine.importing.dataset import name_key
from engine.reports.audit.calculation import add_calculation
from engine.reports.audit.client_sheets import add_client_report
from engine.reports.audit.score_sheets import (
    PLANT_COLUMN,
    SCORE_COLUMN,
    add_charts,
    add_evaluator,
    add_improvement,
    add_last_year,
    add_methods,
    add_ranking,
    add_sensitivity,
    ranking_table,
)
from engine.reports.audit.style import add_sign_off, audit_sheet
from engine.reports.audit.weight_sheets import add_judgments
from engine.reports.book import Book
from engine.reports.charts import category_chart
from engine.reports.sheet import Sheet

# The summary is one page. Later sheets have the rest.
_PLANTS_SHOWN, _WARNINGS_SHOWN = 10, 5


def add_audit(book: Book, audit: Audit, plant: str | None = None, year: int | None = None) -> None:
    """Add the report on the fleet, or on one plant, in the latest year unless one is given.

    An audit that cannot be scored yet says why, and still shows its judgments.
    """
    try:
        scores = score(audit)
    except InputError as reason:
        if plant is not None or year is not None:
            raise
        _add_unscored_summary(book, audit, str(reason))
        add_judgments(book, audit.index, audit.panel)
        return
    row = _chosen_row(scores, plant, year)
    year = scores.rows[row].year
    if len(audit.plants) == 1:
        add_client_report(book, scores, row)
        if has_score(scores):
            add_calculation(book, scores)
        add_judgments(book, audit.index, audit.panel)
    elif plant is not None:
        add_client_report(book, scores, row)
        add_judgments(book, audit.index, audit.panel, matrices=False)
    else:
        _add_summary(book, scores, year)
        add_ranking(book, scores)
        for add in (add_charts, add_last_year, add_improvement, add_sensitivity, add_methods):
            add(book, scores, year)
        add_calculation(book, scores)
        add_judgments(book, audit.index, audit.panel)
        add_evaluator(book, scores)
        _add_record(book, scores)


def _chosen_row(scores: Scores, plant: str | None, year: int | None) -> int:
    """The latest row with values of that plant and year, or of any where they are None."""
    rows = [row for row in scores.ranking() if scores.reported[row]]
    own = [row for row in rows if plant is None or scores.rows[row].identity[0] == name_key(plant)]
    if not own:
        names = dict.fromkeys(scores.rows[row].plant for row in rows)
        raise InputError(f"The audit has no values of a plant called '{plant}'. Choose from {quoted(names)}.")
    if chosen := [row for row in own if year in (None, scores.rows[row].year)]:
        return chosen[0]
    years = listed(map(str, sorted({scores.rows[row].year for row in own})), 12)
    raise InputError(f"{plant or 'The audit'} has no values for {year}. Choose from {years}.")


def _add_summary(book: Book, scores: Scores, year: int) -> None:
    audit = scores.audit
    sheet = _first_page(book, audit)
    sheet.heading("Findings")
    for sentence in filter(None, _findings(scores, year)):
        sheet.paragraph(sentence)
    ranking = scores.ranking(year)
    cut = f": the first {_PLANTS_SHOWN} of {len(ranking):,}" if len(ranking) > _PLANTS_SHOWN else ""
    sheet.heading(f"Ranking in {year}{cut}")
    block = ranking_table(sheet, scores, ranking[:_PLANTS_SHOWN])
    if block.rows > 1 and scores.complete[ranking[:_PLANTS_SHOWN]].all():
        chart = category_chart("bars", block, PLANT_COLUMN, [SCORE_COLUMN], f"Score in {year}")
        chart.y_axis.scaling.min, chart.y_axis.number_format = 0, "0.0"
        sheet.add_chart(chart)
    if warnings := result_warnings(scores):
        sheet.heading("Open warnings")
        for warning in warnings[:_WARNINGS_SHOWN]:
            sheet.paragraph(warning, "warning")
        if len(warnings) > _WARNINGS_SHOWN:
            sheet.paragraph(f"The sheet 'Audit record' has {len(warnings) - _WARNINGS_SHOWN} more.")
    add_sign_off(sheet, audit)


def _add_unscored_summary(book: Book, audit: Audit, reason: str) -> None:
    sheet = _first_page(book, audit)
    sheet.heading("Findings")
    sheet.paragraph(f"The plants are not scored. {reason}", "warning")
    add_sign_off(sheet, audit)


def _first_page(book: Book, audit: Audit) -> Sheet:
    parts = [counted(len(audit.index.criteria), "criterion", "criteria")]
    parts.append(counted(len(audit.index.indicators), "indicator"))
    if years := audit.years:
        period = f"{years[0]} to {years[-1]}" if len(years) > 1 else str(years[0])
        parts.append(f"{counted(len(audit.plants), 'plant')}, {period}")
    title = audit.sign_off.title or "Cleaner-production audit"
    return audit_sheet(book, audit, "Audit summary", title, "; ".join(parts), landscape=False)


def _findings(scores: Scores, year: int) -> Iterator[str]:
    audit = scores.audit
    yield f"{ranking_sentence(scores, year)} {basis_sentence(scores)}"
    yield sensitivity_sentence(scores, year)
    yield _change_sentence(scores, year)
    if comparison := compare_methods(scores, year):
        yield comparison.sentence
    if is_graded(scores):
        counts = Counter(graded.text for row in scores.ranking(year) if (graded := grade(scores, row)))
        parts = (f"{name} for {counted(count, 'plant')}" for name, count in counts.items())
        yield f"The level in {year} is {listed(parts)}." if counts else ""
    if any(indicator.limit is not None for indicator in scores.indicators):
        rows = dict.fromkeys(audit.rows[breach.row].label for breach in breaches(audit))
        breached = f"A legal limit is breached by {listed(rows)}."
        yield breached if rows else "No known value breaches a legal limit."
    weights = scores.criterion_weights
    heaviest = (f"{audit.index.criteria[at].name} ({weights[at]:.0%})" for at in np.argsort(-weights)[:3])
    yield f"Most weight lies on {listed(heaviest)}." if len(weights) > 1 else ""
    if audit.evaluator and is_current(scores):
        yield f"{evaluator_sentence(audit.evaluator)} {evaluator_standing(audit.evaluator)}"


def _change_sentence(scores: Scores, year: int) -> str:
    """Compares complete rows only, and the first year with the last."""
    first, changes = scores.audit.years[0], {}
    for row in scores.ranking(year):
        earlier = scores.audit.position(scores.rows[row].plant, first)
        if earlier is not None and earlier != row and scores.complete[[earlier, row]].all():
            changes[scores.rows[row].plant] = scores.score[row] - scores.score[earlier]
    if not changes:
        return ""
    best = max(changes, key=changes.__getitem__)
    rose = sum(change > 0 for change in changes.values())
    most = f", most of all {best} ({changes[best]:+.3f})" if rose else ""
    return f"Since {first}, the score has risen for {rose:,} of {counted(len(changes), 'plant')}{most}."


def _add_record(book: Book, scores: Scores) -> None:
    audit = scores.audit
    sheet = audit_sheet(book, audit, "Audit record", "Sources, settings and warnings")
    sources = Counter(row.entry(item.key).source for row in audit.rows for item in scores.indicators)
    unsourced = sources.pop("", 0)
    experts = (
        f"{expert.name} (weight {expert.weight:g}{f', from {expert.source}' if expert.source else ''})"
        for expert in audit.panel.experts
    )
    facts = {
        "Made with": f"Fluewise {VERSION}",
        "Index system": audit.index.title or "Unnamed",
        "Files": listed(audit.files, 50) or "None: the values were entered in Fluewise.",
        "Values' sources": f"{sources.total():,} of {sources.total() + unsourced:,} values name one. "
        "Each stands beside its value on the sheet 'Calculation'.",
        "Experts": listed(experts, 50) or "None",
        "Weights": weigh(audit.index, audit.panel).method_text,
        "Scale": f"{scale_sentence(audit)} {basis_sentence(scores)}"
        if scores.relative
        else basis_sentence(scores),
        "Missing values": "Never a zero, and never an advantage. The row gets the range from all of "
        "them scoring "
        "0 to all scoring 1, and no single score, rank or level.",
        "Not applicable": "Only where the index system allows it. The weight is shared out within "
        "the sub-criterion, or else the criterion.",
        "Levels": level_rule(audit.index) if is_graded(scores) else "",
        "Evaluator": _evaluator_settings(audit),
    }
    sheet.heading("Sources and settings")
    sheet.facts((name, text) for name, text in facts.items() if text)
    sheet.heading("Open warnings")
    for warning in audit_warnings(scores) or ["None."]:
        sheet.paragraph(warning)


def _evaluator_settings(audit: Audit) -> str:
    if (evaluator := audit.evaluator) is None:
        return "Not trained."
    settings = evaluator.settings
    (c_low, c_high), (sigma_low, sigma_high) = (axis[[0, -1]] for axis in settings.axes())
    return (
        f"Trained on the {settings.target.label.lower()}; {evaluator.folds} folds by {settings.folding}; "
        f"log₂C from {c_low:g} to {c_high:g} and log₂σ from {sigma_low:g} to {sigma_high:g} in steps of "
        f"{settings.step:g}; seed {settings.seed}. Test plants: {listed(evaluator.plants(test=True), 10)}."
    )
