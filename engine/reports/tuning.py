"""The tuning sheets: the run sheet, the tune-up record, and the curves for the control room."""

from itertools import product
from pathlib import Path

from openpyxl.styles import Alignment, Border, Side

from engine.advisor.tuning.curves import Curves
from engine.advisor.tuning.evaluation import TuningDay
from engine.advisor.tuning.findings import RECORD_HEADERS
from engine.advisor.tuning.plan import Plan
from engine.core.errors import InputError
from engine.core.table import Column, Kind, Plain, ResultTable
from engine.project.project import Project
from engine.reports.advice import NEVER_CONTROLS, AdvisorBook, add_effects
from engine.reports.book import Book
from engine.reports.cells import Entry, Styled
from engine.reports.charts import xy_chart
from engine.reports.sheet import ALIKE, Block, Sheet

_MOST_TAGS_A_TABLE = 6  # More would make the print too small.
_LINE = Side("thin", color="BFC5CA")
_BLANK = Border(left=_LINE, right=_LINE, top=_LINE, bottom=_LINE)
_ROWS_A_TABLE = 10  # So many runs fit below the instructions.
_UPRIGHT_BREAKPOINTS, _RUNS_A_TABLE = 8, 8
_SIGNATURES = ("Unit", "Date", "Fuel and mills", "Carried out by", "Approved by")


def add_tuning(book: Book, project: Project) -> None:
    """A sheet for the plan, for each test and for the curves, as far as the project holds them."""
    state, sheets = project.advisor, AdvisorBook(book, project)
    if state.plan:
        _add_plan(sheets, state.plan)
    for number, day in enumerate(state.tests, 1):
        _add_record(sheets, day, f"Tune-up record {number}" if len(state.tests) > 1 else "Tune-up record")
    if state.curves:
        _add_curves(sheets, state.curves)


def write_plan(project: Project, path: Path) -> None:
    if project.advisor.plan is None:
        raise InputError("There is no run sheet to print. Plan a test first.")
    _add_plan(AdvisorBook(book := Book(), project), project.advisor.plan)
    book.fit_to_paper()
    book.save(path)


def write_record(project: Project, path: Path, test: int = -1) -> None:
    if not project.advisor.tests:
        raise InputError("There is no tune-up record to print. Evaluate a test first.")
    _add_record(AdvisorBook(book := Book(), project), project.advisor.tests[test], "Tune-up record")
    book.fit_to_paper()
    book.save(path)


def write_curves(project: Project, path: Path) -> None:
    if project.advisor.curves is None:
        raise InputError("There are no curves to print. Work them out first.")
    _add_curves(AdvisorBook(book := Book(), project), project.advisor.curves)
    book.fit_to_paper()
    book.save(path)


def _exact(value: Plain, bold: bool = False) -> Entry:
    """A set-point is printed as it is to be typed."""
    return Styled(value, "General", bold=bold)


def _add_plan(sheets: AdvisorBook, plan: Plan) -> None:
    few = len(plan.controls) <= _MOST_TAGS_A_TABLE
    sheet = sheets.sheet("Run sheet", "Run sheet for a tuning test", plan.sentence, landscape=few)
    sheets.caveats(sheet, plan, of_models=False)
    sheet.paragraph(plan.instructions)
    sheet.paragraph(f"{plan.condition} {plan.otherwise}", "warning")
    sheet.paragraph(f"Break off, and go back to the baseline, if: {' '.join(plan.aborts)}", "bad")
    blanks, table = ["Clock time", *(f"Read {tag.heading}" for tag in plan.readings)], plan.table
    empty, count = [Styled(None, shade="input")] * len(blanks), len(table.columns)
    rows = [
        [_exact(each.cell(row).value, each.key.startswith("set:")) for each in table.columns]
        for row in table.rows
    ]
    headers, whole = [*table.titles, *blanks], [[*row, *empty] for row in rows]
    if len(plan.controls) + len(plan.readings) <= _MOST_TAGS_A_TABLE:
        _add_runs(sheet, "From run", headers, whole, count)
    elif few:
        _add_runs(sheet, "From run", table.titles, rows, count)
        _add_runs(sheet, "Readings from run", ["Run", *blanks], [[row[0], *empty] for row in rows], 1)
    else:
        # A row for each control and a column for each run, since names are wider than set-points.
        for first in range(0, len(rows), _RUNS_A_TABLE):
            runs = whole[first : first + _RUNS_A_TABLE]
            names = [f"Run {first + number}" for number in range(1, len(runs) + 1)]
            sheet.heading(f"From run {first + 1}", len(headers))
            block = sheet.table(["", *names], list(zip(headers, *runs, strict=True))[1:])
            _rule(block, range(count - 1, block.rows), range(1, len(runs) + 1))
            for row, column in product(range(-1, block.rows), range(len(runs))):
                sheet.worksheet.cell(block.first_row + row, column + 2).alignment = Alignment("center")
    sheet.heading("Notes")
    sheet.paragraph(" ".join(plan.notes))
    if described := [tag.label for tag in (*plan.controls, *plan.readings) if tag.label != tag.title]:
        sheet.paragraph(f"The tags are: {'; '.join(dict.fromkeys(described))}.")
    sheet.paragraph(f"Afterwards, export the hours of the test and evaluate them. {NEVER_CONTROLS}")


