"""Four units in one project against four projects: a month of minute data with 50 tags for each.

Each step runs in a process of its own. Times are the processor's, without the libraries' loading, and the
least of three runs. Memory is what Python and NumPy allocate, added up over the projects.
"""

import multiprocessing
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

from engine.api.inputs import open_unit
from engine.project.file import load_project, save_project

UNITS, ROWS, TAGS, RUNS = 4, 30 * 1440, 50, 3


def unit_table(number):
    random = np.random.default_rng(number)
    walks = random.normal(0, 0.05, (ROWS, TAGS)).cumsum(axis=0) + random.normal(0, 0.2, (ROWS, TAGS))
    names = [f"{kind} {place}" for kind in ("Damper", "Metal temperature") for place in range(1, TAGS)]
    clock = pd.date_range("2025-03-01", periods=ROWS, freq="min", name="Time")
    table = pd.DataFrame(walks + 50, clock, ["Load (MW)", "O2 (%)", "NOx (mg/Nm3)", *names[::2]][:TAGS])
    table["Load (MW)"] *= 9
    table["O2 (%)"] /= 15
    table["NOx (mg/Nm3)"] += 0.4 * table["Load (MW)"] + 20 * table["O2 (%)"]
    return table.round(2)


def timed(work, *arguments, **keywords):
    began = time.process_time()
    return work(*arguments, **keywords), time.process_time() - began


def imported_and_saved(exports, path):
    found, importing_s = timed(open_unit, exports, every=True)
    return len(found.units), importing_s, timed(save_project, found.project, path)[1]


def opened(path):
    return timed(load_project, path)[1]


def memory(exports, path):
    """In MB: the peak while importing, and what the reopened project holds."""
    tracemalloc.start()
    open_unit(exports, every=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    tracemalloc.start()
    project = load_project(path)
    return peak / 1e6, tracemalloc.get_traced_memory()[0] / 1e6, len(project.units)


def warm_up(folder):
    """Loads what the libraries load late."""
    imported_and_saved([folder / "small.csv"], folder / "small.fluewise")
    opened(folder / "small.fluewise")


def costs(folder, exports):
    path = folder / "project.fluewise"
    with multiprocessing.get_context("spawn").Pool(1, warm_up, [folder], maxtasksperchild=1) as pool:
        units, importing_s, saving_s = np.min(
            [pool.apply(imported_and_saved, (exports, path)) for _ in range(RUNS)], axis=0
        )
        opening_s = min(pool.apply(opened, (path,)) for _ in range(RUNS))
        peak, held, _ = pool.apply(memory, (exports, path))
    return np.array([units, importing_s, saving_s, opening_s, path.stat().st_size / 1e6, peak, held])


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tables = {f"U{number}": unit_table(number) for number in range(1, UNITS + 1)}
        files = [folder / f"{unit}.csv" for unit in tables]
        for path, table in zip(files, tables.values(), strict=True):
            table.to_csv(path)
        tables["U1"][:300].to_csv(folder / "small.csv")
        wide = pd.concat([table.add_prefix(f"{unit} ") for unit, table in tables.items()], axis=1)
        wide.to_csv(folder / "station.csv")
        rows = {
            "Four projects": sum(costs(folder, [path]) for path in files),
            "One, from a file for each": costs(folder, files),
            "One, from prefixed tags": costs(folder, [folder / "station.csv"]),
        }
    headings = ["Units", "Import s", "Save s", "Open s", "File MB", "Peak MB", "Held MB"]
    print(pd.DataFrame(rows, headings).T.round(2).to_string())


if __name__ == "__main__":
    main()
