"""The events that `fluewise monitor` finds in the real data sets, with default settings."""

import json
import tempfile
from pathlib import Path

from tests.benchmarks.protocols import DATA, fluewise

TURBINE = [DATA / f"gas_turbine/gt_{year}.csv" for year in range(2011, 2016)]
COAL = [DATA / "coal_unit/211009.csv"]
RUNS = {
    "gas turbine, trained on 2011-13": (
        TURBINE[:3],
        ["--target", "NOX"],
        {"2014": TURBINE[3:4], "2014-15": TURBINE[3:]},
    ),
    "coal unit, means of 30 rows": (
        COAL,
        ["--target", "入口氮氧化物", "--resample", "30"],
        {"all rows": COAL},
    ),
}


def main():
    for name, (training, options, watched) in RUNS.items():
        with tempfile.TemporaryDirectory() as folder:
            project = Path(folder) / "unit.fluewise"
            fluewise("fit", *training, *options, "--out", project, "--json")
            for period, files in watched.items():
                print(f"{name}; watching {period}")
                for event in json.loads(fluewise("monitor", project, *files, "--json"))["events"]:
                    print("  {kind}, rows {start} to {end}: {message}".format(**event))


if __name__ == "__main__":
    main()
