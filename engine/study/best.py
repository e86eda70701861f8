"""Trying the kinds that suit the data, and choosing among them without the test rows."""

from dataclasses import replace

from engine.core.progress import Progress, Update, portion
from engine.data.plant import PlantData
from engine.greybox.settings import GreyboxSettings
from engine.models.model import Kind
from engine.networks.settings import NetworkSettings
from engine.study.choosing import choose, shows_dynamics
from engine.study.study import Contest
from engine.study.trained import Settings, TrainedModel
from engine.study.training import task_of, train, train_on

_EFFORT = {
    Kind.LINEAR: 0.05,
    Kind.FEEDFORWARD: 0.25,
    Kind.GREYBOX: 0.25,
    Kind.NARX: 0.2,
    Kind.RECURRENT: 0.25,
}


def _settings_for(kind: Kind, networks: NetworkSettings, greybox: GreyboxSettings) -> Settings:
    return greybox if kind is Kind.GREYBOX else replace(networks, kind=kind)


def train_outputs(
    plant: PlantData,
    kind: Kind | None,
    networks: NetworkSettings,
    greybox: GreyboxSettings,
    progress: Progress,
) -> list[Contest]:
    """A model of one kind, or else the best, for the target and then for each further output."""
    targets = plant.recipe.outputs
    for target in targets:
        # An output that cannot be modelled is refused now, not after minutes spent on the others.
        task_of(plant, target, portion(progress, 0, 0))
    contests = []
    for number, target in enumerate(targets):
        share = portion(progress, number / len(targets), (number + 1) / len(targets))
        if kind is None:
            contests.append(train_best(plant, target, networks, greybox, share))
        else:
            model = train(plant, target, _settings_for(kind, networks, greybox), share)
            contests.append(Contest((model,), 0, ""))
    return contests


def train_best(
    plant: PlantData,
    target: str,
    networks: NetworkSettings,
    greybox: GreyboxSettings,
    progress: Progress,
) -> Contest:
    """Train each suitable kind, and say which validates best. The contest so far is the progress's detail."""
    task = task_of(plant, target, progress)
    models: list[TrainedModel] = []
    done = 0.0
    for kind, effort in _EFFORT.items():
        if kind in (Kind.NARX, Kind.RECURRENT) and not shows_dynamics(models[0]):
            continue
        reporting = _named(portion(progress, done, done + effort), kind)
        model = train_on(task, _settings_for(kind, networks, greybox), reporting)
        done += effort
        # A search that fell back has found the linear model again.
        if model.kind is kind:
            models.append(model)
            progress(Update(f"{kind.label}: finished", done, Contest(tuple(models), *choose(models))))
    return Contest(tuple(models), *choose(models))


def _named(progress: Progress, kind: Kind) -> Progress:
    def report(update: Update) -> None:
        progress(Update(f"{kind.label}: {update.message}", update.fraction))

    return report
