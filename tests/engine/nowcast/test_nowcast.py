"""The nowcast, on a simulated furnace whose true inlet NOx is known."""

import json
import runpy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from engine import api
from engine.api.inputs import open_unit
from tests.engine.advisor import station
from tests.support import run_fluewise

pytestmark = pytest.mark.filterwarnings("ignore::engine.core.errors.InputWarning")

LEARNT, ROWS = 3000, 4000
NAME, NOX, OXYGEN = "SCR inlet NOx", "SCR inlet NOx (ppm)", "Furnace O2 (%)"


@cache
def furnace(delay=4, purge=np.nan):
    """(historian, true NOx). Purges come at odd times, and read `purge`, or hold where that is NaN."""
    random = np.random.default_rng(1)
    load = station._follow(np.repeat(random.uniform(150, 300, ROWS // 25), 25), 5)
    oxygen = 3.5 + station._wander(random, ROWS, 0.4, 15)
    truth = station._lag(120 * np.exp(0.15 * (oxygen - 3.5) + 0.002 * (load - 225)), 1)
    read = pd.Series(truth + random.normal(0, 0.5, ROWS)).shift(delay).bfill()
    for start in np.cumsum(random.integers(40, 100, ROWS // 40)) if purge is not None else ():
        read[start : start + 6] = purge
    tags = {
        "Unit load (MW)": load + random.normal(0, 0.3, ROWS),
        OXYGEN: oxygen + random.normal(0, 0.01, ROWS),
        NOX: read.ffill().to_numpy(),
        # These two know the true NOx, and must not be read.
        "Ammonia flow (kg/h)": 0.6 * truth,
        "Signal 7": truth + 1,
    }
    return pd.DataFrame(tags, pd.date_range("2026-01-01", periods=ROWS, freq="min")).round(3), truth


def project_of(history):
    return open_unit(history[:LEARNT]).project


@cache
def project():
    return project_of(furnace()[0])


def error(values, truth):
    return np.sqrt(np.mean((np.asarray(values) - truth[LEARNT:]) ** 2))


def troubled():
    """Later rows with a lost input, one out of range, a code, a spike, a dead analyser, air and a stop."""
    rows = furnace()[0][LEARNT:].copy()
    for first, stop, tag, value in [
        (100, 105, OXYGEN, np.nan),
        (200, 203, OXYGEN, 20.9),
        (300, 303, NOX, -9999),
        (350, 351, NOX, 300),
        (400, 420, NOX, np.nan),
        (420, 450, NOX, -99),
        (499, 506, OXYGEN, np.nan),
        (500, 505, NOX, 2),
        (600, 650, "Unit load (MW)", 0),
    ]:
        rows.loc[rows.index[first:stop], tag] = value
    return rows


@pytest.mark.parametrize("purge", [np.nan, 0.0], ids=["held", "reads air"])
def test_the_delay_and_irregular_purges_are_learnt_and_the_true_nox_is_followed(purge):
    history, truth = furnace(purge=purge)
    table = api.nowcast(
        project_of(history), history[LEARNT:].drop(columns=["Ammonia flow (kg/h)", "Signal 7"])
    )
    (found,) = table.attrs["analysers"]
    assert (found["delay_minutes"], found["purge_minutes"]) == (4, 6)
    assert 3.5 < found["sooner_minutes"] <= 4
    assert 55 < found["purge_every_minutes"] < 85
    held = error(furnace()[0][NOX][LEARNT:], truth)
    assert error(table[NAME], truth) < 0.25 * held
    assert found["analyser_error"] == pytest.approx(held, rel=0.2)


def test_an_analyser_without_delay_is_bridged_in_its_purges_alone():
    history, truth = furnace(delay=0)
    read, table = history[NOX][LEARNT:], api.nowcast(project_of(history), history[LEARNT:])
    assert error(table[NAME], truth) < 0.5 * error(read, truth)
    moved = (read.diff() != 0).to_numpy()
    assert np.mean(table[NAME].to_numpy()[moved] == read[moved]) > 0.98


def test_purges_that_compression_smoothed_are_found_with_a_warning():
    table = api.nowcast(
        open_unit(station.simulate(1, 3)[0].filter(regex="POWER|FEEDER|OUT O2|B INLET")).project
    )
    (found,) = table.attrs["analysers"]
    assert (found["delay_minutes"], found["purge_every_minutes"]) == (3, 60)
    assert 4 <= found["purge_minutes"] <= 6
    assert any("compressed" in warning for warning in table.attrs["warnings"])


@pytest.mark.parametrize(
    ("history", "reason"),
    [
        (lambda: furnace(0, None)[0], "no delay"),
        (lambda: furnace(0, None)[0].round({NOX: 0}), "no delay"),
        (lambda: furnace()[0][::5], "too far apart"),
        (lambda: furnace()[0].reset_index(drop=True), "no clock"),
        (lambda: furnace()[0][[NOX, "Ammonia flow (kg/h)"]], "no load"),
        (lambda: furnace()[0][:300], "too few"),
    ],
)
def test_where_nothing_is_gained_the_analyser_is_given_with_the_reason(history, reason):
    history = history()
    table = api.nowcast(project_of(history), history[-100:])
    assert table[NAME].tolist() == history[NOX][-100:].tolist()
    assert reason in table.attrs["warnings"][0]


def test_smoothing_a_noisy_analyser_is_not_taken_for_a_nowcast():
    history = furnace(1)[0]
    noisy = history.assign(**{NOX: history[NOX] + np.random.default_rng(2).normal(0, 4, ROWS)})
    (found,) = api.nowcast(project_of(noisy)).attrs["analysers"]
    assert found["nowcast_error"] < 0.9 * found["analyser_error"]
    assert found["use"] == "analyser"


def test_no_later_row_is_read():
    rows = troubled().drop(troubled().index[700:720])
    whole = api.nowcast(project(), rows)[NAME]
    for stop in (102, 351, 701):
        np.testing.assert_array_equal(api.nowcast(project(), rows[:stop])[NAME], whole[:stop])


def test_it_falls_back_to_the_analyser_and_returns_without_a_bump():
    rows = troubled()
    found, read = api.nowcast(project(), rows)[NAME].to_numpy(), rows[NOX].to_numpy()
    for first, stop in [(100, 105), (200, 203), (600, 650)]:
        assert found[first : stop + 1] == pytest.approx(read[first : stop + 1])
        assert found[stop + 1] != read[stop + 1]
    assert np.abs(found - furnace()[1][LEARNT:])[[*range(300, 305), 350, 351, *range(400, 420)]].max() < 5
    assert np.isnan(found[430:450]).all()
    assert (found[500:505] == read[499]).all()


def test_files_that_cannot_serve_are_named():
    rows = furnace()[0][LEARNT:]
    for later, cause in [(rows.drop(columns=OXYGEN), "Furnace O2"), (rows[::5], "too far apart")]:
        table = api.nowcast(project(), later)
        assert table[NAME].tolist() == later[NOX].tolist()
        assert cause in table.attrs["warnings"][-1]
    with pytest.raises(api.InputError, match="lack 'SCR inlet NOx'"):
        api.nowcast(project(), rows.drop(columns=NOX))
    with pytest.raises(api.InputError, match="Export it in ppm"):
        api.nowcast(project(), rows.rename(columns={NOX: "SCR inlet NOx (mg/Nm3)"}))
    with pytest.raises(api.InputError, match="No tag is NOx at the SCR's inlet"):
        api.nowcast(project_of(rows.rename(columns={NOX: "Stack NOx (ppm)"})))


def built_from_sheet(path, rows):
    """The sheet's blocks as a control engineer reads them, for minute rows on which nothing fails."""
    lines = [[cell for cell in line if cell is not None] for line in load_workbook(path)["Blocks 1"].values]
    setting = {line[0][0]: line[-1] for line in lines if line and line[0][0].isdigit()}
    terms = [line for line in lines if len(line) == 5 and line[0] != "Tag"]

    def lag(values, seconds):
        return values.ewm(alpha=60 / (60 + seconds), adjust=False).mean()

    total = sum(
        gain * lag(rows[f"{tag} ({unit})"].clip(upper=top), late) for tag, unit, top, late, gain in terms
    )
    steps = rows[NOX].diff()
    held = (steps == 0) | (steps.abs() > setting["3"])
    delayed = total.shift(round(setting["2"] / 60)).bfill()
    then, level = (lag(each.mask(held).ffill(), setting["4"]) for each in (delayed, rows[NOX]))
    return level * (1 + (total - then).clip(-setting["5"], setting["5"]) / 100)


def test_the_csv_the_python_file_and_the_sheet_are_one_model(tmp_path, capsys):
    paths = [tmp_path / name for name in ("p.fluewise", "later.csv", "out.csv", "n.py", "n.xlsx")]
    saved, later, out, python, sheet = paths
    rows = troubled()
    rows = rows.drop([*rows.index[700:720], rows.index[800]])
    api.save(project(), saved)
    rows.to_csv(later, index_label="Time")
    status, printed = run_fluewise(
        capsys, "nowcast", saved, later, "--out", out, "--export", python, "--export", sheet, "--json"
    )
    assert status == 0
    assert json.loads(printed.out)["analysers"][0]["delay_minutes"] == 4
    written = pd.read_csv(out, index_col="time", parse_dates=True)[NAME]
    assert written.index.tolist() == rows.index.tolist()

    exported = runpy.run_path(str(python))
    blocks, steps = exported["Nowcast"](NAME), rows.index.diff().total_seconds().fillna(60)
    stepped = [blocks.step(row, step) for row, step in zip(rows.to_dict("records"), steps, strict=True)]
    np.testing.assert_allclose(stepped, written, rtol=1e-9)
    for table in (rows, pd.read_csv(later).to_dict("list")):
        np.testing.assert_allclose(exported["nowcast"](NOX, table), written, rtol=1e-9)
    np.testing.assert_allclose(built_from_sheet(sheet, rows[:100]), written[:100], rtol=1e-9)
    with pytest.warns(UserWarning, match="Furnace O2"):
        assert exported["nowcast"](NAME, rows[:9].drop(columns=OXYGEN)) == rows[NOX][:9].tolist()


def test_a_model_of_minutes_serves_rows_of_ten_seconds():
    history, truth = furnace()
    fast = history[LEARNT:].resample("10s").interpolate()
    assert error(api.nowcast(project(), fast)[NAME][::6], truth) < 0.4 * error(history[NOX][LEARNT:], truth)
