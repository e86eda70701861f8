"""Advice on the simulated boilers of `operated`, or of a module like it, beside their true equations."""

import itertools
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from engine.advisor.optimisation.advice import advise_from
from engine.advisor.settings import Limit, Period
from engine.core.progress import silent
from engine.data.plant import new_plant_data, with_choices
from engine.effects.judge import gather_evidence
from engine.importing.dataset import Column, Dataset
from engine.models.model import Kind
from engine.plant.timeline import positions_of
from engine.project.project import PlantUnit, Project
from engine.study.selection import select_models
from engine.study.study import Study
from tests.engine.advisor import operated
from tests.engine.advisor.boilers import case_of, imported
from tests.engine.advisor.operated import CONTROLS

UNKNOWABLE = {
    "ofa_loop": ["OFA"],
    "o2_loop": ["O2"],
    "tilt_loop": ["Tilt"],
    "coal_o2": ["O2"],
    "coal_tilt": ["Tilt"],
    "load_curves": CONTROLS,
}
AMMONIA, INLET, STACK = "Ammonia flow", "SCR inlet NOx", "Stack NOx"


def typed_limits(plant=operated):
    return {name: Limit(*ends) for name, ends in plant.LIMITS.items()}


def dataset_of(table, units=None):
    names = table.columns.drop("Time")
    columns = tuple(Column(name, table[name].to_numpy(float), (units or {}).get(name, "")) for name in names)
    return Dataset(columns, table["Time"].to_numpy("datetime64[ms]"), simulated=True)


def fitted(table, target="NOx", outputs=(), kind=Kind.LINEAR, units=None):
    """As `fluewise fit` does it, with the default inputs and controls."""
    plant = with_choices(new_plant_data(imported(dataset_of(table, units))), target, outputs=outputs)
    selections = select_models(plant, kind, (), silent)
    return Project((PlantUnit(plant, Study().with_selections(selections)),))


@cache
def boiler_case(habit, seed=1, kind=Kind.LINEAR, with_co=False, plant=operated):
    """The case, and the evidence that serves all of its moments."""
    boiler = plant.Boiler(seed)
    if habit == "scr":
        project = fitted(boiler.scr_history(), STACK, kind=kind)
    else:
        project = fitted(boiler.history(habit), outputs=["CO"] if with_co else (), kind=kind)
    case = case_of(project)
    return case, gather_evidence(case.unit, silent)


def advice_on(case, evidence, table, row=-1, **settings):
    dataset = dataset_of(table)
    settings = replace(case.settings, replay=Period(-np.inf, positions_of(dataset)[row]), **settings)
    return advise_from(evidence, replace(case, dataset=dataset, settings=settings))


@dataclass
class Moment:
    moves: dict
    possible: float
    cut: float
    promised: float
    margin: float
    raising: int
    co: float


def judge_advice(habit, seed, kind=Kind.LINEAR, with_co=False, plant=operated, moments=12):
    boiler, (case, evidence) = plant.Boiler(seed), boiler_case(habit, seed, kind, with_co, plant)
    table, judged = boiler.history(habit, days=3, seed=1), []
    free = [name for name in CONTROLS if name not in UNKNOWABLE.get(habit, ())]
    grid = np.array(list(itertools.product(*(np.linspace(*plant.LIMITS[name], 9) for name in free))))
    for row in np.linspace(300, len(table) - 1, moments).astype(int):
        advice, now = advice_on(case, evidence, table, row, limits=typed_limits(plant)), table.iloc[row]

        def truth(moves, equation=boiler.nox, now=now):
            return equation(now["Load"], *(moves.get(name, now[name]) for name in CONTROLS))

        moves = {move.tag: move.end for move in advice.moves}
        possible = max(truth({}) - np.min(truth(dict(zip(free, grid.T, strict=True)))), 0)
        raising = sum(truth({name: value}) > truth({}) for name, value in moves.items())
        co = truth(moves, boiler.co) if moves else 0.0
        judged.append(
            Moment(moves, possible, truth({}) - truth(moves), advice.cut, advice.margin, raising, co)
        )
    return judged


def judge_holding(seed, kind=Kind.LINEAR, plant=operated, moments=12):
    """How far stack NOx ends from set-points of 30 to 48, with average mixing and the last three rows."""
    boiler, (case, evidence) = plant.Boiler(seed), boiler_case("scr", seed, kind, False, plant)
    table, misses = boiler.scr_history(seed=1), []
    rows = np.linspace(len(table) // 2, len(table) - 1, moments).astype(int)
    for row, hold in zip(rows, itertools.cycle((45, 30, 40, 48, 35))):
        advice, now = (
            advice_on(case, evidence, table, row, hold=hold),
            table.iloc[row - 2 : row + 1, 1:].mean(),
        )
        flow = next((task.end for task in advice.tasks), now[AMMONIA])
        misses.append(boiler.stack_nox(now["Load"], now[INLET], flow) - hold)
    return np.array(misses)
