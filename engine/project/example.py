"""The example project. All of its data is simulated, and all of its results come from default settings."""

from dataclasses import replace

from engine.advisor.example import STARVED, with_later_days
from engine.audit.example import simulated_audit
from engine.core.constants import DAY_S, HOUR_S
from engine.core.progress import Progress, portion
from engine.data.log import Log, LogEntry
from engine.data.plant import new_plant_data
from engine.emissions.example import with_example_permit
from engine.importing.log import Import, ImportSummary
from engine.importing.options import ImportOptions
from engine.models.model import Kind
from engine.project.project import PlantUnit, Project
from engine.simulator.boiler import simulate
from engine.simulator.settings import BoilerSettings
from engine.simulator.tags import STACK_NOX
from engine.study.race import race
from engine.study.study import Study
from engine.study.training import task_of, train

# Long enough for every control to have moved by itself, and short enough for a small file.
_BOILER = BoilerSettings(days=10, step_s=120, catalyst_days=0)


def example_project(progress: Progress) -> Project:
    boiler = simulate(_BOILER)
    plant = new_plant_data(Import(boiler.dataset, ImportOptions(), ImportSummary()), boiler.tags)
    plant = with_example_permit(plant)
    target, *constraints = plant.recipe.outputs
    study = Study()
    networks = replace(study.network_settings, kind=Kind.FEEDFORWARD)
    share = 0.2 / len(constraints)
    for number, name in enumerate(constraints):
        model = train(plant, name, networks, portion(progress, number * share, (number + 1) * share))
        study = study.with_model(model)
    racing = portion(progress, 0.2, 0.8)
    selection = race(task_of(plant, target, racing), (networks, study.greybox_settings), True, racing)
    study = study.with_selection(selection)
    plant, advisor = with_later_days(plant, study, _BOILER, portion(progress, 0.8, 0.95))
    project = Project(
        (PlantUnit(plant, study, advisor, "Simulated unit 1"),),
        audit=simulated_audit(portion(progress, 0.95, 1)),
    )
    return project.with_entry(_starved_duct(project.log))


def _starved_duct(log: Log) -> LogEntry:
    """On the hours for which the simulator blocked the line."""
    start = log.plant.dataset.seconds[0] + _BOILER.days * DAY_S + STARVED.start_h * HOUR_S
    return replace(
        log.draft(float(start), float(start + STARVED.hours * HOUR_S), STACK_NOX),
        cause=f"Duct {STARVED.side} starved of ammonia",
        action="Flushed the blocked line",
        note="Simulated entry.",
    )
