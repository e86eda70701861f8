"""Small simulated recordings for the tests of preparing."""

import numpy as np

from engine.data.plant import new_plant_data
from engine.importing.dataset import Column, Dataset
from engine.importing.log import Import, ImportSummary
from engine.importing.options import ImportOptions
from tests.engine.advisor.operated import Boiler

START = np.datetime64("2024-03-01", "ms")


def wander(rows, seed, rows_per_swing=60):
    """A smooth series of about unit size."""
    knots = np.arange(0, rows + rows_per_swing, rows_per_swing)
    return np.interp(np.arange(rows), knots, np.random.default_rng(seed).uniform(-1.5, 1.5, len(knots)))


def healthy(rows=3000, seed=0):
    """Tags of a unit on which nothing goes wrong, by name."""
    noise = np.random.default_rng(seed).normal(size=(4, rows))
    load, oxygen = 450 + 60 * wander(rows, seed + 1), 3.5 + 0.5 * wander(rows, seed + 2)
    return {
        "Load": load + 0.5 * noise[0],
        "O2": oxygen + 0.02 * noise[1],
        "Mill A": 45 + 4 * wander(rows, seed + 3) + 0.3 * noise[2],
        "NOx": 0.3 * load + 50 * oxygen + 1.5 * noise[3],
    }


def tags_of(table):
    return {name: table[name].to_numpy() for name in table if name != "Time"}


def scr_tags(stack="Stack NOx"):
    return tags_of(Boiler(1).scr_history(days=5).rename(columns={"Stack NOx": stack}))


def dataset_of(tags, step_s=60, units=None, seconds=None, **more):
    """With a clock unless `step_s` is None. `seconds` gives each row's time instead."""
    columns = tuple(
        Column(name, np.array(values, float), (units or {}).get(name, "")) for name, values in tags.items()
    )
    if seconds is None and step_s:
        seconds = step_s * np.arange(len(columns[0].values))
    time = None if seconds is None else START + (1000 * np.asarray(seconds)).astype("timedelta64[ms]")
    return Dataset(columns, time, **more)


def imported(tags, **how):
    return Import(dataset_of(tags, **how), ImportOptions(), ImportSummary(("unit.csv",)))


def plant_of(tags, **how):
    return new_plant_data(imported(tags, **how))


def signals_of(plant):
    return plant.prepared.signals(plant.recipe.target, plant.recipe.inputs)


def learnt_of(plant):
    return plant.prepared.learnt(plant.recipe.target, plant.recipe.inputs)


def marks_of(plant, name):
    return {fault.value: rows.tolist() for fault, rows in plant.prepared.cleaned(name).marks.items()}
