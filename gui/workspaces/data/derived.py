"""Derived tags: formulas, and emissions in mg/Nm³ at a reference oxygen."""

from PySide6.QtWidgets import QCheckBox

from engine.core.errors import InputError
from engine.data.analysis.summary import OFTEN_MISSING
from engine.data.analysis.trends import Glance, glance_at
from engine.data.edits import Conversion, with_conversion, with_derived, with_formula, without_derived
from engine.data.formula import reference
from engine.data.plant import PlantData
from engine.data.recipe import Recipe
from engine.plant.measures import AIR_OXYGEN, REFERENCE_OXYGEN, US_AIR_OXYGEN
from engine.plant.tag import Quantity, Tag
from gui.widgets.cells import Cell, Entry
from gui.widgets.colours import Tone
from gui.widgets.controls import label, row, split
from gui.widgets.form import Choice, Form, Number
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.data.page import Page, selected, tag_label, tag_labels, text_field

_FORMULA_TIP = (
    "Tags in square brackets, numbers, + - * / ^, the comparisons < and >, and the functions "
    "ABS, SQRT, EXP, LN, LOG10, MIN, MAX, SUM, AVERAGE and IF."
)


class DerivedPage(Page):
    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        self.table = Table(
            whole_rows=True, placeholder="There is no derived tag yet. Add a formula or a conversion above."
        )
        self.table.horizontalHeader().setStretchLastSection(True)
        self.table.entered.connect(self._change_formulas)
        forms = split((self._formula_form(), 1), (self._conversion_form(), 1))
        forms.setHandleWidth(24)
        self.box.addWidget(forms)
        self.box.addWidget(label("Derived tags. Give them a role in the tag table.", bold=True))
        self.box.addWidget(self.table, 1)
        self.box.addWidget(row(None, tab.button("Remove", "Remove the selected derived tags.", self._remove)))

    def _formula_form(self) -> Form:
        form = Form()
        form.heading("A tag from a formula")
        self.name = form.add(text_field("What the new tag is called.", "Top mill share"), "Name")
        self.unit = form.add(text_field("The unit of the result."), "Unit")
        self.formula = form.add(text_field(_FORMULA_TIP, "[Mill E] / [Total coal]"), "Formula")
        self.insert = form.add(Choice(), "Insert", "Write a tag into the formula.")
        self.insert.chosen.connect(self._insert)
        self.formula.returnPressed.connect(lambda: self.tab.attempt(self._add))
        form.add(row(None, self.tab.button("Add tag", "Work the formula out on every row.", self._add)))
        return form

    def _conversion_form(self) -> Form:
        form = Form()
        form.heading("An emission as the permit states it")
        self.emission = form.add(Choice(), "Emission", "The measured NOx, CO or other emission.")
        self.oxygen = form.add(Choice(), "Correct with", "The O2 measured at the same place as the emission.")
        usual = ", ".join(f"{level:g}% for {fuel}" for fuel, level in REFERENCE_OXYGEN.items())
        self.level = form.add(
            Number(0, 20, 1, "% O2"), "Reference", f"The permit's reference oxygen: {usual}."
        )
        self.level.setValue(REFERENCE_OXYGEN["coal"])
        self.to_mg, self.us_air = QCheckBox("ppm to mg/Nm³"), QCheckBox("US rules (air at 20.9%)")
        self.to_mg.setChecked(True)
        self.to_mg.setToolTip("1 ppm of NOx, counted as NO₂, is 2.0525 mg/Nm³.")
        self.us_air.setToolTip("Take air to hold 20.9% oxygen, not 21%.")
        form.add(row(self.to_mg, self.us_air, None))
        tip = "Add the converted tag. If the emission is the target, the new tag becomes the target."
        form.add(row(None, self.tab.button("Convert", tip, self._convert)))
        return form

    def refresh(self) -> None:
        recipe = self.recipe
        self.insert.offer({None: "a tag…"} | tag_labels(recipe))
        raw = [
            tag for tag in recipe.tags if recipe.formula(tag.name) is None or tag.quantity is Quantity.OXYGEN
        ]
        emissions = sorted(
            (tag for tag in raw if tag.quantity.is_emission), key=lambda tag: not tag.role.is_output
        )
        self.emission.offer(
            {tag.name: tag_label(tag) for tag in emissions} or {None: "No tag is an emission"}
        )
        oxygen = {tag.name: tag_label(tag) for tag in raw if tag.quantity is Quantity.OXYGEN}
        self.oxygen.offer({**oxygen, "": "No O2 correction"})
        self.compute(
            lambda prepared: [glance_at(prepared, derived.name) for derived in recipe.derived], self._fill
        )

    def _fill(self, glances: list[Glance]) -> None:
        rows = [
            [
                Cell(derived.name),
                Cell(self.recipe.tag(derived.name).unit),
                Cell(glance.low),
                Cell(glance.high),
                Cell(
                    glance.missing,
                    text=f"{glance.missing:.1%}",
                    tone=Tone.WARNING if glance.missing > OFTEN_MISSING else None,
                ),
                Cell(derived.formula, editable=True, tooltip=_FORMULA_TIP),
            ]
            for derived, glance in zip(self.recipe.derived, glances, strict=True)
        ]
        self.table.fill(("Tag", "Unit", "Lowest", "Highest", "Missing", "Formula"), rows)

    def _insert(self, name: str | None) -> None:
        if name is not None:
            self.insert.display(None)
            self.formula.insert(reference(name))
            self.formula.setFocus()

    def _add(self) -> None:
        tag, formula = Tag(self.name.text(), self.unit.text().strip()), self.formula.text().strip()
        if self.edit("Add derived tag", lambda plant: with_derived(plant.recipe, tag, formula)):
            for field in (self.name, self.unit, self.formula):
                field.clear()

    def _convert(self) -> None:
        if self.emission.value is None:
            raise InputError("No tag is known to be an emission. Set its quantity in the tag table first.")
        air = US_AIR_OXYGEN if self.us_air.isChecked() else AIR_OXYGEN
        conversion = Conversion(
            self.emission.value, self.oxygen.value or None, self.level.value(), self.to_mg.isChecked(), air
        )
        self.edit("Convert emission", lambda plant: with_conversion(plant.recipe, conversion))

    def _change_formulas(self, entries: list[Entry]) -> None:
        def change(plant: PlantData) -> Recipe:
            recipe = plant.recipe
            for entry in entries:
                recipe = with_formula(recipe, recipe.derived[entry.row].name, entry.text)
            return recipe

        self.edit("Change formula", change)

    def _remove(self) -> None:
        def change(plant: PlantData) -> Recipe:
            recipe = plant.recipe
            for derived in reversed(selected(self.table, recipe.derived, "derived tag")):
                recipe = without_derived(recipe, derived.name)
            return recipe

        self.edit("Remove derived tag", change)
