"""The nowcast on the simulated station: its error against the true inlet NOx, and its worth in the loop.

It learns from three weeks, with and without the historian's compression. It is judged on the fourth without,
since interpolation shows the future.
"""

import argparse
import runpy
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from engine import api
from engine.api.inputs import open_unit
from engine.nowcast.unit import learn_nowcasts
from tests.engine.advisor import station

DAYS, LEARNT_ROWS, PERMIT = 28, 21 * 1440, 50
PLAIN = [feature for feature in station.FEATURES if feature != "compression"]


def judged(seed, history, plain, state, folder):
    table = api.nowcast(open_unit(history[:LEARNT_ROWS]).project, plain[LEARNT_ROWS:], export=folder / "n.py")
    ratios = []
    for side in "AB":
        truth, name = state[f"inlet {side}"].to_numpy()[LEARNT_ROWS:], f"SCR {side} INLET NOX"
        read = plain[f"{name} (mg/Nm3)"].to_numpy()[LEARNT_ROWS:]
        ratios.append(f"{np.linalg.norm(table[name] - truth) / np.linalg.norm(read - truth):.2f}")
    exported = runpy.run_path(str(folder / "n.py"))["nowcast"]
    _, fed = station.simulate(
        seed, DAYS, PLAIN, foresight=lambda tags, side: np.array(exported(f"SCR {side} INLET NOX", tags))
    )
    before, after = (int((each["stack"].iloc[LEARNT_ROWS:] > PERMIT).sum()) for each in (state, fed))
    reagent = [each[["NH3 A", "NH3 B"]].to_numpy()[LEARNT_ROWS:].sum() for each in (state, fed)]
    return (
        f"error {' and '.join(ratios)} of the analysers'; minutes over {PERMIT}: {before} to {after} "
        f"({after / before - 1:+.0%}); reagent {reagent[1] / reagent[0] - 1:+.1%}"
    )


def main(seeds=(1, 2, 3, 4, 5)):
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore", category=api.InputWarning):
        for seed in seeds:
            plain, state = station.simulate(seed, DAYS, PLAIN)
            for name, history in (("plain", plain), ("compressed", station.simulate(seed, DAYS)[0])):
                print(f"Seed {seed}, {name}: {judged(seed, history, plain, state, Path(folder))}", flush=True)
    for months in (1, 13):
        rows = pd.concat([plain] * months)
        plant = open_unit(rows.set_axis(pd.date_range("2026", periods=len(rows), freq="min"))).project.plant
        began = time.process_time()
        learn_nowcasts(plant)
        print(f"Learning from {months * DAYS} days: {time.process_time() - began:.1f} s of CPU time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    main(parser.parse_args().seeds)
