"""The catalyst's ageing on the simulated station, and the time to assess a year of minute data."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.api.inputs import open_unit
from engine.scr.assessment import assess
from tests.engine.advisor.station import FEATURES, simulate

NOT_AGEING = [feature for feature in FEATURES if feature != "ageing"]


def plant_of(table):
    return open_unit(table, for_models=False).project.plant


def main():
    for seed in range(1, 6):
        for name, features in (("ageing", FEATURES), ("not ageing", NOT_AGEING)):
            table, _ = simulate(seed, 60, features)
            found = assess(plant_of(table), 3)
            trends = ", ".join(f"{catalyst.per_month.value:+.1f}%" for catalyst in found.catalysts)
            print(f"Seed {seed}, {name}: {trends} a month; found {[f.kind.value for f in found.findings]}")
    year = pd.concat([table] * 7)[: 365 * 1440]
    plant, times = plant_of(year.set_axis(pd.date_range("2025", periods=len(year), freq="min"))), []
    for _ in range(3):
        # A new data set each time, since the judged readings of one are kept.
        fresh, began = replace(plant, dataset=replace(plant.dataset)), time.process_time()
        assess(fresh, 3)
        times.append(time.process_time() - began)
    print(f"A year of minute data: {np.median(times):.2f} s of CPU")


if __name__ == "__main__":
    main()
