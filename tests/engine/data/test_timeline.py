from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.core.errors import InputError
from engine.data.analysis.trends import Line, covered, trend_of
from engine.data.edits import with_exclusion, with_row_rule, with_split, with_timing
from engine.data.plant import with_choices
from engine.data.recipe import RowRule
from engine.data.signals import Periods
from engine.plant.timeline import Step, lay_out, parse_position, parse_step, position_text, step_text
from tests.engine.data.plants import dataset_of, healthy, plant_of, signals_of


def test_gaps_files_and_excluded_periods_restart():
    seconds = 60 * np.arange(3000) + 600 * (np.arange(3000) >= 500)
    plant = plant_of(healthy(), seconds=seconds, breaks=(1500,))
    plant = plant.with_recipe(
        with_exclusion(plant.prepared, *plant.prepared.timeline.positions[[1020, 1000]])
    )
    signals = signals_of(plant)
    assert np.flatnonzero(signals.restarts).tolist() == [0, 500, 1021, 1500]
    assert np.flatnonzero(np.isnan(signals.target)).tolist() == list(range(1000, 1021))


def test_resampling_agrees_with_pandas():
    tags = healthy()
    tags["Load"][[7, *range(20, 40)]] = np.nan
    seconds = 120 + 60 * np.arange(3000) + 3600 * (np.arange(3000) >= 500)
    plant = with_choices(plant_of(tags, seconds=seconds), "NOx", resample="5min")
    expected = pd.DataFrame(tags, index=plant.dataset.time).resample("5min").mean().dropna(how="all")
    signals = signals_of(plant)
    np.testing.assert_allclose(signals.inputs, expected[["Load", "O2", "Mill A"]])
    np.testing.assert_array_equal(signals.time, expected.index)
    assert (signals.step_s, signals.restarts.sum()) == (300, 2)


def test_rows_without_a_clock_are_averaged_within_each_file():
    dataset = dataset_of({"x": np.arange(10)}, step_s=None, breaks=(4,))
    for interval_s, step, step_s in ((None, Step(3, "rows"), None), (2, Step(6, "s"), 6)):
        timeline = lay_out(dataset, interval_s, step)
        assert timeline.means(dataset.columns[0].values).tolist() == [1, 3, 5, 8]
        assert (timeline.restarts.tolist(), timeline.step_s) == ([True, False, True, False], step_s)


@pytest.mark.parametrize(
    ("step_s", "message"), [(None, "Give the row interval"), (600, "Choose a longer step")]
)
def test_a_step_that_the_rows_cannot_give_is_refused(step_s, message):
    plant = plant_of(healthy(), step_s=step_s)
    with pytest.raises(InputError, match=message):
        with_timing(plant.dataset, plant.recipe, None, Step(300, "s"))


def test_the_split_is_in_time_and_can_be_moved():
    plant = plant_of(healthy())
    assert plant.prepared.periods == Periods(1800, 2400)
    validation, test = (parse_position(text, True) for text in ("2024-03-02", "2024/3/2 10:00"))
    moved = with_split(plant.prepared, validation, test)
    assert plant.with_recipe(moved).prepared.periods == Periods(1440, 2040)
    assert plant.with_recipe(replace(moved, resample=Step(600, "s"))).prepared.periods == Periods(144, 204)
    with pytest.raises(InputError, match="follow each other"):
        with_split(plant.prepared, test, validation)


def test_a_row_rule_keeps_the_rows_that_pass_it():
    tags = healthy()
    plant = plant_of(tags)
    plant = plant.with_recipe(with_row_rule(plant.recipe, RowRule("Load", "above", 420)))
    np.testing.assert_array_equal(np.isfinite(signals_of(plant).inputs).all(axis=1), tags["Load"] > 420)


def test_recordings_that_overlap_in_time_are_laid_out_by_row():
    timeline = lay_out(
        dataset_of({"x": np.arange(400)}, seconds=60 * (np.arange(400) % 200), breaks=(200,)), None, None
    )
    assert (timeline.time_axis, timeline.extent, timeline.step_s) == (False, (0, 399), 60)


def test_typed_steps_and_positions():
    assert [parse_step(text) for text in ("30", "30 rows", "5min", "1,5 h")] == [
        *[Step(30, "rows")] * 2,
        Step(300, "s"),
        Step(5400, "s"),
    ]
    assert all(
        parse_step(step_text(step)) == step for step in (Step(1200, "rows"), Step(0.5, "s"), Step(90, "s"))
    )
    assert all(parse_position(position_text(1_700_000, axis), axis) == 1_700_000 for axis in (True, False))
    for text in ("0", "2.5", "soon"):
        with pytest.raises(InputError):
            parse_step(text)
    with pytest.raises(InputError, match="year first"):
        parse_position("01/02/2024", True)


def test_a_thinned_trend_keeps_one_row_peaks_marks_and_gaps():
    x = np.arange(1_000_000.0)
    y = np.sin(x / 5000)
    y[123_457], y[::100], y[600_000:610_000] = 9, np.nan, np.nan
    places, values = Line(x, y).within((0, 999_999), 1000)
    assert len(values) < 2100
    assert places[np.nanargmax(values)] == pytest.approx(123_457, abs=1100)
    assert np.nanmax(values) == 9
    assert np.isnan(values).any()
    assert np.isfinite(values[(places < 599_000) | (places > 611_000)]).all()
    assert np.flatnonzero(covered((x[[123_457]], x[[123_457]]), (0, 1e6), 1000)).tolist() == [123]


def test_a_trend_is_broken_where_the_logger_paused():
    plant = plant_of(healthy(), seconds=60 * np.arange(3000) + 86_400 * (np.arange(3000) >= 500))
    trend, positions = trend_of(plant.prepared, "Load"), plant.prepared.timeline.positions
    assert np.isnan(trend.value_at(positions[499] + 40_000))
    assert trend.value_at(positions[498] + 10) == healthy()["Load"][498]
    assert np.isnan(trend.line.within((positions[0], positions[-1]), 300)[1]).any()


def test_files_exported_at_different_intervals_are_brought_to_the_slowest():
    seconds = np.append(10 * np.arange(2400), 24_000 + 60 * np.arange(600))
    signals = signals_of(plant_of(healthy(), seconds=seconds, breaks=(2400,)))
    assert (signals.step_s, len(signals), signals.restarts.sum()) == (60, 1000, 2)
