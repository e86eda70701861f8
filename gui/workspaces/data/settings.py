"""The left side of the Data tab: the files, the target, and the time between rows."""

from dataclasses import dataclass
from functools import partial

from engine.core.text import listed
from engine.data.edits import with_timing
from engine.data.plant import PlantData, with_points
from engine.data.recipe import Recipe
from engine.data.roles import with_default_inputs, with_target
from engine.importing.log import describe
from engine.importing.time.notation import format_duration, parse_duration
from engine.plant.tag import Role
from engine.plant.timeline import parse_step, step_text
from gui.widgets.controls import label
from gui.widgets.location import LocationChoice
from gui.workspace import Workspace
from gui.workspaces.data.importer import Importer
from gui.workspaces.data.page import edit_recipe, edit_slowly, tag_labels


@dataclass(frozen=True)
class _Shown:
    target: str | None
    interval: str
    resample: str
    points: bool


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
        self.location = LocationChoice(form, tab.document)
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
        self.location.refresh(recipe)
        self._tab.form.set_row_visible(self.interval, plant.dataset.time is None and not recipe.points)
        self._tab.form.set_row_visible(self.resample, not recipe.points)
        interval = format_duration(interval_s) if interval_s else ""
        self._tab.form.display(
            _Shown(
                recipe.target, interval, step_text(recipe.resample) if recipe.resample else "", recipe.points
            )
        )

    def _use_default_inputs(self) -> None:
        edit_slowly(self._tab, "Use the default inputs", lambda p: with_default_inputs(p.dataset, p.recipe))

    def _change_target(self, name: str) -> None:
        edit_slowly(self._tab, "Change the target", lambda p: with_target(p.dataset, p.recipe, name))

    def _edited(self, field: str, value: str | bool, caption: str) -> None:
        if isinstance(value, bool):
            action = "Take the rows for test runs" if value else "Take the rows for a trend"
            self._tab.attempt(lambda: edit_slowly(self._tab, action, partial(with_points, points=value)))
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
