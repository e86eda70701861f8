"""The calculator's working sheets. Each row works the committee out once.

The columns are the delayed inputs, the program's steps and, where a steady state is sought, a bracket and a
trial level for each member.
"""

from collections.abc import Callable, Sequence
from functools import partial

from openpyxl.utils import get_column_letter

from engine.models.expression import Operator
from engine.models.lags import Lag
from engine.reports.cells import Formula
from engine.reports.export.conditions import HALVINGS, steady_bracket
from engine.reports.export.program import program_of
from engine.reports.sheet import Block, Sheet
from engine.study.trained import TrainedModel

_FUNCTIONS: dict[Operator, str] = {
    "power": "POWER",
    "exp": "EXP",
    "log": "LN",
    "sqrt": "SQRT",
    "tanh": "TANH",
    "min": "MIN",
    "max": "MAX",
}


class Working:
    def __init__(self, model: TrainedModel) -> None:
        self._model = model
        self._program = program_of(model.delivered, _FUNCTIONS)
        self._first_step = len(self._program.lags)
        self._output_columns = [self._first_step + step for step in self._program.outputs]

    @property
    def characters_per_row(self) -> int:
        return sum(len(step) + 40 for step in self._program.steps) + 80 * len(self._program.lags)

    def committee(self, members: Sequence[str]) -> str:
        """The formula of the model's output, from the cells of its members'."""
        shares = self._model.delivered.shares
        total = "+".join(f"{float(share)!r}*{cell}" for share, cell in zip(shares, members, strict=True))
        return f"MAX(0,{total})" if self._model.never_negative else total

    def write_steady(self, sheet: Sheet, held: Callable[[int], str]) -> list[str]:
        """Bisect for the steady state under the cells `held(input column)`. Returns the members' cells."""
        rows = HALVINGS if self._program.order else 1
        table = [self._steady_row(sheet.row + 1 + row, row == 0, held) for row in range(rows)]
        searched = range(1, len(self._output_columns) + 1) if self._program.order else ()
        trials = [f"Member {member}: {part}" for member in searched for part in ("below", "above", "trial")]
        block = sheet.grid([*self._headers(), *trials], table)
        return [block.cell(rows - 1, column) for column in self._output_columns]

    def write_run(
        self, sheet: Sheet, rows: int, delayed: Callable[[int, Lag], str], start: Sequence[str]
    ) -> Block:
        """Run free from the members' cells `start`, with `delayed(row, lag)` as the inputs' formulas."""
        starts = dict(zip(self._output_columns, map(Formula, start), strict=False))
        table: list[list[Formula | None]] = [
            [starts.get(column) for column in range(len(self._headers()))]
        ] * self._program.order
        first_line = sheet.row + 1 + len(table)
        for row in range(rows):
            line = first_line + row
            steps = self._steps(line, partial(self._past, line))
            table.append(
                [Formula(text) for text in (*(delayed(row, lag) for lag in self._program.lags), *steps)]
            )
        return Block(sheet.grid(self._headers(), table).worksheet, first_line, rows)

    def members_in(self, run: Block, row: int) -> list[str]:
        return [
            f"'{run.worksheet.title}'!{_at(column, run.first_row + row)}" for column in self._output_columns
        ]

    def _past(self, line: int, member: int, delay: int) -> str:
        return _at(self._output_columns[member], line - delay)

    def _steady_row(self, line: int, first: bool, held: Callable[[int], str]) -> list[Formula]:
        def trial(member: int) -> int:
            return self._first_step + len(self._program.steps) + 3 * member + 2

        texts = [f"N({held(lag.input)})" for lag in self._program.lags]
        texts += self._steps(line, lambda member, _: _at(trial(member), line))
        for member, output in enumerate(self._output_columns if self._program.order else ()):
            below, above, level = (_at(trial(member) + offset, line - 1) for offset in (-2, -1, 0))
            rises = f"{_at(output, line - 1)}>{level}"
            narrowed = [f"IF({rises},{level},{below})", f"IF({rises},{above},{level})"]
            texts += map(repr, steady_bracket(self._model)) if first else narrowed
            texts.append(f"({_at(trial(member) - 2, line)}+{_at(trial(member) - 1, line)})/2")
        return [Formula(text) for text in texts]

    def _steps(self, line: int, past: Callable[[int, int], str]) -> list[str]:
        formulas = self._program.formulas(
            lambda lag: _at(lag, line), past, lambda step: _at(self._first_step + step, line)
        )
        return [formula.replace(" ", "") for formula in formulas]

    def _headers(self) -> list[str]:
        tags = self._model.input_tags
        lags = [
            tags[lag.input].name + (f" (t − {lag.delay})" if lag.delay else "") for lag in self._program.lags
        ]
        members = {step: f"Member {number}" for number, step in enumerate(self._program.outputs, 1)}
        return [*lags, *(members.get(step, f"Step {step + 1}") for step in range(len(self._program.steps)))]


def _at(column: int, line: int) -> str:
    """A relative address, so that a row can be filled down."""
    return f"{get_column_letter(column + 1)}{line}"
