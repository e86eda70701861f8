"""The Monitor page: measured and expected NOx, and the events."""

import numpy as np

from engine.advisor.case import Case
from engine.advisor.monitoring.events import Event, EventKind
from engine.advisor.monitoring.monitor import Monitoring, monitor
from engine.advisor.settings import Period
from engine.core.errors import InputError
from engine.core.text import figure
from engine.plant.timeline import position_text
from gui.advising.page import Page, TextTable, edit_settings
from gui.advising.periods import TimePlot
from gui.tabs import Tab
from gui.widgets.cells import Cell
from gui.widgets.colours import Tone, colour
from gui.widgets.controls import label, split
from gui.widgets.shading import Shading
from gui.workspace import Workspace

_TONES = {EventKind.LIMIT: Tone.BAD, EventKind.SHIFT: Tone.BAD}


class MonitorPage(Page):
    action = "Check the data"
    action_tip = "Compare NOx with what the settings explain, and check the sensors and the permit."
    uses_replay = True

    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        form = self.form
        tip = "Zoom the trend to a period, and check it as if its end were now."
        form.add(tab.button("Replay the zoomed period", tip, self._replay_view))
        form.heading("Permit")
        self.permit = form.add(label())
        tip = "The permit is typed in the Emissions tab, and checked there and here."
        form.add(tab.button("Change the permit", tip, lambda: tab.tab_wanted.emit(Tab.EMISSIONS)))
        tip = "A smaller shift of NOx is never reported. Where NOx often wanders, it takes a larger one."
        form.fold().number("smallest_shift_percent", "Smallest shift", tip, (1, 100), unit="%")
        self.plot = TimePlot(f"Press '{self.action}' to draw measured against expected NOx.")
        self.events = TextTable(2, "No event is listed.")
        self._drawn: tuple[Monitoring | None, str] | None = None
        self.events.picked.connect(self._zoom_to)
        self.events.add_link("Why?", self._explain)
        self.box.addWidget(split((self.plot, 3), (self.events, 2), vertical=True))

    def act(self) -> None:
        self.work_out(self.action, monitor, "monitoring")

    def refresh(self, case: Case) -> None:
        found = self.state.monitoring
        typed = [
            (case.recipe.title(each.tag), each.value, each.averaging.label)
            for each in case.permit.limits
            if each.value
        ]
        lines = [f"{tag}: {figure(value)}, {averaging}" for tag, value, averaging in typed]
        self.permit.setText("\n".join(lines) or "No limit is typed yet.")
        invitation = "Add the latest export, or check the data that the project holds."
        self.announce(
            case, found.sentence if found else invitation, [found], *(found.warnings if found else ())
        )
        # Drawing again would undo the user's zoom.
        if self._drawn != (found, colour(Tone.INK).name()):
            self._drawn = found, colour(Tone.INK).name()
            self.plot.begin(
                found.signals.target_tag if found else case.unit.target, not found or found.time_axis
            )
            if found:
                self._draw(found)
            rows = [_event_row(event, found.time_axis) for event in found.events] if found else []
            self.events.fill(["When", "Event", "Evidence"], rows)

    def _draw(self, found: Monitoring) -> None:
        plot, now = self.plot, found.now
        x = plot.places(found.positions)
        # The measurement is the evidence, so nothing is drawn over it.
        plot.line(x[:now], found.signals.target, "Measured", Tone.INK).setZValue(10)
        if np.isfinite(found.expected).any():
            followed = bool(self.tab.project.folder)
            name = "90% interval, analyser read" if followed else "90% interval"
            plot.line(x[:now], found.expected[:now], "Expected", 0)
            plot.band(x[:now], *found.interval(followed=followed), name, 0)
            ahead, width = found.estimate[now - 1 :], found.half_width[now - 1 :]
            plot.line(x[now - 1 :], ahead, "Forecast", 2, width=2)
            plot.band(x[now - 1 :], ahead - width, ahead + width, "", 2)
        if found.stood_in.any():
            plot.points(
                x[:now][found.stood_in], found.estimate[:now][found.stood_in], "Model standing in", 3, size=4
            )
        if found.permit is not None:
            plot.line(x, found.permit_mean, "Permit mean", 1)
            plot.level(found.permit, "Permit limit", Tone.BAD)
        for tone in (Tone.WARNING, Tone.BAD):
            events = (event for event in found.events if _TONES.get(event.kind, Tone.WARNING) is tone)
            if spans := [plot.places(span) for event in events for span in event.spans]:
                starts, ends = np.sort(spans, axis=0).T
                plot.add(Shading((starts, ends), colour(tone, 0.13)), ignoreBounds=True).setZValue(-20)

    def _explain(self, row: int) -> None:
        if found := self.state.monitoring:
            self.tab.explain(*found.events[row].subject(self.tab.project.plant.dataset))

    def _zoom_to(self, row: int) -> None:
        if found := self.state.monitoring:
            event = found.events[row]
            start, end = self.plot.places((event.start, event.end))
            room = max(end - start, 120 * float(np.diff(found.positions[-2:])[0])) / 2
            self.plot.item.setXRange(max(start - room, self.plot.places(found.positions)[0]), end + room)

    def _replay_view(self) -> None:
        if self.state.monitoring is None:
            raise InputError("Check the data first, then zoom the trend to the period.")
        period = Period(*map(self.plot.position, self.plot.item.viewRange()[0]))
        edit_settings(self.tab, "Replay a period", lambda settings: settings.with_period("replay", period))
        self.act()


def _event_row(event: Event, time_axis: bool) -> list[Cell]:
    end = "still going on" if event.ongoing else position_text(event.end, time_axis)
    kind = Cell(event.kind.capitalize(), tone=_TONES.get(event.kind, Tone.WARNING), bold=event.ongoing)
    return [Cell(f"{position_text(event.start, time_axis)}\n{end}"), kind, Cell(event.message)]
