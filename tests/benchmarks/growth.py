"""How time and memory grow from the usual size, a month of minute data with 50 tags, to ten times that."""

import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd

from engine.cli.commands import run_command
from engine.simulator.boiler import simulate
from engine.simulator.settings import BoilerSettings
from engine.simulator.tags import INPUTS, NOX
from tests.benchmarks.importing import in_a_new_process, peak_bytes

TAGS = 50


def write_export(path, days):
    dataset = simulate(BoilerSettings(days=days)).dataset
    table = pd.DataFrame({column.name: column.values for column in dataset.columns}, dataset.time)
    spare = np.random.default_rng(0).normal(size=(len(table), TAGS - table.shape[1]))
    table.join(pd.DataFrame(spare, table.index).add_prefix("SPARE_")).round(3).to_csv(
        path, index_label="time"
    )


def measured(arguments):
    began = time.perf_counter()
    with redirect_stdout(None):
        assert run_command([str(argument) for argument in arguments]) == 0
    return f"{time.perf_counter() - began:.1f} s and {peak_bytes() / 1e6:.0f} MB"


def main():
    figures = {}
    with tempfile.TemporaryDirectory() as name:
        export, project = Path(name) / "export.csv", Path(name) / "unit.fluewise"
        commands = [
            ["fit", export, "--target", NOX, "--inputs", *INPUTS, "--kind", "feedforward", "--out", project],
            ["predict", project, export, "--out", export.with_stem("predicted")],
            ["report", project, "--out", export.with_suffix(".xlsx")],
        ]
        for days in (30, 300):
            write_export(export, days)
            project.unlink(missing_ok=True)
            for command in commands:
                figures.setdefault(command[0], []).append(in_a_new_process(measured, command))
    for command, (usual, tenfold) in figures.items():
        print(f"{command}: {usual}; at ten times the rows, {tenfold}")


if __name__ == "__main__":
    main()
