"""The Grey box tab: evolve an equation, read it, and adopt another from the front."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QGuiApplication

from engine.core.progress import Update
from engine.core.text import counted
from engine.greybox.equation import Equation, contributions
from engine.greybox.evolution import Checkpoint, Evolution
from engine.greybox.format import as_text, size_text
from engine.greybox.library import survey
from engine.greybox.settings import LIMITS, GreyboxSettings
from engine.models.model import Kind
from engine.project.project import Project
from engine.study.points import ONLY_KIND
from engine.study.trained import TrainedModel
from engine.study.training import train
from engine.study.verdict import verdict, warnings_of
from gui.document import Document
from gui.jobs.pool import Jobs
from gui.tabs import Tab
from gui.widgets.assessment import AssessmentView
from gui.widgets.colours import Tone
from gui.widgets.controls import column, label, pages
from gui.widgets.form import Choice, Form
from gui.workspace import Need, Workspace
from gui.workspaces.greybox.contributions import ContributionsPage
from gui.workspaces.greybox.equation import EquationPage
from gui.workspaces.greybox.evolution import EvolutionPage
from gui.workspaces.greybox.physics import PhysicsPage

_REDRAW_MS = 200
_EVOLVE = "Evolve an equation"
_HINT = f"Press '{_EVOLVE}'. To add a term of your own or require a sign first, open the Physics page."


class GreyboxTab(Workspace):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document, jobs)
        self._viewed: tuple[Evolution, int] | None = None
        self._live: Checkpoint | None = None
        self._live_unit = ""
        # Generations can come faster than they can be drawn, and Stop would then wait behind them.
        self._redraw = QTimer(self, singleShot=True, interval=_REDRAW_MS)
        self._redraw.timeout.connect(self._show_live)
        self.target = self.form.add(Choice({}), "Explain", "The measured tag that the equation is for.")
        self.target.chosen.connect(self.update_view)
        _add_settings(self.form)
        self.bind(self.form, lambda project: project.study.greybox_settings, _with_settings)
        self._add_actions()
        self.set_primary(_EVOLVE, "Breed equations from the elements on the Physics page.", self._evolve)
        self.equation, self.evolution = EquationPage(), EvolutionPage()
        self.parts, self.fit, self.physics = ContributionsPage(), AssessmentView(), PhysicsPage()
        self.pages = pages(
            {
                "Equation": self.equation,
                "Evolution": self.evolution,
                "Contributions": self.parts,
                "Unseen data": self.fit,
                "Physics": self.physics,
            }
        )
        self.set_body(self.pages, least_height=420)
        self.pages.currentChanged.connect(self.update_view)
        self.equation.front.picked.connect(self._view)
        self.evolution.front.picked.connect(self._view)
        self.physics.edited.connect(
            lambda text, settings: document.edit(text, lambda project: _with_settings(project, settings))
        )

    def need(self) -> Need | None:
        data = self.project.data
        if data is None or not data.recipe.target or not data.recipe.inputs:
            message = "A grey box needs plant data with a target, such as NOx, and its inputs."
            return Need(message, (("Go to Data", Tab.DATA),))
        return Need(ONLY_KIND, (("Go to Compare", Tab.COMPARE),)) if data.recipe.points else None

    def refresh(self) -> None:
        outputs = self.project.plant.recipe.outputs
        self.target.offer(self.project.plant.recipe.titles(outputs))
        self.form.set_row_visible(self.target, len(outputs) > 1)
        model = self._model()
        self.form.set_row_visible(self.found, model is not None)
        if model is None:
            self.headline.setText(f"There is no equation for {self.target.currentText()} yet.")
            self.warnings.clear()
        else:
            self._show_summary(model)
        if self.pages.currentWidget() is self.physics:
            self._show_physics()
        elif self.pages.currentWidget() is self.evolution and self.job_running:
            self._show_live()
        elif model is None:
            self.equation.show_nothing("" if self.job_running else _HINT)
            self.evolution.show_search(None, "")
            self.parts.show_nothing()
            self.fit.show_model(None)
        else:
            self._show_page(model)

    def _add_actions(self) -> None:
        self.sizes = Choice({})
        self.sizes.setToolTip("The best equation of each size. Pick one to read it.")
        self.sizes.chosen.connect(self._view)
        self.adopt_button = self.button(
            "Adopt this equation", "Use the equation shown for predictions, advice and export.", self._adopt
        )
        copy_tip = "Copy the equation shown at full precision, with the limits that keep it safe."
        self.continue_button = self.button(
            "Continue evolving", "Go on from the last generation.", self._continue
        )
        self.notes = label()
        self.found = column(
            label("Equation shown", bold=True),
            self.sizes,
            self.adopt_button,
            self.button("Copy the equation", copy_tip, self._copy),
            self.continue_button,
            self.notes,
        )
        self.form.add(self.found).setContentsMargins(0, 10, 0, 0)

    def _model(self) -> TrainedModel | None:
        return self.project.study.latest(self.target.value, [Kind.GREYBOX])

    def _shown(self) -> tuple[TrainedModel, Evolution, int, Equation]:
        """The newest grey box, and the position and equation of the point of its front that is in view."""
        model = self._model()
        assert model is not None
        assert isinstance(model.fit, Evolution)
        evolution = model.fit
        point = self._viewed[1] if self._viewed and self._viewed[0] is evolution else evolution.adopted
        delivered = model.equation if point == evolution.adopted else None
        return model, evolution, point, delivered or evolution.front[point].equation

    def _show_summary(self, model: TrainedModel) -> None:
        _, evolution, viewed, _ = self._shown()
        self.headline.setText(verdict(model, followed=bool(self.project.folder)))
        stale = model.out_of_date(self.project.data)
        posed = self.project.study.greybox_settings.posed_for(model.target)
        changed = stale or posed != evolution.settings.posed_for(model.target)
        cause = "data" if stale else "settings"
        outdated = (
            f"This equation is out of date: it was evolved before the {cause} changed. Evolve it again."
        )
        self.warnings.tell([outdated if changed else "", *warnings_of(model)])
        marks = {evolution.recommended: " (recommended)", evolution.adopted: " (adopted)"}
        self.sizes.offer(
            {at: size_text(point.equation) + marks.get(at, "") for at, point in enumerate(evolution.front)}
        )
        self.sizes.display(viewed)
        self.adopt_button.setEnabled(not stale and not self.job_running and viewed != evolution.adopted)
        self.continue_button.setEnabled(not changed and not self.job_running)
        preview = "This one is not adopted. If you adopt it, its constants and coefficients are refitted."
        self.notes.setText("\n\n".join(model.notes) if viewed == evolution.adopted else preview)

    def _show_page(self, model: TrainedModel) -> None:
        _, evolution, viewed, equation = self._shown()
        page, unit = self.pages.currentWidget(), model.target_tag.unit
        if page is self.equation:
            self.equation.show_equation(equation, model.step_s)
            self.equation.front.show_front(evolution, viewed, unit)
        elif page is self.evolution:
            self.evolution.show_search(evolution.checkpoint, unit)
            self.evolution.front.show_front(evolution, viewed, unit)
        elif page is self.parts:
            work = partial(contributions, equation, model.signals)
            self.compute(work, partial(self.parts.show_parts, model, equation), "contributions")
        else:
            self.fit.show_model(model)

    def _show_live(self) -> None:
        if self.job_running:
            self.evolution.show_search(self._live, self._live_unit)

    def _show_physics(self) -> None:
        plant, target, settings = self.project.plant, self.target.value, self.project.study.greybox_settings
        self.physics.show_settings(settings, target, plant.recipe)
        formulas = [term.formula for term in settings.posed_for(target).own_terms]
        self.compute(
            lambda: survey(plant.prepared.signals(target, plant.recipe.inputs), formulas),
            self.physics.show_survey,
            "survey",
        )

    def _view(self, point: int) -> None:
        self._viewed = (self._shown()[1], point)
        if self.pages.currentWidget() in (self.evolution, self.fit, self.physics):
            self.pages.setCurrentWidget(self.equation)
        self.update_view()

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(as_text(self._shown()[3]))
        self.banner.tell("Copied at full precision. [Tag](t-3) is that tag three rows earlier.", Tone.GOOD)

    def _evolve(self) -> None:
        self._train(_EVOLVE, self.project.study.greybox_settings, None, None)

    def _continue(self) -> None:
        model, evolution, _, _ = self._shown()
        total = evolution.checkpoint.generations + self.project.study.greybox_settings.generations
        settings = replace(evolution.settings, generations=total, size=None)
        self._train("Continue evolving", settings, evolution, model.name)

    def _adopt(self) -> None:
        model, evolution, viewed, _ = self._shown()
        settings = replace(evolution.settings, size=evolution.front[viewed].genome.size)
        self._train("Adopt an equation", settings, evolution, model.name)

    def _train(
        self, action: str, settings: GreyboxSettings, start: Evolution | None, name: str | None
    ) -> None:
        """Evolve from `start`, and put the result in the place of the model called `name`."""
        plant, target = self.project.plant, self.target.value
        resumed = start.checkpoint if start else None

        def updated(update: Update) -> None:
            if isinstance(update.detail, Checkpoint):
                self._live = update.detail
                if not self._redraw.isActive():
                    self._redraw.start()

        def done(model: TrainedModel) -> None:
            self.pages.setCurrentWidget(self.equation)
            self.document.edit(
                action, lambda project: project.with_study(lambda s: s.with_model(model, name))
            )

        def keep_best() -> None:
            if self._live is None or self._live is resumed:
                self.banner.tell("Stopped.", Tone.MUTED)
                return
            so_far = replace(settings, generations=self._live.generations)

            def kept(model: TrainedModel) -> None:
                self.banner.tell(f"Stopped after {counted(so_far.generations, 'generation')}.", Tone.MUTED)
                done(model)

            job = partial(train, start=self._live)
            self.run("Keeping the best so far", job, plant, target, so_far, done=kept)

        job = partial(train, start=start)
        self.run(action, job, plant, target, settings, done=done, updated=updated, stopped=keep_best)
        self._live, self._live_unit = resumed, plant.recipe.tag(target).unit
        if resumed is None or resumed.generations < settings.generations:
            self.pages.setCurrentWidget(self.evolution)
        self.update_view()


def _with_settings(project: Project, settings: GreyboxSettings) -> Project:
    return project.with_study(lambda study: replace(study, greybox_settings=settings))


def _add_settings(form: Form) -> None:
    form.number(
        "max_terms",
        "Most terms",
        "The longest equation to try, each lag counting as a term. The shortest that does as well as the "
        "best is adopted.",
        LIMITS["max_terms"],
    )
    form.check(
        "dynamic",
        "Allow a slow response",
        "Lets the output answer late and gradually, as it does through ducts and an analyser. "
        "Untick it where the rows are separate test points.",
    )
    advanced = form.fold()
    advanced.number(
        "generations",
        "Generations",
        "The most rounds of breeding to run. More may find a better equation, and take longer.",
        LIMITS["generations"],
    )
    advanced.number(
        "population", "Population", "How many equations are bred in each round.", LIMITS["population"]
    )
    advanced.number(
        "max_delay",
        "Longest delay",
        "The furthest back that a tag is read. Automatic is about half an hour, or 30 rows without a clock.",
        LIMITS["max_delay"],
        unit="rows",
        none="Automatic",
    )
    advanced.number(
        "seed", "Seed", "The same seed gives the same equation. Try others to see what holds.", LIMITS["seed"]
    )
