"""The grey box on the real data sets, through `fit` and `predict`, and on the gas turbine beside Operon."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks.protocols import cascaded_tanks, coal_unit, gas_turbine, three_split_figure

SEEDS = {"greybox": range(5), "operon": range(2)}


def greybox(split, seed):
    """The test error, the terms, and the seconds of the whole `fit` command, reading and saving included."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        project, printed = split.fit(Path(folder), "--kind", "greybox", "--seed", seed)
        seconds = time.perf_counter() - began
        return split.score(split.predict(project)["predicted"]), printed["terms"], seconds


def operon(split, seed):
    """Expressions of length 40 on standardised inputs, for 25 s on one thread as the grey box has."""
    from pyoperon.sklearn import SymbolicRegressor

    training, test = pd.concat(split.training), pd.concat(split.test)
    mean, spread = training[split.inputs].mean(), training[split.inputs].std()
    # Operon refuses the read-only arrays that pandas hands out.
    inputs, unseen = (np.array((rows[split.inputs] - mean) / spread, order="F") for rows in (training, test))
    peer = SymbolicRegressor(max_length=40, max_time=25, optimizer_iterations=5, random_state=seed)
    began = time.perf_counter()
    peer.fit(inputs, np.array(training[split.target]))
    seconds = time.perf_counter() - began
    predicted = peer.predict(unseen)
    return split.score(predicted), peer.stats_["model_length"], seconds


def report(method, split, seeds):
    errors, sizes, seconds = zip(*(method(split, seed) for seed in seeds), strict=True)
    print(
        f"{method.__name__:8} {split.name:19} {split.metric} {np.mean(errors):.3f}, "
        f"by seed {np.round(errors, 3)}, size {list(sizes)}, {np.mean(seconds):.1f} s",
        flush=True,
    )
    return np.mean(errors)


def main():
    for method in (greybox, operon):
        figure = three_split_figure(
            [report(method, split, SEEDS[method.__name__]) for split in gas_turbine()]
        )
        print(f"{method.__name__:8} three-split figure {figure:.2f}")
    for split in (cascaded_tanks(), coal_unit()):
        report(greybox, split, SEEDS["greybox"])


if __name__ == "__main__":
    main()
