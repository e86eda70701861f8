"""The Evaluate page: a test day's runs, and what they showed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from engine.advisor.case import Case
from engine.advisor.tuning.evaluation import TuningDay, evaluate_test
from engine.advisor.tuning.findings import RECORD_HEADERS, Findings
from engine.advisor.tuning.runs import Run
from engine.core.errors import InputError
from engine.core.table import Column, ResultTable
from engine.effects.effect import EFFECT_COLUMNS, effects_table
from engine.importing.dataset import Dataset
from engine.importing.log import Import
from gui.advising.page import TextTable, edit_state
from gui.widgets.controls import column, label, pages, row, split
from gui.widgets.files import ask_files
from gui.widgets.form import Choice
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.tuning.page import TuningPage
from gui.workspaces.tuning.runs import RunsEditor

_INVITATION = "Drop the export of a test day here. Fluewise finds its runs, with or without a plan."


class EvaluatePage(TuningPage):
    action = "Load the test day…"
    action_tip = "Find the runs in an export, and keep what they show as evidence for advice and curves."

    def __init__(self, tab: Workspace, plan_next: Callable[[bool], None]) -> None:
        super().__init__(tab)
        form = self.form
        form.heading("Evaluated tests")
        self.tests = form.add(Choice(), tooltip="Advice and curves rest on all that are not doubtful.")
        self.tests.chosen.connect(lambda: tab.attempt(tab.update_view))
        again = tab.button(
            "Find runs again", "Undo all corrections, and evaluate anew.", lambda: self._correct(None)
        )
        self._actions = form.add(
            row(again, tab.button("Remove", "It no longer counts as evidence.", self._remove))
        )
        self.save = self.save_button("Save the tune-up record…", "record", "tune-up-record.xlsx")
        form.heading("Next")
        self.next_steps = form.add(label())
        self.next_button = form.add(
            tab.button("", "Plan it within the limits.", lambda: plan_next(self._newest.confirmable))
        )
        self.editor = RunsEditor(tab, self._correct)
        self.effects, self.record, self.remarks = Table(), TextTable(0), label()
        self.effects.placeholder = "Each control's effect is listed here once a test is evaluated."
        self.views = pages(
            {
                "Effects": column(self.effects, self.remarks),
                "Runs": self.editor.panel,
                "Before and after": self.record,
            }
        )
        self.box.addWidget(split((self.editor.plots, 1), (self.views, 1), vertical=True))

    @property
    def shown_test(self) -> int:
        return -1 if self.tests.value is None else int(self.tests.value)

    @property
    def _day(self) -> TuningDay:
        return self.state.tests[self.shown_test]

    @property
    def _newest(self) -> Findings:
        """What comes next follows from these, whichever test is shown."""
        return self.state.tests[-1].findings_in(self.case.unit)

    def act(self) -> None:
        if paths := ask_files(self, "Load the export of the test day"):
            self.load(paths)

    def load(self, paths: Sequence[Path]) -> None:
        self.tab.read_export(paths, self._imported)

    def refresh(self, case: Case) -> None:
        days = self.state.tests
        titles = ("Doubtful: " * bool(day.doubts(case.unit)) + day.title for day in days)
        # The newest is first, and so is shown when a project is opened.
        self.tests.offer(dict(reversed(list(enumerate(titles)))))
        for widget in (self.tests, self._actions, self.save):
            widget.setEnabled(bool(days))
        day = self._day if days else None
        found = day.findings_in(case.unit) if day else None
        sentence = found.sentence if found else _INVITATION
        self.announce(case, sentence, [day], *(found.warnings if found else ()))
        self.editor.display(day)
        steps = self._newest.next_steps if days else ["Plan a test, run it, and load it here."]
        self.next_steps.setText("\n\n".join(steps))
        self.next_button.setVisible(bool(days))
        self.next_button.setText(
            "Plan the confirmation" if days and self._newest.confirmable else "Plan the next test"
        )
        outputs = found.outputs if found else ()
        tables = {each.tag.heading: effects_table(each.tag, each.effects) for each in outputs}
        rows = [{"output": output, **row} for output, table in tables.items() for row in table.rows]
        self.effects.draw(ResultTable([Column("output", "Output"), *EFFECT_COLUMNS], rows))
        self.remarks.setText(" ".join(found.remarks) if found else "")
        self.record.fill(
            RECORD_HEADERS, [row for record in found.records for row in record.rows] if found else []
        )

    def _imported(self, imported: Import) -> None:
        self._evaluate("Evaluate a test", imported.dataset, None)
        self.tab.banner.tell(imported.summary.warnings())

    def _correct(self, runs: Sequence[Run] | None) -> None:
        self._evaluate("Correct the runs", self._day.dataset, runs)

    def _evaluate(self, text: str, dataset: Dataset, runs: Sequence[Run] | None) -> None:
        def done(tests: tuple[TuningDay, ...]) -> None:
            edit_state(self.tab, text, lambda state: replace(state, tests=tests))
            self.tests.display(len(self.state.tests) - 1)
            self.tab.update_view()

        self.tab.run(
            text, evaluate_test, self.case, self.state.tests, self.state.plan, dataset, runs, done=done
        )

    def _remove(self) -> None:
        if self.tab.job_running:
            raise InputError("A test is still being evaluated. Wait until that has finished, or press Stop.")
        gone = self._day
        edit_state(
            self.tab, "Remove a test", lambda s: replace(s, tests=tuple(d for d in s.tests if d is not gone))
        )
