"""Where a model errs: over time, against load, and how long an error lasts."""

import numpy as np
from PySide6.QtWidgets import QSplitter

from engine.core.text import with_unit
from engine.evaluation.errors import autocorrelation
from engine.study.trained import TrainedModel
from gui.widgets.assessment import start_test_trend, with_gaps
from gui.widgets.plot import Plot
from gui.workspaces.compare.axes import elapsed

_MOST_LAGS = 120


class ResidualsPage(QSplitter):
    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False)
        self.over_time, self.against_load, self.autocorrelation = Plot(), Plot(), Plot()
        for plot in (self.over_time, self.against_load, self.autocorrelation):
            self.addWidget(plot)
        self.setSizes([4000, 3000, 3000])

    def show_model(self, model: TrainedModel, load: int) -> None:
        test, tag = model.assessment.test, model.input_tags[load]
        residuals = model.assessment.residuals[test]
        name = with_unit("Measured − predicted", model.target_tag.unit)

        x = start_test_trend(self.over_time, model, name, "Over time")
        x, line = with_gaps(x, residuals)
        self.over_time.line(x, line)
        self.over_time.level(0)

        self.against_load.start(with_unit(tag.name, tag.unit), name, title=f"Against {tag.name}")
        self.against_load.points(model.signals.inputs[test, load], residuals, size=4)
        self.against_load.level(0)

        correlations = autocorrelation(residuals, min(_MOST_LAGS, len(residuals) // 4))
        lags, unit = elapsed(np.arange(len(correlations), dtype=float), model.step_s)
        self.autocorrelation.start(f"Lag ({unit})", "Autocorrelation", title="How long an error lasts")
        self.autocorrelation.line(lags, correlations, width=2)
        self.autocorrelation.level(0)
