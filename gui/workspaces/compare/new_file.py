"""A model applied to a file that is no part of the project."""

from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from engine.core.text import with_unit
from engine.study.applying import Prediction, Status
from engine.study.trained import TrainedModel
from engine.study.verdict import prediction_accuracy, prediction_summary
from gui.widgets.assessment import draw_prediction, start_trend
from gui.widgets.controls import label, row
from gui.widgets.plot import Plot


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
        self.trend.start()

    def show_prediction(self, model: TrainedModel, prediction: Prediction, source: str) -> None:
        tag, rows = model.target_tag, range(len(prediction.status))
        self.summary.setText(
            f"{prediction_summary(model, prediction)} {prediction_accuracy(model, prediction)}"
        )
        self._save.setEnabled(True)
        x = start_trend(self.trend, prediction.time, rows, with_unit(tag.name, tag.unit), source)
        interval, outside = (prediction.low, prediction.high), prediction.rows_that_are(Status.OUTSIDE)
        draw_prediction(self.trend, x, prediction.measured, prediction.predicted, interval, outside)
