"""Planted causes on the simulated station, and the time to explain a period in a year of minute data."""

import argparse
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.explain.explanation import Reason
from engine.explain.period import explain_period
from tests.benchmarks.scr import plant_of
from tests.engine.advisor.station import DAMPERS, KNOBS, MILLS, furnace, simulate

DAY, DAYS, STACK, INLET = 1440, 14, "STACK NOX", "SCR A INLET NOX"
STARVED = ((6 * DAY + 120, 240, "B"), (9 * DAY + 570, 45, "A"), (12 * DAY + 1080, 720, "A"))
TRUTHS = {"O2": ["O2"], "dampers": DAMPERS, "mills": MILLS}


def explained(plant, tag, first, rows):
    start = plant.dataset.seconds[first]
    return explain_period(plant, tag, start, start + 60 * rows, {})


def true_parts(state, first, rows):
    """What the equations lose where some settings are put on their mean curves against load."""
    period, parts = state.iloc[first : first + rows], {}
    bands = state.groupby(state["load"] // 15).mean()
    for name, columns in TRUTHS.items():
        usual = period.assign(
            **{each: np.interp(period["load"], bands["load"], bands[each]) for each in columns}
        )
        parts[name] = 1.03 * np.mean(furnace(period)[0] - furnace(usual)[0])
    return parts


def found_parts(found):
    parts = dict.fromkeys(TRUTHS, 0.0)
    for cause in found.causes:
        if cause.reason in (Reason.ACTUATOR, Reason.MILLS):
            is_oxygen = KNOBS[0] in cause.tags[0].name
            parts["mills" if cause.reason is Reason.MILLS else "O2" if is_oxygen else "dampers"] += (
                cause.effect
            )
    return parts


def periods(seeds):
    right, blamed, asked, pairs = [], [], 0, []
    for seed in seeds:
        for first, rows, side in STARVED:
            table, state = simulate(seed, DAYS, starved=(first, first + rows, side), labels=True)
            causes = explained(plant := plant_of(table), STACK, first, rows).causes
            right.append(bool(causes) and causes[0].tags[0].name == f"SCR {side} NH3 FLOW")
        for first in range(200, 12 * DAY, 1000):
            faults = (Reason.REAGENT, Reason.CATALYST, Reason.COLD, Reason.ANALYSER)
            at_stack, at_inlet = (explained(plant, tag, first, 240) for tag in (STACK, INLET))
            blamed.append(any(cause.reason in faults for cause in at_stack.causes + at_inlet.causes))
            asked += 1
            if at_inlet.differs:
                pairs.append(
                    [list(each.values()) for each in (true_parts(state, first, 240), found_parts(at_inlet))]
                )
    print(f"The starved duct is the first cause in {sum(right)} of {len(right)} periods")
    print(f"A duct or an analyser is blamed in {sum(blamed)} of {asked} sound periods")
    for name, (true, found) in zip(TRUTHS, np.transpose(pairs), strict=True):
        size, error = (np.sqrt(np.mean(each**2)) for each in (true, found - true))
        print(
            f"Inlet NOx, {len(true)} unusual periods, {name}: true part {size:.1f}, error {error:.1f} (RMS)"
        )
    return table


def speed(table):
    year = pd.concat([table] * (365 // DAYS + 1))[: 365 * DAY]
    plant = plant_of(year.set_axis(pd.date_range("2025", periods=len(year), freq="min")))
    for tag in (STACK, INLET):
        # A new data set, since the judged readings of one are kept.
        fresh, times = replace(plant, dataset=replace(plant.dataset)), []
        for first in (200 * DAY, 200 * DAY + 600):
            began = time.process_time()
            explained(fresh, tag, first, 240)
            times.append(time.process_time() - began)
        print(f"A period of {tag} in a year of minute data: {times[0]:.2f} s of CPU, then {times[1]:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(1, 6))
    speed(periods(parser.parse_args().seeds))


if __name__ == "__main__":
    main()
