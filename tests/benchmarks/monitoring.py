"""The events that `fluewise monitor` finds in real data, and in a simulated station's healthy weeks."""

import argparse
import json
import runpy
import tempfile
import warnings
from pathlib import Path

from engine import api
from tests.benchmarks.protocols import DATA, fluewise
from tests.support import SHARED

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


def real_data():
    for name, (training, options, watched) in RUNS.items():
        with tempfile.TemporaryDirectory() as folder:
            project = Path(folder) / "unit.fluewise"
            fluewise("fit", *training, *options, "--out", project, "--json")
            for period, files in watched.items():
                print(f"{name}; watching {period}")
                for event in json.loads(fluewise("monitor", project, *files, "--json"))["events"]:
                    print("  {kind}, rows {start} to {end}: {message}".format(**event))


def healthy_weeks(kind, seeds):
    """station.py with all its features: two to four weeks to train on, and then a week without a fault."""
    simulate = runpy.run_path(str(SHARED / "cases/station.py"))["simulate"]
    for seed in seeds:
        days = 14 + 7 * (seed % 3)
        history = simulate(seed, days + 7)[0]
        for target in ("SCR A INLET NOX", "STACK NOX"):
            project = api.fit(history[: days * 1440], target, kind=kind)
            week = history[days * 1440 :]
            events = api.monitor(project, week)["events"]
            shifted = week.copy()
            shifted.loc[week.index[4 * 1440] :, f"{target} (mg/Nm3)"] *= 1.2
            frozen = week.copy()
            frozen.loc[week.index[3000:3180], "ECON OUT O2 A (%)"] = week["ECON OUT O2 A (%)"].iloc[3000]
            late = str(week.index[5 * 1440]).replace(" ", "T")
            found = [
                any(
                    event["kind"] == "shift" and event["end"] > late and event not in events
                    for event in api.monitor(project, shifted)["events"]
                ),
                any(event["kind"] == "frozen" for event in api.monitor(project, frozen)["events"]),
            ]
            print(
                f"Seed {seed}, {days} days, {target}: {[event['kind'] for event in events]}; "
                f"finds a shift of 20%: {found[0]}; finds O2 frozen for 3 h: {found[1]}"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", default="linear", help="of the simulated station's models")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(6))
    parser.add_argument("--only", choices=("real", "station"))
    arguments = parser.parse_args()
    if arguments.only != "station":
        real_data()
    if arguments.only != "real":
        warnings.simplefilter("ignore")
        healthy_weeks(arguments.kind, arguments.seeds)


if __name__ == "__main__":
    main()
