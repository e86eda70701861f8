"""The Nowcast page: the NOx that enters now, drawn over its analyser on the unseen rows."""

from functools import partial
from pathlib import Path

from engine.core.errors import InputError
from engine.data.plant import PlantData
from engine.importing.options import without_flags
from engine.nowcast.unit import ASSUMED, Nowcasts, learn_nowcasts
from gui.jobs.threads import wait_for
from gui.widgets.colours import Tone
from gui.widgets.controls import label, split
from gui.widgets.files import WORKBOOK, ask_save_path
from gui.widgets.form import Choice
from gui.widgets.plot import Plot
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.scr.page import ScrPage


class NowcastPage(ScrPage):
    action = "Save the sheet of blocks…"
    action_tip = "The gains, lags and limits for the control system, as an Excel workbook."

    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        self._learnt: tuple[PlantData, Nowcasts] | None = None
        self.analyser = self.form.add(Choice(), "Analyser", "The one to draw.")
        self.analyser.chosen.connect(lambda: tab.attempt(tab.update_view))
        self.form.add(label("The plot opens on an unseen ramp. Double-click it for all the unseen rows."))
        self.form.add(label(ASSUMED))
        save = partial(self._save, "nowcast.py", "Python file (*.py)")
        self.python = self.form.add(tab.button("Save as Python…", "The same nowcast, as one file.", save))
        self.plot, self.table = Plot("The nowcast is drawn here, over its analyser."), Table()
        self.box.addWidget(split((self.plot, 4), (self.table, 1), vertical=True))

    @property
    def found(self) -> Nowcasts | None:
        """None until it has been learnt from the data as it now is."""
        plant, (learnt_from, found) = self.tab.project.plant, self._learnt or (None, None)
        is_current = (
            learnt_from and learnt_from.dataset is plant.dataset and learnt_from.recipe == plant.recipe
        )
        return found if is_current else None

    def act(self) -> None:
        self._save("nowcast.xlsx", WORKBOOK)

    def refresh(self) -> None:
        plant, found = self.tab.project.plant, self.found
        if found is None:
            self.tab.headline.setText("Learning the analysers' delays and purges…")
            self.tab.warnings.clear()
            self.plot.start()
            self.table.fill([], [])
            self.tab.compute(partial(learn_nowcasts, plant), partial(self._keep, plant), "nowcast")
            return
        self.tab.headline.setText(found.headline)
        self.tab.warnings.tell([without_flags(warning) for warning in found.warnings])
        self.table.draw(found.table)
        self.analyser.offer(dict(enumerate(each.blocks.analyser.tag.title for each in found.each)))
        each = found.each[self.analyser.value] if found.each else None
        if each is None or (trial := each.trial) is None:
            self.plot.explain("There is no nowcast to draw.")
            return
        self.plot.start("" if found.dated else "Seconds", each.blocks.analyser.tag.heading, time=found.dated)
        if found.dated:
            self.plot.follow(each.blocks.analyser.tag.name)
        self.plot.line(trial.seconds, trial.later, "What entered, as read later", Tone.MUTED, dashed=True)
        self.plot.line(trial.seconds, trial.analyser, "Analyser", 1)
        self.plot.line(trial.seconds, trial.nowcast, "Nowcast, not used" if each.lack else "Nowcast", 0)
        self.plot.item.setAutoVisible(y=True)
        self.plot.item.setXRange(*trial.ramp, padding=0)

    def _keep(self, plant: PlantData, found: Nowcasts) -> None:
        self._learnt = plant, found
        if self.isVisible():
            self.tab.update_view()

    def _save(self, name: str, kinds: str) -> None:
        if not (found := self.found) or not found.working:
            raise InputError(
                "There is no nowcast to save." if found else "The nowcast is still being learnt."
            )
        if path := ask_save_path(self, "Save the nowcast", name, kinds):
            wait_for(self, "Saving…", partial(_write, found, path))
            self.tab.banner.tell(f"Saved '{path.name}'.", Tone.GOOD)


def _write(found: Nowcasts, path: Path) -> None:
    # Imported here, so that the tab opens without loading the spreadsheet library.
    from engine.reports.nowcast import export_nowcasts

    export_nowcasts(found, path)
