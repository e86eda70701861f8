"""The Emissions tab's settings: what is in view, the permit's tags and rules, and what the report needs."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit

from engine.data.permit import Permit
from engine.data.plant import PlantData
from engine.emissions.account import Account
from engine.emissions.periods import offered_periods
from engine.emissions.permit_tags import default_pollutant, guessed_tags, pollutants
from engine.emissions.rules import BASIS, EXCLUSIONS, ORIGIN, TAGS, VALIDITY, Rule, RuleKind
from engine.plant.measures import basis_text, in_unit, tag_basis
from engine.project.permits import with_own_permit
from gui.advising.page import inner_form
from gui.widgets.controls import label, plain_tip
from gui.widgets.form import Choice, Form
from gui.workspace import Workspace
from gui.workspaces.emissions.permit_file import PermitMenu

_MOST = 1e9


def edit_permit(tab: Workspace, label: str, change: Callable[[Permit], Permit]) -> bool:
    tab.banner.clear()
    return tab.document.edit(label, lambda project: with_own_permit(project, change(project.plant.permit)))


class Settings:
    def __init__(self, tab: Workspace) -> None:
        self._tab = tab
        self.form = form = tab.form.add(inner_form())
        self._pollutant = form.add(Choice(), "Pollutant", "The tag whose totals and plots are shown.")
        self.picked: str | None = None
        self._pollutant.chosen.connect(self._pick)
        self.period = form.add(
            Choice(), "Period", "What the verdicts, the totals and the report cover, in all units."
        )
        self.period.chosen.connect(self._choose_period)
        self.tags = {rule.field: form.choice(rule.field, rule.name, rule.note, {}) for rule in TAGS}
        self.permit = form.add(PermitMenu(tab), "Permit", "Its limits, caps and rules, as a table for Excel.")
        self._title = form.add(label())
        tip = "For each limit: a share of the periods, a confidence interval, and total mass over output."
        self.details = form.add(QCheckBox("More columns for the limits"), tooltip=tip)
        for heading, rules in {
            "Title and source": ORIGIN,
            "Start-up and shutdown": EXCLUSIONS,
            "Enough readings": VALIDITY,
        }.items():
            _add_rules(form.fold(heading), rules)
        units = form.fold("Units and basis")
        tip = "Only where the file does not say it all, such as '{}'."
        self._units = {
            "": units.add(QLineEdit(), "Pollutant in", tip.format("ppm wet")),
            "flow": units.add(QLineEdit(), "Flow in", tip.format("Nm3/h dry @6% O2")),
        }
        for name, line in self._units.items():
            line.editingFinished.connect(partial(self._type_unit, name))
        _add_rules(units, BASIS)
        tab.bind(form, lambda project: project.plant.permit, with_own_permit)
        self._add_reporting(form.add(Form()))

    @property
    def pollutant(self) -> str:
        return str(self._pollutant.value)

    def refresh(self) -> None:
        plant = self._tab.project.plant
        recipe, permit = plant.recipe, plant.permit
        self._title.setText(permit.title)
        self._title.setToolTip(plain_tip(permit.source))
        self.form.set_row_visible(self._title, bool(permit.title))
        self._pollutant.offer({tag.name: tag.label for tag in pollutants(recipe, permit)})
        self._pollutant.display(self.picked or default_pollutant(plant))
        tags = {"": "None", **{tag.name: tag.label for tag in recipe.tags}}
        for name, guess in guessed_tags(plant, self.pollutant).items():
            self.tags[name].offer({None: f"Automatic: {guess.title}" if guess else "Not chosen", **tags})
            chosen = getattr(permit, name)
            self.tags[name].display(chosen if chosen is None or chosen in tags else "")
        for name, line in self._units.items():
            tag = self._unit_tag(name)
            line.setEnabled(bool(tag))
            if not line.isModified():
                line.setText(basis_text(tag_basis(recipe.tag(tag))) if tag else "")

    def show_periods(self, account: Account) -> None:
        plant = self._tab.project.plant
        latest = plant.imports.entries[-1].period if plant.imports.entries else None
        chosen = plant.reporting.period
        periods: dict[tuple[float, float] | None, str] = {None: "All the data"}
        if chosen:
            is_latest = latest and chosen[0] <= latest[0] and latest[1] < chosen[1]
            periods[chosen] = "The latest export" if is_latest else account.period
        self.period.offer(periods | offered_periods(account.clock))
        self.period.display(chosen)

    def _add_reporting(self, form: Form) -> None:
        report = form.fold("Prices")
        report.text("currency", "Currency", "Of the prices below, such as EUR.")
        prices = {
            "tonne_price": ("Tonne of NOx", "The tax or the allowance for a tonne."),
            "fuel_price": ("Fuel per MWh", "What the fuel for one MWh of output costs."),
            "reagent_price": ("Reagent", "Of one unit of its flow for an hour: a kg, for a flow in kg/h."),
        }
        for field, (text, tip) in prices.items():
            report.number(field, text, tip, (0, _MOST), decimals=2, none="No price")
        self._tab.bind(
            form,
            lambda project: project.plant.reporting,
            lambda project, typed: project.with_data(lambda plant: replace(plant, reporting=typed)),
        )

    def _pick(self, pollutant: str) -> None:
        self.picked = pollutant
        self._tab.update_view()

    def _choose_period(self, period: tuple[float, float] | None) -> None:
        self._tab.document.edit("Change the period", lambda project: project.with_period(period))

    def _unit_tag(self, name: str) -> str:
        if not name:
            return self.pollutant
        plant, chosen = self._tab.project.plant, self.tags[name].value
        guess = guessed_tags(plant, self.pollutant)[name]
        return guess.name if chosen is None and guess else chosen or ""

    def _type_unit(self, name: str) -> None:
        line = self._units[name]
        if line.isModified():
            line.setModified(False)
            tag, unit = self._unit_tag(name), line.text().strip()

            def change(plant: PlantData) -> PlantData:
                return plant.with_recipe(plant.recipe.with_tag(in_unit(plant.recipe.tag(tag), unit)))

            self._tab.document.edit("Change the unit", lambda project: project.with_data(change))


def _add_rules(form: Form, rules: Iterable[Rule]) -> None:
    for rule in rules:
        named = rule.field, rule.name, rule.note
        if rule.kind is RuleKind.NUMBER:
            none = "Not given" if getattr(Permit(), rule.field) is None else ""
            form.number(*named, rule.limits, decimals=rule.decimals, unit=rule.unit, none=none)
        elif rule.kind is RuleKind.SWITCH:
            form.check(*named)
        else:
            form.text(*named)
