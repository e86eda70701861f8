"""The advisor's sheets: monitoring, advice, proof, and the log."""

import math
from collections.abc import Sequence

from engine.advisor.case import Case
from engine.advisor.monitoring.monitor import Monitoring
from engine.advisor.optimisation.advice import Advice
from engine.advisor.optimisation.tasks import GOING_BACK
from engine.advisor.state import Result, log_table, out_of_date
from engine.core.arrays import block_means
from engine.core.errors import InputError
from engine.core.text import with_unit
from engine.effects.effect import Effect, Unknown, effects_table
from engine.plant.tag import Tag
from engine.plant.timeline import position_text
from engine.project.project import Project
from engine.reports.book import Book
from engine.reports.charts import xy_chart
from engine.reports.sheet import MOST_SERIES_ROWS, Sheet

NEVER_CONTROLS = "Fluewise advises and never controls. Every move is the operator's decision."


def add_advice(book: Book, project: Project) -> None:
    """A sheet for each result that the project holds."""
    state, writer = project.advisor, _Writer(book, project)
    if state.monitoring:
        writer.monitoring(state.monitoring)
    if state.advice:
        writer.advice(state.advice)
    if state.proof or state.savings:
        writer.proof()
    if state.log:
        writer.log()


def add_effects(sheet: Sheet, target: Tag, effects: Sequence[Effect | Unknown]) -> None:
    sheet.heading(f"Each control's effect on {target.heading}")
    sheet.draw(effects_table(target, effects))


class AdvisorBook:
    """Makes sheets that say where their data is simulated, and their results out of date."""

    def __init__(self, book: Book, project: Project) -> None:
        self._book, self._state = book, project.advisor
        self._simulated = bool(project.data and project.data.dataset.simulated)
        self.case: Case | None
        try:
            self.case = project.advisor.case(project.data, project.study)
        except InputError:
            self.case = None

    def sheet(self, name: str, title: str, subtitle: str = "", *, landscape: bool = True) -> Sheet:
        sheet = self._book.sheet(name, landscape=landscape)
        sheet.title(title, subtitle)
        if self._simulated:
            sheet.paragraph("The data is simulated. These results describe no real plant.", "warning")
        return sheet

    def caveats(
        self, sheet: Sheet, result: Result, warnings: tuple[str, ...] = (), *, of_models: bool = True
    ) -> None:
        """Warnings `of_models` are left out where a result hardly rests on them."""
        if out_of_date(result, self.case, self._state.tuning):
            sheet.paragraph(
                "Out of date: the models, the data or the settings have changed since.", "warning"
            )
        general = self.case.unit.warnings if self.case and of_models else ()
        for warning in dict.fromkeys([*warnings, *general]):
            sheet.paragraph(warning, "warning")


class _Writer(AdvisorBook):
    def monitoring(self, found: Monitoring) -> None:
        sheet = self.sheet("Monitoring", "Monitoring", found.sentence)
        self.caveats(sheet, found, found.warnings)
        if found.events:
            rows = [
                [
                    position_text(e.start, found.time_axis),
                    position_text(e.end, found.time_axis),
                    e.kind,
                    e.message,
                ]
                for e in found.events
            ]
            sheet.table(["From", "To", "Kind", "What happened"], rows)
        size, target = -(-found.now // MOST_SERIES_ROWS), found.signals.target_tag
        averaged = f"Each row is the mean of {size} rows." if size > 1 else ""
        title = f"{target.heading}, measured and expected"
        series = self.sheet("Monitored NOx", title, averaged, landscape=False)
        places = found.positions[: found.now : size]
        stamps = (1000 * places).astype("datetime64[ms]") if found.time_axis else places.astype(int) + 1
        columns = [
            block_means(values[: found.now], size) for values in (found.signals.target, found.expected)
        ]
        headers = ["Time" if found.time_axis else "Row", "Measured", "Expected"]
        block = series.table(headers, zip(stamps, *columns, strict=True), freeze=True)
        axes = ("" if found.time_axis else "Row", target.heading)
        sheet.add_chart(xy_chart(block, 0, [1, 2], "Measured, and expected from the settings", axes))

    def advice(self, advice: Advice) -> None:
        title = f"Advice for {position_text(advice.position, advice.time_axis)}"
        sheet = self.sheet("Advice", title, advice.sentence, landscape=False)
        self.caveats(sheet, advice, advice.warnings)
        if advice.tasks:
            sheet.paragraph(" ".join(advice.notes))
            sheet.heading("Steps, in order")
            sheet.draw(advice.steps)
            sheet.paragraph(f"{GOING_BACK} {NEVER_CONTROLS}")
        for told in advice.suggestions:
            sheet.paragraph(told)
        if advice.dosing and advice.dosing.table.rows:
            sheet.heading("Reagent")
            sheet.draw(advice.dosing.table)
        if advice.effects:
            add_effects(sheet, advice.nox.tag, advice.effects)
        for told in advice.stays:
            sheet.paragraph(told)
        sheet.heading("Steady values")
        rows = [
            (each.tag.heading, *(v if math.isfinite(v) else "Not known" for v in (each.now, each.expected)))
            for each in advice.outcomes
            if not advice.tasks or each.now != each.expected
        ]
        sheet.table(["Output", "Now", "Expected"], rows)
        if advice.trade_off:
            nox = with_unit("Lowest NOx", advice.nox.tag.unit)
            sheet.heading("NOx against efficiency")
            block = sheet.table(
                ["O2 (%)", nox, "Efficiency gained (points)", "Keeps the limits"],
                ([p.oxygen, p.nox, p.efficiency, "Yes" if p.allowed else "No"] for p in advice.trade_off),
                ["0.00", "", "+0.00;-0.00;0.00"],
            )
            axes = ("Efficiency gained (points)", nox)
            sheet.add_chart(xy_chart(block, 2, [1], "The lowest NOx at each O2 level", axes, markers=True))

    def proof(self) -> None:
        sheet = self.sheet("Proof", "What has been saved, and what could be")
        if proof := self._state.proof:
            sheet.heading("Before and after a change")
            sheet.paragraph(proof.sentence)
            self.caveats(sheet, proof)
            sheet.facts(proof.facts)
        if savings := self._state.savings:
            sheet.heading("Over the history")
            sheet.paragraph(savings.sentence)
            self.caveats(sheet, savings)

    def log(self) -> None:
        sheet = self.sheet("Advice log", "Accepted and declined advice")
        sheet.draw(log_table(self._state.log), freeze=True)
