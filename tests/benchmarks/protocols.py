"""The training and test periods of the real data sets, and how each is scored.

A `Split` gives its rows as `Signals`, for timing or scoring one kind of model, and runs them through the
`fit` and `predict` commands, for the figures that a user gets.
"""

import json
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from engine.core.files import INSTALL_FOLDER
from engine.data.signals import Signals
from engine.plant.tag import Role, Tag
from tests.engine.advisor.station import simulate
from tests.support import SHARED

DATA = SHARED / "data"
TURBINE_TAGS = Path(__file__).with_name("gas_turbine_tags.csv")


@dataclass(frozen=True)
class Split:
    """`training` and `test` hold one table per file. The first `warmup` test rows are read, not scored.

    With `separate_runs`, each test file is predicted alone, and has a warm-up. A `tag_list` gives the files
    a row of descriptions and one of units.
    """

    name: str
    training: list[pd.DataFrame]
    test: list[pd.DataFrame]
    target: str
    inputs: list[str]
    metric: str
    warmup: int = 0
    separate_runs: bool = False
    tag_list: Path | None = None

    @property
    def runs(self):
        """The test tables, grouped by the prediction that reads them."""
        return [[table] for table in self.test] if self.separate_runs else [self.test]

    @property
    def scored(self):
        return np.concatenate([np.arange(sum(map(len, run))) >= self.warmup for run in self.runs])

    @property
    def measured(self):
        return pd.concat(self.test)[self.target].to_numpy(float)

    def signals(self, tables):
        """`self.training` or `self.test` as they are, without cleaning or guessed quantities."""
        rows = pd.concat(tables)
        restarts = np.concatenate([np.arange(len(table)) == 0 for table in tables])
        tags = tuple(Tag(name, role=Role.DISTURBANCE) for name in self.inputs)
        inputs, target = rows[self.inputs].to_numpy(float), rows[self.target].to_numpy(float)
        return Signals(tags, Tag(self.target, role=Role.TARGET), inputs, target, restarts)

    def score(self, predicted):
        """Over the test rows after the warm-up that have a prediction."""
        miss = (np.asarray(predicted, float) - self.measured)[self.scored]
        miss = miss[np.isfinite(miss)]
        return float(np.mean(np.abs(miss)) if self.metric == "MAE" else np.sqrt(np.mean(miss**2)))

    def coverage(self, table):
        """The share of the scored rows that lie inside their interval."""
        inside = (table["low"].to_numpy() <= self.measured) & (self.measured <= table["high"].to_numpy())
        return float(inside[self.scored & table["predicted"].notna().to_numpy()].mean())

    def rehearsal(self):
        """The same task without the test period: the last quarter of the training data stands in for it."""
        if self.separate_runs:
            kept = len(self.training) * 3 // 4
            return replace(self, training=self.training[:kept], test=self.training[kept:])
        rows = pd.concat(self.training)
        kept = len(rows) * 3 // 4
        return replace(self, training=[rows[:kept]], test=[rows[kept:]])

    def fit(self, folder, *options):
        """Run `fluewise fit` with nothing but the target. Gives the project and what `--json` printed."""
        project = Path(folder) / "model.fluewise"
        project.unlink(missing_ok=True)
        files = self._written(self.training, folder, "training")
        printed = fluewise("fit", *files, "--target", self.target, "--out", project, "--json", *options)
        return project, json.loads(printed)

    def predict(self, project, recalibrate_every=None):
        """Run `fluewise predict` on files from which every measurement it may not read is removed."""
        tables = [self._predict_run(project, run, recalibrate_every) for run in self.runs]
        return pd.concat(tables, ignore_index=True)

    def _predict_run(self, project, run, recalibrate_every):
        tables = [table.copy() for table in run]
        if recalibrate_every:
            options = ["--recalibrate-every", recalibrate_every]
        elif self.warmup:
            options = ["--warmup", self.warmup]
            tables[0].loc[tables[0].index[self.warmup :], self.target] = np.nan
        else:
            options, tables = [], [table.drop(columns=self.target) for table in tables]
        out = project.with_name("predicted.csv")
        fluewise("predict", project, *self._written(tables, project.parent, "test"), *options, "--out", out)
        return pd.read_csv(out)

    def _written(self, tables, folder, stem):
        paths = [Path(folder) / f"{stem}{number}.csv" for number in range(len(tables))]
        for table, path in zip(tables, paths, strict=True):
            words = [pd.read_csv(self.tag_list, index_col="Tag").T[list(table)]] if self.tag_list else []
            pd.concat([*words, table]).to_csv(path, index=False)
        return paths


