"""The GS-LSSVM evaluator beside its peers."""

from typing import Final

import numpy as np

from engine.audit.findings import OUT_OF_DATE, evaluator_sentence, evaluator_standing
from engine.audit.lssvm.applying import verdicts
from engine.audit.lssvm.evaluator import FIGURES, Evaluator
from engine.audit.scoring.scores import Scores
from engine.reports.audit.style import SCORE, YEAR, audit_sheet
from engine.reports.book import Book
from engine.reports.charts import category_chart
from engine.reports.sheet import Sheet

_MOST_COLUMNS = 30


def add_evaluator(book: Book, scores: Scores) -> None:
    evaluator, view = scores.audit.evaluator, verdicts(scores)
    if evaluator is None:
        return
    sheet = audit_sheet(
        book, scores.audit, "Evaluator", "The GS-LSSVM evaluator", "After Ye, Sun and Huang (2019)"
    )
    if view is None:
        sheet.paragraph(OUT_OF_DATE, "warning")
    sheet.paragraph(f"{evaluator_sentence(evaluator)} {evaluator_standing(evaluator)}")
    sheet.heading("Mean absolute percentage error (MAPE)")
    methods = ((trial.name, *evaluator.figures(trial)) for trial in evaluator.trials)
    sheet.table(("Method", *FIGURES), methods, ("", "0.000", "0.000", "0.00E+00"))
    _test_errors(sheet, evaluator)
    if view is not None:
        sheet.new_page()
        sheet.heading("Every plant-year")
        rows = (
            [
                *(scores.rows[row].plant, scores.rows[row].year, view.targets[row], view.predicted[row]),
                *(view.errors[row], None, view.roles[row], view.cautions[row] or None),
            ]
            for row in scores.ranking()
        )
        target = evaluator.settings.target.label
        headers = ("Plant", "Year", target, "GS-LSSVM", "RE (%)", "", "Used for", "Outside its experience")
        sheet.table(headers, rows, ("", YEAR, SCORE, SCORE, "0.00"))


def _test_errors(sheet: Sheet, evaluator: Evaluator) -> None:
    sheet.heading("Relative error (RE) on the test rows")
    errors = np.array([evaluator.relative_errors(trial) for trial in evaluator.trials])
    rows = [
        [f"{plant} {year}", evaluator.targets[at], evaluator.trials[0].predicted[at], *errors[:, at]]
        for at, (plant, year) in enumerate(evaluator.rows)
        if evaluator.is_test[at]
    ]
    names = [f"RE of {trial.name} (%)" for trial in evaluator.trials]
    headers = ("Plant and year", evaluator.settings.target.label, "GS-LSSVM", *names)
    block = sheet.table(headers, rows, ("", SCORE, SCORE, *["0.00"] * len(names)))
    # The mean's errors would dwarf the others.
    machines = range(3, 2 + len(names))
    title = "Relative error on the test rows"
    kind: Final = "columns" if len(rows) <= _MOST_COLUMNS else "lines"
    sheet.add_chart(category_chart(kind, block, 0, machines, title, "RE (%)"))
