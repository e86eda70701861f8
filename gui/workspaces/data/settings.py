"""The left side of the Data tab: the files, the target, and the time between rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCompleter

from engine.core.text import listed
from engine.data.edits import with_stamps, with_time_zone, with_timing
from engine.data.plant import PlantData, with_points
from engine.data.recipe import Recipe
from engine.data.roles import with_default_inputs, with_target
from engine.importing.log import describe
from engine.importing.time.notation import format_duration, parse_duration
from engine.importing.time.zones import zone_names
from engine.plant.tag import Role
from engine.plant.timeline import parse_step, step_text
from engine.project.descriptions import with_clock
from gui.widgets.controls import label
from gui.workspace import Workspace
from gui.workspaces.data.importer import Importer
from gui.workspaces.data.page import edit_recipe, edit_slowly, tag_labels


@dataclass(frozen=True)
class _Shown:
    target: str | None
    interval: str
    resample: str
    points: bool
    stamps_at_end: bool
    time_zone: str


class Settings:
    def __init__(self, tab: Workspace, importer: Importer) -> None:
        self._tab, form = tab, tab.form
        form.heading("Data")
        self.extent = form.add(label())
        tip = "Add next month's export to this data. Tags are matched by name, and your settings stay."
        form.add(tab.button("Add later files…", tip, lambda: importer.pick(adding=True)))
        tip = "Read historian exports in place of the present data."
        form.add(tab.button("Import other files…", tip, importer.pick))
        form.heading("What to model")
        self.target = form.choice("target", "Target", "The tag that the models predict, usually NOx.", {})
        self.roles = form.add(label())
        form.add(
            tab.button(
                "Use the default inputs",
                "Make an input of every tag except clocks, counters, constants and what follows the "
                "target instead of causing it.",
                self._use_default_inputs,
            )
        )
        form.heading("Time")
        self.points = form.check(
            "points",
            "Each row is a test run",
            "For a contractor's or a test bed's table of steady runs. Their order means nothing, so there "
            "are no delays and no periods, and models are judged on runs that are left out.",
        )
        self.interval = form.text(
            "interval",
            "Row interval",
            "The time between two rows, such as 2 s or 1 h. The files have no clock.",
        )
        self.interval.setPlaceholderText("unknown")
        self.resample = form.text(
            "resample",
            "Average over",
            "Model the means of a time, such as 5 min, or of a number of rows. "
            "It smooths fast data and speeds up training.",
        )
        self.resample.setPlaceholderText("no averaging")
        self.stamps = form.choice(
            "stamps_at_end",
            "A row's time is",
            "With 'Its end', the hour stamped 01:00 is the day's first. "
            "It holds for all units of these files.",
            {False: "Its start", True: "Its end"},
        )
        self.time_zone = form.text(
            "time_zone",
            "Summer time",
            "The time zone, such as Europe/Berlin, if the plant's clock is put forward in summer. "
            "It holds for all units of these files.",
        )
        self.time_zone.setPlaceholderText("clock never changes")
        self.time_zone.textEdited.connect(self._offer_zones)
        form.edited.connect(self._edited)

    def refresh(self) -> None:
        plant = self._tab.project.plant
        recipe, interval_s = plant.recipe, plant.recipe.interval_s or plant.dataset.interval_s
        self.extent.setText(f"{listed(plant.summary.files, 3)}\n{describe(plant.dataset)}".strip())
        counts = (
            f"{role.capitalize()}: {len(recipe.with_role(role))}" for role in Role if role is not Role.TARGET
        )
        self.roles.setText("\n".join(counts))
        self.target.offer(({} if recipe.target else {None: "Choose a tag"}) | tag_labels(recipe))
        self._tab.form.set_row_visible(self.interval, plant.dataset.time is None and not recipe.points)
        self._tab.form.set_row_visible(self.resample, not recipe.points)
        for field in (self.stamps, self.time_zone):
            self._tab.form.set_row_visible(field, plant.dataset.time is not None and not recipe.points)
        interval = format_duration(interval_s) if interval_s else ""
        step = step_text(recipe.resample) if recipe.resample else ""
        clock = plant.dataset.stamps_at_end, plant.dataset.time_zone
        self._tab.form.display(_Shown(recipe.target, interval, step, recipe.points, *clock))

    def _offer_zones(self) -> None:
        """At the first letter, because listing the zones takes a moment."""
        if self.time_zone.completer() is None:
            zones = QCompleter(zone_names(), self.time_zone)
            zones.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
            zones.setFilterMode(Qt.MatchFlag.MatchContains)
            self.time_zone.setCompleter(zones)
            zones.activated.connect(lambda zone: self._edited("time_zone", zone, ""))

    def _change_clock(self, label: str, change: Callable[[PlantData], PlantData]) -> None:
        self._tab.banner.clear()
        self._tab.document.edit(label, lambda project: with_clock(project, change))

    def _use_default_inputs(self) -> None:
        edit_slowly(self._tab, "Use the default inputs", lambda p: with_default_inputs(p.dataset, p.recipe))

    def _change_target(self, name: str) -> None:
        edit_slowly(self._tab, "Change the target", lambda p: with_target(p.dataset, p.recipe, name))

    def _edited(self, field: str, value: str | bool, caption: str) -> None:
        if field == "stamps_at_end":
            self._change_clock("Change what a row's time is", partial(with_stamps, at_end=bool(value)))
        elif field == "time_zone":
            self._change_clock("Change summer time", partial(with_time_zone, zone=str(value)))
        elif isinstance(value, bool):
            action = "Take the rows for test runs" if value else "Take the rows for a trend"
            self._tab.attempt(lambda: edit_slowly(self._tab, action, partial(with_points, points=value)))
            self.refresh()  # A refusal takes the tick back.
        elif field == "target":
            self._tab.attempt(lambda: self._change_target(value))
        else:
            self._change_timing(field, value, caption)

    def _change_timing(self, field: str, text: str, caption: str) -> None:
        def change(plant: PlantData) -> Recipe:
            recipe = plant.recipe
            if field == "interval":
                return with_timing(
                    plant.dataset, recipe, parse_duration(text) if text else None, recipe.resample
                )
            return with_timing(plant.dataset, recipe, recipe.interval_s, parse_step(text) if text else None)

        what = "averaging" if field == "resample" else caption.lower()
        edit_recipe(self._tab, f"Change the {what}", change)
