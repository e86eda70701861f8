"""The Compare tab: all of a tag's models beside the baselines, and a close look at one of them."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from engine.core.errors import InputError
from engine.evaluation.acceptance import load_column
from engine.evaluation.influence import influences
from engine.models.simulation import LONGEST_HORIZON
from engine.study.comparison import Standing, compare
from engine.study.study import Selection, Study
from engine.study.trained import TrainedModel
from engine.study.verdict import comparison_verdict, warnings_of
from gui.document import Document
from gui.jobs.pool import Jobs
from gui.model_search import FIND, find_models
from gui.tabs import Tab
from gui.widgets.assessment import AssessmentView
from gui.widgets.colours import Tone
from gui.widgets.controls import column, pages, row
from gui.widgets.form import Choice, Number
from gui.workspace import Need, Workspace
from gui.workspaces.compare.diagnostics import AcceptancePage, LearntPage, ResidualsPage
from gui.workspaces.compare.new_file import NewFileControls
from gui.workspaces.compare.overlay import OverlayPicker
from gui.workspaces.compare.standings import StandingsTable

_EVERY_KIND = "Try every kind"
_FREE, _ONE_STEP, _SEVERAL_STEPS = "Free run", "One step ahead", "Several steps ahead"
_RUN_TIP = """Free run: the model sees only its inputs, as when it stands in for the analyser. Trust this one.
Steps ahead: it also reads the analyser up to so many rows before, which flatters any model."""


class CompareTab(Workspace):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document, jobs)
        self._viewed_name = ""
        self._add_settings()
        self.new_file = NewFileControls(self, self.viewed, self._reveal_new_file)
        self.overlay = OverlayPicker(self.form, self._overlaid)
        self.set_primary(FIND, "Train the kinds that could win, and keep what validates best.", self._find)
        self.table, self.fit = StandingsTable(), AssessmentView(with_errors=False)
        self.residuals, self.learnt, self.acceptance = ResidualsPage(), LearntPage(), AcceptancePage()
        self.pages = pages(
            {
                "Predicted and measured": self.fit,
                "Residuals": self.residuals,
                "What it has learnt": self.learnt,
                "Acceptance check": self.acceptance,
                "New file": self.new_file.page,
            }
        )
        self.set_body(column(self.table, self.pages), least_height=490)
        self.pages.currentChanged.connect(self._show_viewed)
        self.table.viewed.connect(self._view)
        self.table.renamed.connect(self._rename)
        document.replaced.connect(self.new_file.forget)

    def _add_settings(self) -> None:
        form = self.form
        self.target = form.add(Choice(), "Modelled tag", "The target, or a further output such as CO.")
        self.run_kind = form.add(
            Choice({r: r for r in (_FREE, _ONE_STEP, _SEVERAL_STEPS)}), "Errors", _RUN_TIP
        )
        self.steps = form.add(Number(2, LONGEST_HORIZON), "Rows ahead", "How far ahead each row is forecast.")
        self.steps.setValue(10)
        self.load = form.add(Choice(), "Load", "The input across which residuals and acceptance are judged.")
        for signal in (self.target.chosen, self.run_kind.chosen, self.steps.valueChanged, self.load.chosen):
            signal.connect(lambda: self.update_view())
        tip = "Also train the kinds that are unlikely to win, to compare them all. It takes longer."
        form.add(self.button(_EVERY_KIND, tip, partial(self._find, True)))
        form.heading("Selected model")
        tip = "Predictions, advice, reports and export use the chosen model."
        self.choose_button = self.button("Choose", tip, self._choose)
        rename = self.button(
            "Rename", "Give it another name.", lambda: self.table.edit_name(self.viewed().name)
        )
        form.add(row(self.choose_button, rename, self.button("Delete", "Undo brings it back.", self._delete)))

    def need(self) -> Need | None:
        plant = self.project.data
        if plant is None or not (plant.recipe.target or self.project.study.models):
            wanted = "Import plant data" if plant is None else "Choose a target"
            return Need(f"{wanted} first. Models are then compared here.", (("Go to Data", Tab.DATA),))
        if self.project.study.models:
            return None
        return Need(
            f"There is no model of {plant.recipe.title(plant.recipe.target)} yet. Fluewise can try the "
            "kinds that suit the data, and keep the one that validates best.",
            (
                (FIND, self._find),
                (_EVERY_KIND, partial(self._find, True)),
                ("Train a network", Tab.NETWORKS),
                ("Evolve an equation", Tab.GREYBOX),
            ),
        )

    def refresh(self) -> None:
        study, recipe = self.project.study, self.project.plant.recipe
        targets = sorted(study.targets, key=lambda target: target != recipe.target)
        self.target.offer(recipe.titles(targets))
        self.form.set_row_visible(self.steps, self.run_kind.value == _SEVERAL_STEPS)
        horizon = {_ONE_STEP: 1, _SEVERAL_STEPS: round(self.steps.value())}.get(self.run_kind.value)
        models = study.models_for(self.target.value)
        chosen = study.chosen_for(self.target.value)
        self.headline.setText(comparison_verdict(models, chosen, followed=bool(self.project.folder)))
        self.compute(partial(compare, models, horizon), self._show_standings, "standings")
        self._show_viewed()

    def take_files(self, paths: Sequence[Path]) -> bool:
        if self.need():
            return False
        self.new_file.open(paths)
        return True

    def viewed(self) -> TrainedModel:
        """The model that is selected in the table, and at first the chosen one."""
        study = self.project.study
        if not (models := study.models_for(self.target.value)):
            raise InputError("There is no model to use. Train one first.")
        selected = (model for model in models if model.name == self._viewed_name)
        return next(selected, None) or study.chosen_for(self.target.value) or models[-1]

    def _show_standings(self, standings: list[Standing]) -> None:
        study, model = self.project.study, self.viewed()
        stale = [one.name for one in study.models_for(model.target) if study.outdated(one, self.project.data)]
        chosen = study.chosen.get(model.target, "")
        self.table.show_standings(standings, model.target_tag.unit, chosen, model.name, stale)

    def _show_viewed(self) -> None:
        model, page = self.viewed(), self.pages.currentWidget()
        outdated = self.project.study.outdated(model, self.project.data)
        self.warnings.tell([f"{outdated} Train it again." if outdated else "", *warnings_of(model)])
        self.choose_button.setEnabled(self.project.study.chosen_for(model.target) is not model)
        names = [tag.name for tag in model.input_tags]
        picked = self.load.value
        self.load.offer({tag.name: tag.label for tag in model.input_tags})
        load = names.index(picked) if picked in names else load_column(model.signals)
        self.load.display(names[load])
        others = self.overlay.offer(model, self.project.study.models_for(model.target))
        if page is self.fit:
            self.fit.show_model(model, others)
        elif isinstance(page, ResidualsPage | AcceptancePage):
            page.show_model(model, load)
        elif page is self.learnt:
            work = partial(influences, model.delivered, model.signals)
            self.compute(work, partial(self.learnt.show_influences, model), "learnt")
        else:
            self.new_file.refresh()

    def _view(self, name: str) -> None:
        self._viewed_name = name
        self._show_viewed()

    def _overlaid(self) -> None:
        self.pages.setCurrentWidget(self.fit)
        self._show_viewed()

    def _reveal_new_file(self) -> None:
        if not self.need():
            self.pages.setCurrentWidget(self.new_file.page)
            self.new_file.refresh()

    def _edit(self, label: str, change: Callable[[Study], Study]) -> bool:
        return self.document.edit(label, lambda project: project.with_study(change))

    def _choose(self) -> None:
        name = self.viewed().name
        self._edit("Choose model", lambda study: study.with_choice(name))

    def _delete(self) -> None:
        name = self.viewed().name
        self._edit("Delete model", lambda study: study.without(name))

    def _rename(self, old: str, new: str) -> None:
        self.banner.clear()
        if self._edit("Rename model", lambda study: study.renamed(old, new)):
            self._view(" ".join(new.split()))

    def _find(self, every_kind: bool = False) -> None:
        if not (target := self.project.plant.recipe.target):
            raise InputError("No tag is the target. Choose one in the Data tab.")

        def kept(selection: Selection, stopping: str) -> None:
            self._viewed_name = ""
            self.target.display(target)
            self.update_view()
            chosen, winner = self.project.model(), selection.models[selection.winner]
            earlier = chosen.fit is not winner.fit
            stays = f" '{chosen.name}' stays chosen: it predicts unseen rows better." if earlier else ""
            self.banner.tell(f"{stopping} {selection.reason}{stays}".strip(), Tone.GOOD)

        find_models(self, kept, every_kind)
