"""Applying the viewed model to a file that is no part of the project: the page, and its controls."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from engine.core.errors import InputError
from engine.core.text import listed
from engine.importing.log import Import
from engine.study.prediction import FREE_RUN, Prediction, Reading, Status, Use, apply_model, write_prediction
from engine.study.trained import TrainedModel
from engine.study.verdict import prediction_accuracy, prediction_summary
from gui.jobs.threads import wait_for
from gui.widgets.assessment import draw_prediction, start_trend
from gui.widgets.colours import Tone
from gui.widgets.controls import label, row
from gui.widgets.files import ask_files, ask_save_path
from gui.widgets.form import Choice, Number
from gui.widgets.plot import Plot
from gui.workspace import Workspace

_DEFAULT_ROWS = 24  # A day of hourly data.
_READINGS = {
    None: "Never (free run)",
    Reading.RECALIBRATION: "To recalibrate",
    Reading.HORIZON: "To forecast",
    Reading.WARMUP: "To warm up",
}
_READINGS_TIP = """Whether the model may read the analyser's values in the new file.
Never: it stands in for the analyser.
To recalibrate: after each block of rows it is corrected for the plant's drift.
To forecast: it reads the values that are at least so many rows old.
To warm up: it starts from the first values, and then runs free."""


class NewFilePage(QWidget):
    def __init__(self, save: QPushButton) -> None:
        super().__init__()
        self.summary, self.trend, self._save = label(), Plot(), save
        top = row(self.summary, save)
        top.setContentsMargins(6, 4, 4, 0)
        save.setFixedWidth(save.sizeHint().width())
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(top)
        layout.addWidget(self.trend, 1)
        self.clear()

    def clear(self) -> None:
        self.summary.setText(
            "Press “Apply to a file…”, or drop an export here, to run the selected model on new data. "
            "The project's own data stays as it is."
        )
        self._save.setEnabled(False)
        self.trend.explain("The prediction for the file will be drawn here.")

    def show_prediction(self, model: TrainedModel, prediction: Prediction, source: str) -> None:
        tag, rows = model.target_tag, range(len(prediction.status))
        self.summary.setText(
            f"{prediction_summary(model, prediction)} {prediction_accuracy(model, prediction)}"
        )
        self._save.setEnabled(True)
        x = start_trend(self.trend, prediction.time, rows, tag.heading, source)
        interval, outside = (prediction.low, prediction.high), prediction.rows_that_are(Status.OUTSIDE)
        draw_prediction(self.trend, x, prediction.measured, prediction.predicted, interval, outside)


class NewFileControls:
    """Adds its settings to the tab's form. The file and its prediction stay out of the project."""

    def __init__(
        self, tab: Workspace, viewed: Callable[[], TrainedModel], reveal: Callable[[], None]
    ) -> None:
        self._tab, self._viewed, self._reveal = tab, viewed, reveal
        self._file: Import | None = None
        self._result: tuple[TrainedModel, Prediction] | None = None
        self.page = NewFilePage(tab.button("Save as CSV…", "Save a prediction for each row.", self._save))
        form = tab.form
        form.heading("New file")
        self.reading = form.add(Choice(_READINGS), "Read analyser", _READINGS_TIP)
        self.rows = form.add(
            Number(1, 1_000_000), "Rows", "The length of a block, a forecast or the warm-up."
        )
        self.rows.setValue(_DEFAULT_ROWS)
        form.set_row_visible(self.rows, False)
        form.add(tab.button("Apply to a file…", "Run the selected model on another export.", self._ask))
        self.reading.chosen.connect(self._settings_changed)
        self.rows.valueChanged.connect(self._settings_changed)

    def open(self, paths: Sequence[Path]) -> None:
        self._tab.read_export(paths, self._take)

    def refresh(self) -> None:
        """Show the prediction for as long as its model is in the project and in view."""
        model = self._viewed()
        if self._file and self._result and self._result[0].delivered is model.delivered:
            self.page.show_prediction(model, self._result[1], listed(self._file.summary.files, 3))
        else:
            self.page.clear()

    def forget(self) -> None:
        self._file = self._result = None

    def _use(self) -> Use:
        return Use(self.reading.value, round(self.rows.value())) if self.reading.value else FREE_RUN

    def _ask(self) -> None:
        if paths := ask_files(self._tab, "Apply the model to"):
            self.open(paths)

    def _take(self, imported: Import) -> None:
        self._file = imported
        self._apply()
        self._tab.banner.tell(imported.summary.warnings())

    def _settings_changed(self) -> None:
        self._tab.form.set_row_visible(self.rows, self.reading.value is not None)
        if not self._tab.job_running:
            self._tab.attempt(self._apply)

    def _apply(self) -> None:
        if self._file is None:
            return
        model, use = self._viewed(), self._use()

        def done(prediction: Prediction) -> None:
            if use != self._use():
                self._apply()
                return
            self._result = model, prediction
            self._reveal()

        self._tab.run("Applying the model", apply_model, model, self._file.dataset, use, done=done)
        self._result = None
        self.page.clear()

    def _save(self) -> None:
        if self._result is None:
            raise InputError("There is no prediction to save. Apply a model to a file first.")
        if path := ask_save_path(self._tab, "Save the prediction", "prediction.csv", "CSV table (*.csv)"):
            wait_for(self._tab, "Saving…", partial(write_prediction, self._result[1], path))
            self._tab.banner.tell(f"Saved '{path.name}'.", Tone.GOOD)
