"""Importing a year of minute data with 50 tags: time beside a bare `pandas.read_csv`, memory, and Stop."""

import multiprocessing
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from engine.core.errors import InputError
from engine.importing.options import ImportOptions
from engine.importing.read import read_files

ROWS, TAGS, REPEATS = 525_600, 50, 3
COMMAND_REPEATS, MOST_COMMAND_RATIO = 7, 1.6
DIALECTS = {
    "plain: commas, ISO times": ({}, "%Y-%m-%d %H:%M:%S", 0),
    "semicolons, decimal commas, day first": ({"sep": ";", "decimal": ","}, "%d/%m/%Y %H:%M", 0),
    "status text in 5 tags, month first": ({}, "%m/%d/%Y %I:%M:%S %p", 5),
    "a column of flags beside 10 tags": ({}, "%Y-%m-%d %H:%M:%S", 0, 10),
}


def write_year(path, dialect, time_format, faulty_tags, flagged_tags=0):
    """A month of values is repeated under a year of stamps: formatting them all would take a minute."""
    generator = np.random.default_rng(0)
    month = pd.DataFrame(generator.normal(300, 50, (1440 * 30, TAGS)).round(3))
    for tag in range(faulty_tags):
        month[tag] = month[tag].astype(object).mask(generator.random(len(month)) < 0.01, "I/O Timeout")
    month = month.add_prefix("TAG")
    for tag in range(flagged_tags):
        month.insert(2 * tag + 1, f"TAG{tag} flag", np.where(generator.random(len(month)) < 0.05, "C", "N"))
    lines = month.to_csv(header=False, index=False, **dialect).splitlines()
    separator = dialect.get("sep", ",")
    stamps = pd.date_range("2023-01-01", periods=ROWS, freq="min").strftime(time_format)
    with path.open("w", encoding="utf-8") as file:
        file.write(separator.join(["Time", *month]) + "\n")
        file.writelines(f"{stamp}{separator}{lines[row % len(lines)]}\n" for row, stamp in enumerate(stamps))


def peak_bytes():
    """The process's own peak. `getrusage` would inherit the parent's."""
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM")), np.nan)


def time_pandas(path, dialect):
    warnings.simplefilter("ignore", pd.errors.DtypeWarning)
    start = time.process_time()
    pd.read_csv(path, **dialect)
    return time.process_time() - start


def time_fluewise(path):
    calls = [time.process_time()]
    dataset = read_files([path], ImportOptions(), lambda _: calls.append(time.process_time())).dataset
    calls.append(time.process_time())
    assert (len(dataset), len(dataset.columns)) == (ROWS, TAGS)
    arrays = dataset.time.nbytes + sum(column.values.nbytes for column in dataset.columns)
    return calls[-1] - calls[0], peak_bytes() / arrays, np.diff(calls).max()


def in_a_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def clock_time(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def time_whole_command(path):
    """From the process's start to its exit. The two take turns, so that a busy moment slows both."""
    fluewise = Path(sys.executable).with_name("fluewise")
    bare = f"import pandas; pandas.read_csv({str(path)!r}, parse_dates=[0])"
    runs = [
        (clock_time(fluewise, "inspect", path), clock_time(sys.executable, "-c", bare))
        for _ in range(COMMAND_REPEATS)
    ]
    own_s, bare_s = np.median(runs, axis=0)
    print(
        f"fluewise inspect, clock time, median of {COMMAND_REPEATS} runs: {own_s:.2f} s, pandas with dates "
        f"{bare_s:.2f} s, ratio {own_s / bare_s:.2f} (the aim is at most {MOST_COMMAND_RATIO})"
    )


def time_refusal(path):
    with path.open("wb") as file:
        for _ in range(210):
            file.write((b"1," * (TAGS - 1) + b"1\n") * 10_000)
    start = time.process_time()
    try:
        read_files([path])
    except InputError as error:
        print(f"105 million cells are refused in {time.process_time() - start:.2f} s: {error}")


def main():
    print(f"{ROWS:,} rows of {TAGS} tags")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "year.csv"
        write_year(path, *next(iter(DIALECTS.values())))
        time_whole_command(path)
        print(f"The reader alone: CPU time, the least of {REPEATS} runs, each in a new process")
        for name, (dialect, *details) in DIALECTS.items():
            write_year(path, dialect, *details)
            runs = [
                (in_a_new_process(time_pandas, path, dialect), *in_a_new_process(time_fluewise, path))
                for _ in range(REPEATS)
            ]
            bare_s, own_s, peak, pause_s = np.min(runs, axis=0)
            print(
                f"{name}: {own_s:.2f} s, pandas {bare_s:.2f} s, ratio {own_s / bare_s:.2f}; the process "
                f"peaks at {peak:.2f} times the arrays; at most {pause_s:.2f} s between chances to stop"
            )
        time_refusal(path)


if __name__ == "__main__":
    main()
