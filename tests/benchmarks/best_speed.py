"""How long `fluewise fit` takes with `--kind best` on one core and on all."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from engine.core.pool import CORES_VARIABLE, usable_cores
from engine.core.text import counted
from engine.simulator.boiler import simulate
from engine.simulator.settings import BoilerSettings
from engine.simulator.tags import INPUTS, NOX
from tests.benchmarks.protocols import coal_unit, fluewise, gas_turbine, petrol_engine, sncr_boiler

INPUT_COUNT = 15


def month_of_minutes():
    """The boiler's inputs, made up to 15 with tags that wander and have no effect."""
    dataset = simulate(BoilerSettings(days=30)).dataset
    table = pd.DataFrame({name: dataset.find(name).values for name in (*INPUTS, NOX)}, dataset.time)
    random = np.random.default_rng(0)
    for number in range(INPUT_COUNT - len(INPUTS)):
        table[f"SPARE_{number}"] = pd.Series(random.normal(size=len(table)), table.index).ewm(200).mean()
    return table


def compare_cores(name, fit):
    """The least of two runs each, since other work on the machine only ever adds time."""
    seconds = dict.fromkeys((1, usable_cores()), np.inf)
    for cores in [*seconds] * 2:
        os.environ[CORES_VARIABLE] = str(cores)
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            fit(Path(folder))
            seconds[cores] = min(seconds[cores], time.perf_counter() - began)
    del os.environ[CORES_VARIABLE]
    times = ", ".join(f"{taken:.1f} s on {counted(cores, 'core')}" for cores, taken in seconds.items())
    print(f"{name}: {times}, {seconds[1] / seconds[usable_cores()]:.2f} times as fast", flush=True)


def main():
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder) / "month.csv"
        month_of_minutes().to_csv(export, index_label="time", float_format="%.5g")
        compare_cores(
            "A simulated month",
            lambda out: fluewise("fit", export, "--target", NOX, "--out", out / "a.fluewise"),
        )
    for split in (gas_turbine()[0], sncr_boiler(), coal_unit(), petrol_engine()):
        compare_cores(split.name, split.fit)


if __name__ == "__main__":
    main()
