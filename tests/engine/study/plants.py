"""A small made-up plant with a known law, and settings that train on it in a moment."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.signal import lfilter

from engine.core.progress import silent
from engine.data.plant import new_plant_data, with_choices
from engine.greybox.settings import GreyboxSettings
from engine.importing.dataset import Column, Dataset
from engine.importing.log import Import, ImportSummary
from engine.importing.options import ImportOptions
from engine.models.model import Kind
from engine.networks.settings import NetworkSettings
from engine.study.kinds import KINDS
from engine.study.training import train

ROWS = 500
NOISE = 1.0
TREND_KINDS = [kind for kind in Kind if kind is not Kind.GAUSSIAN]
QUICK_NETWORKS = NetworkSettings(max_nodes=2, committee=2, max_steps=8, weight_decay=1e-3)
QUICK_GREYBOX = GreyboxSettings(generations=12, population=30, max_terms=3)


def steady_nox(load, oxygen):
    return 100 + 0.5 * load + 20 * oxygen


def readings(seed=0, rows=ROWS):
    """NOx follows load and O2 with a first-order response. 'Spare' has no effect."""
    random = np.random.default_rng(seed)

    def wandering(low, high, hold):
        levels = np.repeat(random.uniform(low, high, rows // hold + 1), hold)[:rows]
        return levels + random.normal(0, (high - low) / 50, rows)

    load, oxygen = wandering(300, 600, 7), wandering(2, 5, 5)
    steady = steady_nox(load, oxygen)
    nox = steady[0] + lfilter([0.4], [1, -0.6], steady - steady[0]) + random.normal(0, NOISE, rows)
    return {"Load": load, "O2": oxygen, "Spare": wandering(0, 1, 3), "NOx": nox}


def minutes(rows):
    return np.datetime64("2025-01-13T00:00", "ms") + np.arange(rows) * np.timedelta64(1, "m")


def dataset_of(values, **changes):
    units = {"Load": "MW", "O2": "%", "NOx": "mg/Nm³"}
    columns = tuple(Column(name, column, units.get(name, "")) for name, column in values.items())
    return replace(Dataset(columns, minutes(len(columns[0].values))), **changes)


def plant_of(values, target="NOx", **choices):
    plant = new_plant_data(Import(dataset_of(values), ImportOptions(), ImportSummary()))
    return with_choices(plant, target, **choices)


@cache
def usual_plant():
    return plant_of(readings())


def train_quickly(plant, kind, progress=silent):
    settings = KINDS[kind].settings_from([QUICK_NETWORKS, QUICK_GREYBOX])
    return train(plant, plant.recipe.target, settings, progress)


@cache
def usual_model(kind=Kind.LINEAR):
    return train_quickly(usual_plant(), kind)


def write_export(path, values, step_minutes=1):
    """The readings as a historian would export them."""
    rows = len(next(iter(values.values())))
    times = np.datetime_as_string(minutes(rows * step_minutes)[::step_minutes], "s")
    lines = [",".join(["Time", *values])]
    lines += [",".join([time, *map(str, row)]) for time, *row in zip(times, *values.values(), strict=True)]
    path.write_text("\n".join(lines).replace("nan", ""), encoding="utf-8")
    return path
