"""Errors on real data through `fluewise fit` and `fluewise predict`, with nothing set but the target."""

import tempfile
import time

import numpy as np

from tests.benchmarks import protocols

BLOCK_ROWS = 24


def gas_turbine(folder):
    free, recalibrated = [], []
    for split in protocols.gas_turbine():
        began = time.perf_counter()
        project, result = split.fit(folder)
        free.append(split.score(split.predict(project)["predicted"]))
        seconds = time.perf_counter() - began
        table = split.predict(project, recalibrate_every=BLOCK_ROWS)
        recalibrated.append(split.score(table["predicted"]))
        inside = np.mean((table["low"] <= split.measured) & (split.measured <= table["high"]))
        print(
            f"Gas turbine {split.name}: {result['kind']}, MAE {free[-1]:.2f} in {seconds:.0f} s; "
            f"recalibrated {recalibrated[-1]:.2f}, with {inside:.1%} inside the 90% interval"
        )
    figures = protocols.three_split_figure(free), protocols.three_split_figure(recalibrated)
    print("Three-split figure {:.2f}; recalibrated {:.2f}".format(*figures))


def free_run_error(split, folder, seed):
    project, result = split.fit(folder, "--seed", seed)
    error = split.score(split.predict(project)["predicted"])
    print(f"{split.name.capitalize()}, seed {seed}: {result['kind']}, RMSE {error:.3f}")
    return error


def main():
    with tempfile.TemporaryDirectory() as folder:
        gas_turbine(folder)
        free_run_error(protocols.cascaded_tanks(), folder, seed=0)
        errors = [free_run_error(protocols.coal_unit(), folder, seed) for seed in range(5)]
        print(f"Coal unit: median RMSE {np.median(errors):.1f}, worst {max(errors):.1f}")


if __name__ == "__main__":
    main()