def fluewise(*arguments):
    """What the command prints."""
    command = [sys.executable, INSTALL_FOLDER / "main.py", *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def gas_turbine(described=False):
    """The three splits, the publishers' first. The bare names of its tags do not say what they measure."""
    years = {year: pd.read_csv(DATA / f"gas_turbine/gt_{year}.csv") for year in range(2011, 2016)}
    years = {year: table.rename(columns=str.strip) for year, table in years.items()}
    inputs = [name for name in years[2011] if name not in ("CO", "NOX")]
    splits = {
        "2011-13 to 2014-15": ([2011, 2012, 2013], [2014, 2015]),
        "2011-12 to 2013": ([2011, 2012], [2013]),
        "2014 to 2015": ([2014], [2015]),
    }
    plain = [
        Split(name, [years[year] for year in training], [years[year] for year in test], "NOX", inputs, "MAE")
        for name, (training, test) in splits.items()
    ]
    return [replace(split, tag_list=TURBINE_TAGS) for split in plain] if described else plain


def three_split_figure(errors):
    """The geometric mean of the gas turbine's three errors."""
    return float(np.exp(np.mean(np.log(errors))))


def cascaded_tanks():
    table = pd.read_csv(DATA / "cascaded_tanks/dataBenchmark.csv")
    training, test = (pd.DataFrame({"u": table[f"u{end}"], "y": table[f"y{end}"]}) for end in ("Est", "Val"))
    return Split("cascaded tanks", [training], [test], "y", ["u"], "RMSE", warmup=50)


def coal_unit():
    """Means of 30 rows, with only the load and the mill currents as inputs."""
    table = pd.read_csv(DATA / "coal_unit/211009.csv", encoding="gbk")
    target, inputs = "入口氮氧化物", ["有功功率", *(name for name in table if "磨煤机" in name)]
    means = table[[*inputs, target]].groupby(np.arange(len(table)) // 30).mean()
    return Split("coal unit", [means[:1008]], [means[1008:1440]], target, inputs, "RMSE", warmup=50)


def petrol_engine():
    """Each recording is a file of its own."""
    runs = dict(list(pd.read_csv(DATA / "petrol_engine/runs.csv.gz").groupby("run")))
    training, test = (
        [table.drop(columns="run") for number, table in runs.items() if low <= number <= high]
        for low, high in ((10, 39), (53, 64))
    )
    inputs = [name for name in training[0] if name != "y"]
    return Split("petrol engine", training, test, "y", inputs, "RMSE", warmup=50, separate_runs=True)


def sncr_boiler():
    table, target = pd.read_csv(DATA / "sncr_boiler/boiler9.csv"), "FLUE_GAS_NOX"
    early, inputs = table["TIME"] < "2018-01-24", [name for name in table if name not in ("TIME", target)]
    return Split("SNCR boiler", [table[early]], [table[~early]], target, inputs, "RMSE")


def engine_test():
    """Steady test points, which are no time series. The confirmation runs are the test."""
    training, test = (
        pd.read_csv(DATA / f"engine_test/{name}.csv").drop(columns="bsfc")
        for name in ("runs", "confirmation")
    )
    return Split("engine test points", [training], [test], "nox", list(training)[:-1], "RMSE")


def station(seed, days=21, target="SCR A INLET NOX (mg/Nm3)", **options):
    """The simulated station, and the week after. The inputs are all tags that cannot give the target away."""
    table = simulate(seed, days + 7, **options)[0].reset_index()
    results = ("NOX", "NH3", "OUT CO") if "INLET" in target else ("STACK", "OUTLET", "SLIP", "OUT CO")
    inputs = [name for name in table.select_dtypes("number") if not any(word in name for word in results)]
    return Split(f"station {seed}", [table[: days * 1440]], [table[days * 1440 :]], target, inputs, "RMSE")
