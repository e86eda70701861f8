"""The import preview: what the files hold, how they are read, and what is asked where that is unclear."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QPlainTextEdit,
    QScrollArea,
    QWidget,
)

from engine.core.errors import InputError
from engine.core.progress import Stopped, Update
from engine.core.text import listed, with_unit
from engine.core.worker import Crashed, Finished, Outcome
from engine.importing.cell_text import column_letter
from engine.importing.dataset import Dataset, Flag
from engine.importing.log import Import, Preview, describe
from engine.importing.options import Ambiguous, ImportOptions, Question, without_flags
from engine.importing.read import preview_files
from engine.importing.time.notation import parse_duration
from engine.importing.words import MONTHS
from engine.project.allocation import parts_of
from gui.jobs.pool import Job
from gui.problems import logged
from gui.widgets.cells import Cell
from gui.widgets.colours import Tone
from gui.widgets.controls import button, column, label, pages, row, split
from gui.widgets.importing.options_form import ImportForm
from gui.widgets.status import Banner, JobBar, make_primary
from gui.widgets.table import Table
from gui.workspace import Workspace

_SIZE = (1180, 660)  # Fits a screen of 1366×768.
_FORM_WIDTH = 310  # Leaves the rest to the tables.
_FRAME = (40, 60)  # Room for the window's frame and title on a smaller screen.
_ANSWERS_IN_A_ROW = 6  # Flags of the usual length fit beside the form.
_ROWS_SHOWN = 2000  # A preview is for checking the reading, not for browsing the data.
_WHY_MISSING = {
    Flag.OVER_RANGE: "over range",
    Flag.CALIBRATION: "calibration",
    Flag.SUBSTITUTED: "substituted",
    Flag.FAULT: "fault",
    Flag.STOPPED: "stopped",
    Flag.NOT_EXPORTED: "not exported",
}


class ImportDialog(QDialog):
    """Reads the files in a worker, and again after each change. `imported` carries the accepted `Import`."""

    imported = Signal(object)

    def __init__(self, paths: Sequence[Path], options: ImportOptions, tab: Workspace) -> None:
        super().__init__(tab)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"Import {listed((path.name for path in paths), most=3)}")
        self._paths, self._options, self._jobs = tuple(paths), options, tab.jobs
        self._job: Job | None = None
        self._changed_meanwhile = False
        self._result: Import | None = None

        self.form = ImportForm()
        self.form.edited.connect(self._edit)
        self.headline = label(bold=True, scale=1.1)
        self.banner = Banner()
        self.answers = QWidget()
        self._answer_row = QGridLayout(self.answers)
        self.file_table, self.value_table, self.tag_table = Table(), Table(), Table()
        self.summary = QPlainTextEdit(readOnly=True)
        self._file_caption = label(bold=True)
        self._pages = pages({"As read": self.value_table, "Tags": self.tag_table, "Summary": self.summary})
        self.job_bar = JobBar(self._stop)
        self.import_button = make_primary(button("Import", "Take the data as it is shown.", self._accept))
        self._reset = button("Guess again", "Forget every choice, and read the files afresh.", self._guess)
        self._lay_out()
        self.form.show_options(options, Preview(), len(paths) > 1)
        self._read()

    @property
    def busy(self) -> bool:
        return self._job is not None

    def done(self, result: int) -> None:
        if self._job is not None:
            self._job.ended.disconnect(self._ended)
            self._job.updated.disconnect(self.job_bar.display)
            self._stop()
            self._job = None
        super().done(result)

    def _lay_out(self) -> None:
        settings = QScrollArea(widgetResizable=True)
        settings.setFrameShape(QFrame.Shape.NoFrame)
        settings.setWidget(column(self.form, None))
        settings.setFixedWidth(_FORM_WIDTH)
        settings.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._answer_row.setContentsMargins(0, 0, 0, 0)
        self._answer_row.setAlignment(Qt.AlignmentFlag.AlignLeft)
        tables = split((column(self._file_caption, self.file_table), 1), (self._pages, 1), vertical=True)
        cancel = button("Cancel", "Close without importing.", self.reject)
        self.import_button.setDefault(True)
        grid = QGridLayout(self)
        grid.setHorizontalSpacing(14)
        grid.addWidget(settings, 0, 0, 4, 1)
        for place, widget in enumerate((self.headline, self.banner, self.answers, tables)):
            grid.addWidget(widget, place, 1)
        grid.setRowStretch(3, 1)
        grid.setColumnStretch(1, 1)
        grid.addWidget(row(self._reset, None), 4, 0)
        bottom = QHBoxLayout()
        bottom.setSpacing(8)
        bottom.addWidget(column(self.job_bar), 1)
        bottom.addWidget(self.import_button)
        bottom.addWidget(cancel)
        grid.addLayout(bottom, 4, 1)
        room = self.screen().availableGeometry()
        self.resize(min(_SIZE[0], room.width() - _FRAME[0]), min(_SIZE[1], room.height() - _FRAME[1]))

    def _edit(self, field: str, value: Any) -> None:
        if field == "interval_s" and value:
            try:
                value = parse_duration(value)
            except InputError as error:
                self.banner.tell(str(error), Tone.BAD)
                self.import_button.setEnabled(False)
                return
        change: dict[str, Any] = {field: None if value == "" else value}
        self._options = replace(self._options, **change)
        self._read()

    def _guess(self) -> None:
        self._options = ImportOptions()
        self._read()

    def _read(self) -> None:
        self._result = None
        self.import_button.setEnabled(False)
        self.answers.hide()
        if self._job is not None:
            self._changed_meanwhile = True
            self._job.stop()
            return
        self.headline.setText("Reading…")
        self.job_bar.display(Update("Opening"))
        self.job_bar.show()
        self._job = self._jobs.start(
            preview_files, self._paths, self._options, ended=self._ended, updated=self.job_bar.display
        )

    def _stop(self) -> None:
        self._changed_meanwhile = False
        if self._job is not None:
            self._job.stop()

    def _ended(self, outcome: Outcome) -> None:
        self._job = None
        if self._changed_meanwhile:
            self._changed_meanwhile = False
            self._read()
            return
        self.job_bar.hide()
        match outcome:
            case Finished(Preview() as preview):
                self._show(preview)
            case Stopped():
                self._show_nothing("Stopped.", "")
                self._offer({"Read again": self._read})
            case Crashed(details):
                self._show_nothing("Nothing was read.", logged(details))
            case _:
                self._show_nothing("Nothing was read.", str(outcome))

    def _show(self, preview: Preview) -> None:
        self.form.show_options(self._options, preview, len(self._paths) > 1)
        self._file_caption.setText(f"The first rows of {preview.file}")
        _fill_file(self.file_table, preview)
        if preview.imported is not None:
            self._show_result(preview.imported)
        elif isinstance(preview.problem, Ambiguous):
            self._ask(preview.problem.question, preview.found)
        else:
            self._show_nothing("This cannot be imported as it is.", without_flags(str(preview.problem)))

    def _show_result(self, imported: Import) -> None:
        self._result = imported
        lines = [without_flags(line) for line in imported.summary.lines()]
        units = [part.mark or "one without a mark" for part in parts_of(imported)]
        found = f" They are of {len(units)} units: {listed(units, 4)}." if units[1:] else ""
        self.headline.setText(describe(imported.dataset) + found)
        self.banner.tell([without_flags(warning) for warning in imported.summary.warnings()])
        _fill_values(self.value_table, imported.dataset)
        _fill_tags(self.tag_table, imported)
        self.summary.setPlainText("\n".join(lines) or "Every row and value was read as it stands.")
        self._pages.setTabText(2, f"Summary ({len(lines)})" if lines else "Summary")
        self._pages.show()
        self.import_button.setEnabled(True)

    def _show_nothing(self, headline: str, message: str, tone: Tone = Tone.BAD) -> None:
        self.headline.setText(headline)
        self.banner.tell(message, tone)
        self._pages.hide()

    def _ask(self, question: Question, found: ImportOptions) -> None:
        self._show_nothing("One thing is unclear.", question.text, Tone.ACCENT)
        if question.several:
            self._offer_ticks(question, found)
            return
        self._offer(
            {
                meaning[0].upper() + meaning[1:]: partial(self._edit, question.option, value)
                for value, meaning in question.answers.items()
            }
        )

    def _offer_ticks(self, question: Question, found: ImportOptions) -> None:
        ticks = {value: QCheckBox(text.replace("&", "&&")) for value, text in question.answers.items()}

        def keep(flags: Sequence[str]) -> None:
            earlier = self._options.good_quality  # Given for other columns, and still true of them.
            self._edit(question.option, ",".join(filter(None, [earlier, *(flags or ["none"])])))

        def answer() -> None:
            keep([value for value, tick in ticks.items() if tick.isChecked()])

        actions: dict[str, Callable[[], object]] = {"Keep the ticked": answer}
        if found.quality_column:
            # Where other columns do hold flags, those must go on counting.
            ignore = partial(self._edit, "quality_column", 0)
            actions["These are no flags"] = ignore if found.good_quality is None else partial(keep, [*ticks])
        self._offer(actions, list(ticks.values()))

    def _offer(self, actions: Mapping[str, Callable[[], object]], ticks: Sequence[QWidget] = ()) -> None:
        for old in self.answers.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly):
            old.hide()
            old.deleteLater()
        buttons = [button(text.replace("&", "&&"), "", action) for text, action in actions.items()]
        for place, widget in enumerate(ticks):
            self._answer_row.addWidget(widget, *divmod(place, _ANSWERS_IN_A_ROW))
        self._answer_row.addWidget(row(*buttons, None), len(ticks), 0, 1, _ANSWERS_IN_A_ROW + 1)
        self.answers.show()

    def _accept(self) -> None:
        # Clicking Import ends the editing of a field, which may have begun another reading.
        if (result := self._result) is not None:
            self.accept()
            self.imported.emit(result)


def _fill_file(table: Table, preview: Preview) -> None:
    """The first rows, with those that were taken for names, units and descriptions marked."""
    found = preview.found
    roles = {found.header_row: "Names", found.unit_row: "Units", found.description_row: "Descriptions"}

    def cell(row: int, column: int) -> Cell:
        text = "".join(preview.rows[row][column : column + 1])
        if row + 1 in roles:
            return Cell(text, tone=Tone.ACCENT, bold=row + 1 == found.header_row)
        return Cell(text, tone=Tone.MUTED if row + 1 < (found.first_data_row or 0) else None)

    table.fill_lazily(
        [column_letter(column) for column in range(max(map(len, preview.rows), default=0))],
        len(preview.rows),
        cell,
        [f"{row}  {roles.get(row, '')}" for row in range(1, len(preview.rows) + 1)],
    )


def _fill_values(table: Table, dataset: Dataset) -> None:
    """The first rows as they will be imported."""

    def cell(row: int, column: int) -> Cell:
        if column == 0:
            return Cell(row + 1 if dataset.time is None else _time_text(dataset.time[row]))
        shown = columns[column - 1]
        if np.isnan(value := float(shown.values[row])):
            flag = Flag.NONE if shown.flags is None else Flag(shown.flags[row])
            return Cell(None, _WHY_MISSING.get(flag, "missing"), tone=Tone.MUTED)
        return Cell(shown.words[int(value)]) if shown.words else Cell(value, f"{value:.10g}")

    columns = (*dataset.columns, *dataset.labels)
    names = [with_unit(column.name, column.unit) for column in columns]
    table.fill_lazily(
        ["Row" if dataset.time is None else "Time", *names], min(len(dataset), _ROWS_SHOWN), cell
    )


def _fill_tags(table: Table, imported: Import) -> None:
    """Each tag with how much of it is missing, and why."""
    reasons: dict[str, list[str]] = {}
    for entry in imported.summary.missing:
        reasons.setdefault(entry.tag, []).append(f"{entry.count:,} × {entry.reason}")

    def cell(row: int, column: int) -> Cell:
        tag = imported.dataset.columns[row]
        if column == 3:
            missing = int(np.count_nonzero(np.isnan(tag.values)))
            return Cell(missing, tone=Tone.WARNING if missing == len(tag.values) else None)
        return Cell((tag.name, tag.unit, tag.description, "", ", ".join(reasons.get(tag.name, ())))[column])

    headers = ["Tag", "Unit", "Description", "Missing values", "Status texts and flags"]
    table.fill_lazily(headers, len(imported.dataset.columns), cell)


def _time_text(time: np.datetime64) -> str:
    """With the month in letters, so that a wrong order of day and month catches the eye."""
    moment = time.astype("datetime64[ms]").item()
    return f"{moment.day} {MONTHS[moment.month - 1][:3]} {moment.year}  {str(time)[11:].removesuffix('.000')}"
