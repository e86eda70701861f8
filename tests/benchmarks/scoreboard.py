"""Every real data set and every simulated family, as Fluewise's error over the best peer's.

Fluewise runs through `fit` and `predict`, with nothing set but the target. Judge a change of a default with
`--rehearse`, which reads no test period of a real set and draws other simulated plants.
"""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.stats import gmean

from tests.benchmarks import protocols
from tests.benchmarks.families import FAMILIES, plant
from tests.benchmarks.peers import PEERS, STATIC_PEERS, ridge

REAL = {
    "turbine": (protocols.gas_turbine, "MLP", 7.52),
    "tanks": (lambda: [protocols.cascaded_tanks()], "SysIdentPy", 0.64),
    "coal unit": (lambda: [protocols.coal_unit()], "SysIdentPy", 39.6),
    "SNCR boiler": (lambda: [protocols.sncr_boiler()], "ridge", 4.84),
    "petrol engine": (lambda: [protocols.petrol_engine()], "LightGBM", 0.105),
}
"""The splits of each, its best peer with default settings, and that peer's reference figure."""
TEST_POINTS, STATION = "engine test points", "station"
PLANT_SEEDS, REHEARSAL_SEEDS = (101, 102, 103), (1, 2, 3)
STATION_SEEDS = {False: range(101, 106), True: range(1, 6)}
"""By whether it is a rehearsal."""
BLOCK_ROWS = 24


class Entry(NamedTuple):
    error: float
    coverage: float
    cpu_s: float
    kind: str
    inputs: list[str]


def entry(split, options, recalibrate=False):
    with tempfile.TemporaryDirectory() as folder:
        before = os.times()
        project, printed = split.fit(folder, *options)
        after, table = os.times(), split.predict(project)
        cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
        error, inside = split.score(table["predicted"]), split.coverage(table)
        found = Entry(error, inside, cpu_s, printed["kind"], printed["inputs"])
        line = f"  {split.name}: {found.kind}, {error:.4g}, {inside:.1%} inside, {cpu_s:.0f} s CPU"
        line += f", {after.elapsed - before.elapsed:.0f} s on the clock"
        if lacking := table["predicted"][split.scored].isna().mean():
            line += f"; {lacking:.1%} of the rows have no prediction, and are not scored"
        if recalibrate:
            table = split.predict(project, recalibrate_every=BLOCK_ROWS)
            line += (
                f"; recalibrated {split.score(table['predicted']):.4g}, {split.coverage(table):.1%} inside"
            )
    print(line, flush=True)
    return found


def row(name, entries, peer="", peer_error=np.nan):
    """Print a line of the board. Gives the error over the peer's, and the share inside the interval."""
    errors, inside, seconds, *_ = zip(*entries, strict=True)
    against = f" = {gmean(errors) / peer_error:.2f} of {peer} ({peer_error:.4g})" if peer else ""
    print(f"{name}: {gmean(errors):.4g}{against}, {np.mean(inside):.1%} inside, {np.mean(seconds):.0f} s CPU")
    return gmean(errors) / peer_error, np.mean(inside)


def best_peer(splits, peers=PEERS):
    """The name, with the CPU time for a split, and the error of the peer that is best over all splits."""
    results = {}
    for name, peer in peers.items():
        began = time.process_time()
        error = gmean([peer(split) for split in splits])
        results[f"{name}, {(time.process_time() - began) / len(splits):.1f} s"] = error
    return min(results.items(), key=lambda result: result[1])


def real_row(name, options, rehearse):
    splits, *peer = REAL[name]
    entries = [
        entry(split.rehearsal() if rehearse else split, options, name == "turbine") for split in splits()
    ]
    return row(name, entries, *(() if rehearse else peer))


def family_row(name, options, rehearse):
    splits = [plant(name, number) for number in (REHEARSAL_SEEDS if rehearse else PLANT_SEEDS)]
    return row(f"{name} (simulated)", [entry(split, options) for split in splits], *best_peer(splits))


def points_row(options):
    split = protocols.engine_test()
    row(TEST_POINTS, [entry(split, options)], *best_peer([split], STATIC_PEERS))


def station_row(seeds, options):
    """Beside ridge regression on the inputs that Fluewise chose, and on all the furnace's tags."""
    entries, ridges = [], []
    for split in map(protocols.station, seeds):
        entries.append(found := entry(split, options))
        ridges.append(errors := [ridge(_on_inputs(split, found.inputs)), ridge(split)])
        against = (f"{found.error / error:.2f} of ridge ({error:.4g})" for error in errors)
        print("    {} on the same inputs, {} on all".format(*against), flush=True)
    for peer, error in zip(("ridge on the same inputs", "ridge on all"), gmean(ridges), strict=True):
        row(f"{STATION} (simulated)", entries, peer, error)


def _on_inputs(split, inputs):
    """The files' names end in a unit, and the mean of the O2 probes is Fluewise's own."""

    def named(table):
        table = table.assign(**{"O2 mean": table.filter(like="ECON OUT O2").mean(axis=1)})
        return table.rename(columns=lambda name: name if name == split.target else name.split(" (")[0])

    return replace(
        split, training=[*map(named, split.training)], test=[*map(named, split.test)], inputs=inputs
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join([*REAL, TEST_POINTS, STATION, *FAMILIES]))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rehearse", action="store_true")
    parser.add_argument("--kind", default="best")
    parser.add_argument("--seeds", type=int, nargs="+", help="of the simulated station")
    asked = parser.parse_args()
    options = "--seed", asked.seed, "--kind", asked.kind
    for title, board, score in (("Real sets", REAL, real_row), ("Simulated", FAMILIES, family_row)):
        if names := [name for name in board if name in (asked.names or board)]:
            ratios, inside = zip(*(score(name, options, asked.rehearse) for name in names), strict=True)
            against = f"{gmean(ratios):.3f} of the best peers' error, " if np.isfinite(ratios).all() else ""
            print(f"{title}: {against}{np.mean(inside):.1%} inside\n", flush=True)
    if STATION in (asked.names or [STATION]):
        station_row(asked.seeds or STATION_SEEDS[asked.rehearse], options)
    if not asked.rehearse and TEST_POINTS in (asked.names or [TEST_POINTS]):
        points_row(options)


if __name__ == "__main__":
    main()