def _add_runs(sheet: Sheet, heading: str, headers: list[str], rows: list[list[Entry]], filled: int) -> None:
    """In tables that no page break cuts, so that no set-point is printed without its tag."""
    for first in range(0, len(rows), _ROWS_A_TABLE):
        runs = rows[first : first + _ROWS_A_TABLE]
        sheet.heading(f"{heading} {first + 1}", len(runs) + 1)
        _rule(sheet.table(headers, runs), range(len(runs)), range(filled, len(headers)))


def _rule(block: Block, rows: range, columns: range) -> None:
    """Frame the cells that are filled in by hand."""
    for row, column in product(rows, columns):
        block.worksheet.cell(block.first_row + row, column + 1).border = _BLANK


def _add_record(sheets: AdvisorBook, day: TuningDay, name: str) -> None:
    found = day.findings_in(sheets.case.unit) if sheets.case else day.findings
    sheet = sheets.sheet(name, f"Tune-up record: {day.title}", found.sentence, landscape=False)
    sheets.caveats(sheet, day, found.warnings, of_models=False)
    for record in found.records:
        sheet.heading("Before and after")
        sheet.table(RECORD_HEADERS, [(label, *map(_exact, pair)) for label, *pair in record.rows])
    if found.records:
        sheet.paragraph(
            "Both are means of settled readings, by the same instruments and on the tags' own basis."
        )
    sheet.facts((label, Styled(None, shade="input")) for label in _SIGNATURES)
    for output in found.outputs:
        add_effects(sheet, output.tag, output.effects)
    for heading, sentences in (("Shape and drift", found.remarks), ("Next", found.next_steps)):
        if sentences:
            sheet.heading(heading)
            sheet.paragraph(" ".join(sentences))
    runs = sheets.sheet(name.replace("Tune-up record", "Test runs"), f"The runs: {day.title}")
    runs.table(*day.listing, freeze=True)


def _add_curves(sheets: AdvisorBook, found: Curves) -> None:
    is_wide = len(found.breakpoints) > _UPRIGHT_BREAKPOINTS
    sheet = sheets.sheet("Curves", "Curves for the control system", found.sentence, landscape=is_wide)
    sheets.caveats(sheet, found, found.warnings)
    if found.changed:
        sheet.draw(found.table)
    sheet.paragraph(
        "The curves are straight between breakpoints, and hold at steady load. Enter the set-point, or "
        f"the bias on top of the row 'Today'. {' '.join([*found.notes, NEVER_CONTROLS])}"
    )
    if found.feed_forward:
        sheet.heading("Feed-forward of the reagent")
        sheet.draw(found.feed_forward.table(found.load))
    as_today = {row["control"]: row["reason"] for row in found.as_today.rows}
    for heading, facts in (("Limits", found.limits), ("Controls that are run as today", as_today)):
        if facts:
            sheet.heading(heading)
            for name, fact in facts.items():
                sheet.paragraph(f"{name}: {fact}")
    if found.changed:
        _add_charts(sheets.sheet("Each curve", "Each curve beside today's", landscape=False), found)
    _add_profiles(
        sheets.sheet("Along the load range", "What the curves do along the load range", landscape=False),
        found,
    )


def _add_charts(sheet: Sheet, found: Curves) -> None:
    load = found.load.heading
    columns = [Column(name, name, Kind.SETTING) for name in (load, "Today", "Set-point")]
    for curve in found.changed:
        sheet.heading(curve.tag.heading)
        points = zip(found.breakpoints, curve.today, curve.advised, strict=True)
        rows = [{load: at, "Today": today, "Set-point": advised} for at, today, advised in points]
        block = sheet.draw(ResultTable(columns, rows))
        sheet.add_chart(_chart(block, [1, 2], curve.tag.label, (load, curve.tag.heading)))


def _add_profiles(sheet: Sheet, found: Curves) -> None:
    names = [each.tag.heading for each in found.profiles]
    headers = [found.load.heading, *(f"{name}, {part}" for name in names for part in ("today", "advised"))]
    columns = [values for each in found.profiles for values in (each.today, each.advised)]
    rows = zip(found.loads, *columns, found.cuts.tolist(), found.margins, strict=True)
    block = sheet.table([*headers, "Cut", "Give or take"], rows, [ALIKE] * (len(headers) + 2))
    for place, (each, name) in enumerate(zip(found.profiles, names, strict=True)):
        sheet.add_chart(_chart(block, [2 * place + 1, 2 * place + 2], each.tag.label, (headers[0], name)))


def _chart(block: Block, columns: list[int], title: str, axes: tuple[str, str]) -> object:
    chart = xy_chart(block, 0, columns, title, axes, markers=True)
    chart.height = 7
    return chart
