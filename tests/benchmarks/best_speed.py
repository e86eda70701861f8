"""The time targets of `best`, by the clock and with defaults, each beside a peer's time in the same run."""

import json
import multiprocessing
import tempfile
import time
import warnings
from pathlib import Path

from tests.benchmarks import peers
from tests.benchmarks.families import plant
from tests.benchmarks.protocols import fluewise, petrol_engine, station

LINEAR_FAMILIES, LINEAR_S = ("resonant", "inverse response", "fast and slow"), 3
PETROL_RMSE, TIMES_LIGHTGBM = 0.09, 3
FIRST_MODEL_S, ANALYSIS_S = 5, 40
RUNS = 2


def timed(work, *arguments):
    """The least of a few runs, since other work on the machine only ever adds time; and the result."""
    seconds = []
    for _ in range(RUNS):
        began = time.perf_counter()
        result = work(*arguments)
        seconds.append(time.perf_counter() - began)
    return min(seconds), result


def fitted(split, folder):
    """The seconds of the whole command, its kind and its error. Writing its files is not counted."""
    files = split._written(split.training, folder, "training")
    project = Path(folder) / "timed.fluewise"

    def fit():
        project.unlink(missing_ok=True)
        return fluewise("fit", *files, "--target", split.target, "--out", project, "--json")

    seconds, printed = timed(fit)
    return seconds, json.loads(printed)["kind"], split.score(split.predict(project)["predicted"])


def lightgbm_on_all_cores(split):
    from lightgbm import LGBMRegressor

    return peers.regression(split, LGBMRegressor(verbose=-1))


def analyse(files, target, outputs, began):
    """As 'Analyse the unit' does. The seconds from `began` to the first model, and to the saved advice."""
    from engine import api
    from engine.core.errors import InputWarning
    from engine.core.progress import silent
    from engine.project.file import save_project
    from engine.update.overview import consult

    warnings.simplefilter("ignore", InputWarning)
    shown = []

    def note(update):
        if update.detail is not None:
            shown.append(time.time())

    project = api.fit(files, target, outputs=outputs, progress=note)
    found = consult(project.advisor.case(project.data, project.study), project.advisor.tuning, silent)
    save_project(project.with_advisor(found.added_to), files[0].with_name(f"{began}.fluewise"))
    return shown[0] - began, time.time() - began


def in_new_process(*arguments):
    """So that starting Python and loading the libraries count."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(analyse, (*arguments, time.time()))


def main():
    with tempfile.TemporaryDirectory() as folder:
        for family in LINEAR_FAMILIES:
            split = plant(family, 101)
            (seconds, kind, error), (peer_s, peer) = fitted(split, folder), timed(peers.arx, split)
            print(f"{family}: {kind}, {error:.4g} in {seconds:.1f} s (target {LINEAR_S}); ", end="")
            print(f"ARX {peer:.4g} in {peer_s:.2f} s", flush=True)
        split = petrol_engine()
        (seconds, kind, error), (peer_s, peer) = fitted(split, folder), timed(lightgbm_on_all_cores, split)
        print(f"petrol engine: {kind}, {error:.4g} (target {PETROL_RMSE}) in {seconds:.1f} s, ", end="")
        print(
            f"{seconds / peer_s:.1f} times (target {TIMES_LIGHTGBM}) LightGBM's {peer:.4g} in {peer_s:.1f} s"
        )
        split = station(101)
        files = split._written(split.training, folder, "station")
        print(f"station: ridge regression takes {timed(peers.ridge, split)[0]:.1f} s", flush=True)
        for outputs in ([], ["ECON OUT CO"], ["ECON OUT CO", "SCR A NH3 SLIP", "SCR B NH3 SLIP"]):
            first, whole = min(in_new_process(files, split.target, outputs or None) for _ in range(RUNS))
            print(f"  with {len(outputs)} further outputs: first model in {first:.1f} s ", end="")
            print(f"(target {FIRST_MODEL_S}), all in {whole:.0f} s (target {ANALYSIS_S})", flush=True)


if __name__ == "__main__":
    main()
