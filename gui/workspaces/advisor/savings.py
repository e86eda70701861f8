"""What the advice would have saved over the history, and that saving tried in the audit."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.advisor.case import Case
from engine.advisor.savings import estimate_savings, nox_indicators, savings_measure
from engine.audit.scoring.measures import effect_of, with_measure
from engine.audit.scoring.scores import score
from engine.plant.tag import Location
from gui.advising.page import Page
from gui.widgets.colours import Tone
from gui.widgets.controls import label, row
from gui.widgets.form import Choice, Form


class SavingsPanel(QWidget):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page, tab = page, page.tab
        self.sentence, self.audit = label(), Form()
        self.plant = self.audit.add(Choice(), "Plant", "The row of the audit that this unit belongs to.")
        self.indicator = self.audit.add(Choice(), "Indicator", "The indicator that the saving would lower.")
        tip = "Add the saving to the audit's improvement measures, and see what it does for the score."
        self.audit.add(row(tab.button("Try it in the audit", tip, self._try_in_audit), None))
        tip = "Advise on a hundred moments of the project's data, within the limits of the Optimise page."
        estimate = tab.button("Estimate the saving", tip, self._estimate)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(10, 0, 0, 0)
        for widget in (label("Over the history", bold=True), self.sentence, row(estimate, None), self.audit):
            layout.addWidget(widget)
        layout.addStretch()

    def refresh(self, case: Case) -> None:
        savings, audit = self._page.state.savings, self._page.tab.project.audit
        question = (
            "How much NOx would the advice have saved?"
            if case.settings.hold is None
            else "How much reagent would holding the set-point have saved?"
        )
        self.sentence.setText(savings.sentence if savings else question)
        self.plant.offer({(each.plant, each.year): each.label for each in reversed(audit.rows)})
        self.indicator.offer({indicator.key: indicator.name for indicator in nox_indicators(audit)})
        # With a set-point the saving is of reagent, which the audit's NOx indicators do not measure.
        of_nox = savings and savings.share > 0 and savings.set_point is None
        usable = of_nox and case.location is Location.STACK
        self.audit.setVisible(bool(usable and audit.rows and self.indicator.count()))

    def _estimate(self) -> None:
        self._page.work_out("Estimate the saving", estimate_savings, "savings")

    def _try_in_audit(self) -> None:
        page = self._page
        audit, (plant, year) = page.tab.project.audit, self.plant.value
        measure = savings_measure(page.case, page.state.savings, audit, plant, year, self.indicator.value)
        effect = effect_of(score(audit), [measure])
        if page.tab.document.edit(
            "Add improvement measure",
            lambda project: project.with_audit(lambda now: with_measure(now, measure)),
        ):
            page.tab.banner.tell(
                f"The score of {self.plant.currentText()} would go from {effect.score_before:.3f} to "
                f"{effect.score_after:.3f}, and its rank from {effect.rank_before} to {effect.rank_after}. "
                "The measure is now listed in the Scoring tab.",
                Tone.GOOD,
            )
