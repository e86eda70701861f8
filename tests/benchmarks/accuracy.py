"""Errors on real data through `fluewise fit` and `fluewise predict`, with nothing set but the target."""

import tempfile
import time

import numpy as np

from tests.benchmarks import protocols

BLOCK_ROWS = 24
SEEDS = range(5)


def coverage(split, table):
    return np.mean((table["low"] <= split.measured) & (split.measured <= table["high"]))


def gas_turbine(folder, seed):
    free, recalibrated = [], []
    for split in protocols.gas_turbine():
        began = time.perf_counter()
        project, result = split.fit(folder, "--seed", seed)
        run = split.predict(project)
        free.append(split.score(run["predicted"]))
        seconds = time.perf_counter() - began
        table = split.predict(project, recalibrate_every=BLOCK_ROWS)
        recalibrated.append(split.score(table["predicted"]))
        print(
            f"Gas turbine {split.name}: {result['kind']}, MAE {free[-1]:.2f} in {seconds:.0f} s, with "
            f"{coverage(split, run):.1%} inside the 90% interval; recalibrated {recalibrated[-1]:.2f}, "
            f"with {coverage(split, table):.1%}"
        )
    figures = protocols.three_split_figure(free), protocols.three_split_figure(recalibrated)
    print("Seed {}: three-split figure {:.2f}; recalibrated {:.2f}".format(seed, *figures))


def free_run_error(split, folder, seed):
    project, result = split.fit(folder, "--seed", seed)
    error = split.score(split.predict(project)["predicted"])
    print(f"{split.name.capitalize()}, seed {seed}: {result['kind']}, RMSE {error:.3f}")
    return error


def main():
    with tempfile.TemporaryDirectory() as folder:
        for seed in SEEDS:
            gas_turbine(folder, seed)
        for split in (protocols.cascaded_tanks(), protocols.coal_unit()):
            errors = [free_run_error(split, folder, seed) for seed in SEEDS]
            print(f"{split.name.capitalize()}: median RMSE {np.median(errors):.3f}, worst {max(errors):.3f}")


if __name__ == "__main__":
    main()
