"""The Networks tab: train a network, watch it being pruned, and see how it does on unseen data."""

from dataclasses import replace

from engine.core.progress import Update
from engine.core.text import counted
from engine.networks.fit import DeepFit, NetworkFit, Trace
from engine.networks.network import Network
from engine.networks.settings import NetworkSettings
from engine.project.project import Project
from engine.study.points import ONLY_KIND
from engine.study.trained import TrainedModel
from engine.study.training import train
from engine.study.verdict import verdict, warnings_of
from gui.document import Document
from gui.jobs.pool import Jobs
from gui.tabs import Tab
from gui.widgets.assessment import AssessmentView
from gui.widgets.controls import column, label, pages, plain_tip
from gui.widgets.form import Choice
from gui.workspace import Need, Workspace
from gui.workspaces.networks.delays import DelaysPage
from gui.workspaces.networks.diagram import NetworkPage
from gui.workspaces.networks.settings import add_settings, enable_settings
from gui.workspaces.networks.training import TrainingPage

_TRAIN = "Train a network"


class NetworksTab(Workspace):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document, jobs)
        self._picked: str | None = None
        self._live: tuple[Trace | None, NetworkSettings, str] | None = None
        self.target = self.form.add(Choice(), "Predict", "The measured tag that the network is for.")
        self.target.chosen.connect(self.update_view)
        add_settings(self.form)
        self.bind(self.form, lambda project: project.study.network_settings, _with_settings)
        self.models, self.notes = Choice(), label()
        self.models.setAccessibleName("Model shown")
        self.models.setToolTip(
            plain_tip("The networks trained so far. The Compare tab sets them side by side.")
        )
        self.models.chosen.connect(self._pick)
        self.found = self.form.add(column(label("Model shown", bold=True), self.models, self.notes))
        self.found.setContentsMargins(0, 10, 0, 0)
        self.set_primary(_TRAIN, "Train and prune a network, and try it on the test period.", self._train)
        self.unseen, self.training = AssessmentView(), TrainingPage()
        self.network, self.delays = NetworkPage(), DelaysPage()
        self.pages = pages(
            {
                "Unseen data": self.unseen,
                "Training and pruning": self.training,
                "Diagram": self.network,
                "Delays": self.delays,
            }
        )
        self.set_body(self.pages, least_height=400)
        self.pages.currentChanged.connect(self.update_view)
        self.delays.typed.connect(self._set_delays)

    def need(self) -> Need | None:
        data = self.project.data
        if data is None or not data.recipe.target or not data.recipe.inputs:
            message = "A network needs plant data with a target, such as NOx, and its inputs."
            return Need(message, (("Go to Data", Tab.DATA),))
        return Need(ONLY_KIND, (("Go to Compare", Tab.COMPARE),)) if data.recipe.points else None

    def refresh(self) -> None:
        recipe, settings = self.project.plant.recipe, self.project.study.network_settings
        self.target.offer(recipe.titles(recipe.outputs))
        self.form.set_row_visible(self.target, len(recipe.outputs) > 1)
        enable_settings(self.form, settings)
        model = self._offer_models()
        self._show_summary(model)
        page = self.pages.currentWidget()
        if page is self.unseen:
            self.unseen.show_model(model)
        elif page is self.network:
            self.network.show_model(model)
        elif page is self.delays:
            self.delays.show_delays([recipe.tag(name) for name in recipe.inputs], settings, model)
        elif self.job_running and self._live:
            self._show_trace(*self._live)
        elif model and isinstance(model.fit, NetworkFit | DeepFit):
            self._show_trace(model.fit.trace, model.fit.settings, model.target_tag.unit)
        else:
            self._show_trace(None, settings, "")

    def _offer_models(self) -> TrainedModel | None:
        """List the target's networks, and give the one to show: the picked, the chosen, or the newest."""
        study, target = self.project.study, self.target.value
        named = {
            model.name: model
            for model in study.models_for(target)
            if isinstance(model.fit, NetworkFit | DeepFit)
        }
        self.models.offer({name: name for name in named})
        self.form.set_row_visible(self.found, bool(named))
        preferred = (self._picked, study.chosen.get(target), *reversed(named))
        model = next((named[name] for name in preferred if name in named), None)
        self.models.display(model and model.name)
        return model

    def _show_summary(self, model: TrainedModel | None) -> None:
        if model is None or not isinstance(model.fit, NetworkFit | DeepFit):
            advice = (
                "" if self.job_running else f" Press '{_TRAIN}': the settings suit most plants as they are."
            )
            self.headline.setText(f"There is no network for {self.target.currentText()} yet.{advice}")
            self.warnings.clear()
            return
        self.headline.setText(verdict(model, followed=bool(self.project.folder)))
        # Another kind is another model, which leaves this one as good as it was.
        settings = replace(self.project.study.network_settings, kind=model.fit.settings.kind)
        stale = model.out_of_date(self.project.data)
        cause = "data" if stale else "settings"
        outdated = f"'{model.name}' is out of date: it was trained before the {cause} changed. Train again."
        self.warnings.tell([outdated if stale or settings != model.settings else "", *warnings_of(model)])
        self.notes.setText("\n\n".join([_make_up(model, model.fit), *model.notes]))

    def _show_trace(self, trace: Trace | None, settings: NetworkSettings, unit: str) -> None:
        self.training.show_trace(trace, settings.pruning, unit)

    def _pick(self, name: str) -> None:
        self._picked = name
        self.update_view()

    def _set_delays(self, typed: dict[str, str]) -> None:
        def change(project: Project) -> Project:
            settings = project.study.network_settings
            for tag, text in typed.items():
                settings = settings.with_delays(tag, text)
            return _with_settings(project, settings)

        self.banner.clear()
        self.document.edit("Set delays", change)

    def _train(self) -> None:
        plant, target, settings = self.project.plant, self.target.value, self.project.study.network_settings
        unit = plant.recipe.tag(target).unit

        def updated(update: Update) -> None:
            if isinstance(update.detail, Trace):
                self._live = (update.detail, settings, unit)
                if self.training.isVisible():
                    self._show_trace(*self._live)

        def done(model: TrainedModel) -> None:
            self.document.edit(_TRAIN, lambda project: project.with_study(lambda s: s.with_model(model)))
            self._picked = self.project.study.models[-1].name
            self.pages.setCurrentWidget(self.unseen)
            self.update_view()

        self.run(_TRAIN, train, plant, target, settings, done=done, updated=updated)
        self._live = (None, settings, unit)
        self.pages.setCurrentWidget(self.training)
        self.update_view()


def _make_up(model: TrainedModel, fit: NetworkFit | DeepFit) -> str:
    if isinstance(fit, DeepFit):
        size = counted(model.hidden_nodes, "hidden node")
        return f"{counted(len(model.delivered.members), 'network')} of {size} in two layers."
    if not model.hidden_nodes or fit.weight_decay is None:
        return f"{counted(len(model.delivered.members), 'member')} without hidden nodes."
    networks = [member for member in model.delivered.members if isinstance(member, Network) and member.nodes]
    decay = f"{fit.weight_decay:.5f}".rstrip("0").rstrip(".")
    size = counted(model.hidden_nodes, "hidden node")
    return f"{counted(len(networks), 'network')} of {size}, with a weight decay of {decay}."


def _with_settings(project: Project, settings: NetworkSettings) -> Project:
    return project.with_study(lambda study: replace(study, network_settings=settings))
