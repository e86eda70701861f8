"""A model as a live Excel calculator: plain formulas, with no macro and no iteration setting."""

import numpy as np
from openpyxl.utils import get_column_letter

from engine.core.arrays import FloatArray
from engine.core.text import with_unit
from engine.data.signals import Signals
from engine.models.lags import Lag, row_ages, stretches
from engine.models.running import free_run
from engine.reports.book import Book
from engine.reports.cells import Entry, Formula, Styled
from engine.reports.export.conditions import Input, inputs_of, notes_on
from engine.reports.export.working import Working
from engine.reports.sheet import Sheet
from engine.study.trained import TrainedModel

# As many rows as keep the workbook quick to open and to recalculate.
_FORMULA_CHARACTERS = 6_000_000
_ROWS = (100, 1440)
_FIRST_INPUT = 3


def add_calculator(book: Book, model: TrainedModel, out_of_date: bool = False) -> None:
    working, inputs = Working(model), inputs_of(model)
    rows = int(np.clip(_FORMULA_CHARACTERS // working.characters_per_row, *_ROWS))
    sample = _sample(model, rows)
    calculator, series = book.sheet("Calculator", landscape=False), book.sheet("Series")
    _write_what_if(book, calculator, model, working, inputs, sample)
    calculator.heading("About this model")
    for note in notes_on(model, out_of_date):
        calculator.paragraph(note)
    _write_series(book, series, model, working, inputs, sample, rows)


def _sample(model: TrainedModel, rows: int) -> Signals:
    """The end of the longest unbroken stretch of the model's own data."""
    starts, stops = stretches(row_ages(model.signals, model.delivered.inputs))
    longest = int(np.argmax(stops - starts))
    return model.signals.between(max(int(starts[longest]), int(stops[longest]) - rows), int(stops[longest]))


def _floored(model: TrainedModel, values: FloatArray) -> FloatArray:
    return values.clip(0) if model.never_negative else values


def _write_what_if(
    book: Book, sheet: Sheet, model: TrainedModel, working: Working, inputs: list[Input], sample: Signals
) -> None:
    sheet.title(
        f"Steady {model.target}", "Type into the yellow cells. The result is where the output settles."
    )
    sheet.row += 1
    cells = sheet.next_table(len(inputs))
    table: list[list[Entry]] = []
    for row, one in enumerate(inputs):
        value, low, high = (cells.cell(row, column) for column in (1, 3, 4))
        check = f'IF(ISNUMBER({value}),IF(OR({value}<{low},{value}>{high}),"Outside",""),"No number")'
        given = Styled(sample.inputs[0, one.column], shade="input")
        table.append(
            [one.tag.name, given, one.tag.unit, one.low, one.high, Formula(check), one.tag.description]
        )
    sheet.table(
        ["Input", "Value", "Unit", "Lowest in training", "Highest in training", "Check", "Description"], table
    )
    places = {one.column: cells.cell(row, 1) for row, one in enumerate(inputs)}
    steady = working.committee(working.write_steady(book.sheet("Steady working"), places.__getitem__))
    result = (
        f'IF(COUNT({cells.column(1)})={len(inputs)},{steady},"Fill in every input")' if inputs else steady
    )
    exported = _floored(model, model.delivered.steady_state(sample.inputs[:1]))[0]
    sheet.row += 1
    sheet.facts(
        [
            (
                with_unit(model.target, model.target_tag.unit),
                Styled(Formula(result), "0.000", "good", bold=True),
            ),
            ("By Fluewise, as exported", Styled(exported, "0.000")),
        ]
    )


def _write_series(
    book: Book,
    sheet: Sheet,
    model: TrainedModel,
    working: Working,
    inputs: list[Input],
    sample: Signals,
    rows: int,
) -> None:
    fit, target = model.delivered, with_unit(model.target, model.target_tag.unit)
    gaps = (
        " The run stops at the first incomplete row: paste each unbroken stretch by itself."
        if fit.memory
        else ""
    )
    sheet.title(
        f"Free run of {model.target}",
        f"Paste your own rows over the yellow cells.{gaps} For more than {rows:,} rows, fill the last row "
        "down, here and in the sheet 'Series working'.",
    )
    first = sheet.row + 1
    letters = {one.column: get_column_letter(_FIRST_INPUT + place + 1) for place, one in enumerate(inputs)}

    def delayed(row: int, lag: Lag) -> str:
        # Before the first row, an input is taken to have held its first value.
        column = f"Series!{letters[lag.input]}${first}:{letters[lag.input]}{first + row}"
        return f"N(INDEX({column},MAX(1,ROWS({column})-{lag.delay})))"

    start = []
    if fit.order:
        start = working.write_steady(
            book.sheet("Start working"), lambda column: f"Series!{letters[column]}{first}"
        )
    run = working.write_run(book.sheet("Series working"), rows, delayed, start)
    exported = _floored(model, free_run(fit, sample))
    table: list[list[Entry]] = []
    for row in range(rows):
        line, known = first + row, row < len(sample)
        conditions = [f"COUNT(D{line}:{get_column_letter(_FIRST_INPUT + len(inputs))}{line})={len(inputs)}"]
        if fit.memory and row:
            conditions.append(f"ISNUMBER(B{line - 1})")
        output = f'IF(AND({",".join(conditions)}),{working.committee(working.members_in(run, row))},"")'
        given = [Styled(sample.inputs[row, one.column] if known else None, shade="input") for one in inputs]
        table.append([row + 1, Formula(output), exported[row] if known else None, *given])
    names = [with_unit(one.tag.name, one.tag.unit) for one in inputs]
    sheet.table(
        ["Row", target, "By Fluewise, as exported", *names], table, ["0", "0.000", "0.000"], freeze=True
    )
