import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine import api
from engine.advisor.monitoring.monitor import monitor
from engine.advisor.monitoring.shifts import find_shifts
from engine.advisor.settings import Period
from engine.core.errors import InputError
from engine.core.progress import silent
from engine.data.permit import Cap, EmissionLimit, Permit, parse_averaging
from engine.importing.dataset import Flag
from engine.importing.options import ImportOptions
from engine.importing.read import read_files
from engine.plant.measures import in_unit
from engine.plant.tag import Location, Place
from engine.simulator.settings import ControlChange, FrozenSensor, NoxShift, SensorOffset
from engine.simulator.tags import COAL, LOAD, NOX, O2, TILT
from tests.engine.advisor.boilers import (
    at,
    boiler_project,
    case_of,
    changed,
    later,
    project_of,
    until,
)
from tests.engine.advisor.habits import dataset_of, fitted
from tests.engine.advisor.operated import Boiler
from tests.engine.emissions.test_record_policy import flagged
from tests.support import shared


def monitored(*faults, purges=False, **settings):
    return monitor(case_of(boiler_project(), later(*faults, purges=purges).dataset, **settings))


def kinds(found):
    return [(event.kind, event.tag) for event in found.events]


def test_a_healthy_week_raises_nothing():
    assert monitor(case_of(boiler_project(), later(days=7, purges=False).dataset)).events == ()


@pytest.mark.parametrize("share", [0.1, -0.1])
def test_a_shift_is_reported_within_two_hours(share):
    (event,) = monitored(NoxShift(30, share=share), replay=until(32)).events
    assert (event.kind, event.tag, event.ongoing) == ("shift", NOX, True)
    assert event.start == pytest.approx(at(30), abs=900)
    assert ("higher" if share > 0 else "lower") in event.message


def test_a_shift_that_passes_is_one_event_with_an_end():
    (event,) = monitored(NoxShift(30, 9)).events
    assert (event.start, event.end) == pytest.approx((at(30), at(39)), abs=900)
    assert not event.ongoing


def test_a_lasting_shift_is_never_absorbed():
    (event,) = monitored(NoxShift(0, share=0.12)).events
    assert event.ongoing
    assert event.start < at(1)


def test_a_step_is_found_where_drift_is_wide_and_leans_the_other_way():
    random = np.random.default_rng(0)
    history = 0.06 * np.sin(np.arange(3000) / 150) + random.normal(0, 0.005, 3000)
    residuals = -0.05 + 0.1 * (np.arange(300) >= 200) + random.normal(0, 0.005, 300)
    (shift,) = find_shifts(residuals, history, 0.05)
    assert (shift.start, shift.stop, shift.size) == (200, 300, pytest.approx(0.1, abs=0.01))


def test_a_shift_too_small_for_one_day_is_found_once_it_has_lasted():
    random = np.random.default_rng(0)
    history, wander = (np.repeat(random.normal(0, 0.04, days), 144) for days in (30, 12))
    (shift,) = find_shifts(wander.clip(-0.02, 0.02) - 0.08, history, 0.06)
    assert (shift.start, shift.stop, shift.size) == (0, 12 * 144, pytest.approx(-0.08, abs=0.02))
    assert find_shifts(np.full(144, -0.08), history, 0.06) == []


def test_a_step_like_those_of_the_history_is_no_shift_but_a_larger_one_is():
    random = np.random.default_rng(0)
    history, week = random.normal(0, 0.05, 3000), random.normal(0, 0.05, 1000)
    stepped = history + 0.13 * (np.arange(3000) % 1000 < 24)
    passing = np.abs(np.arange(1000) - 500) < 12
    assert len(find_shifts(week + 0.1 * passing, history, 0.05)) == 1
    assert find_shifts(week + 0.1 * passing, stepped, 0.05) == []
    assert len(find_shifts(week + 0.2 * passing, stepped, 0.05)) == 1


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_of_a_stations_compressed_tags_only_a_probe_that_froze_is_called_frozen():
    history = runpy.run_path(str(shared("cases/station.py")))["simulate"](2, 5)[0]
    project, watched = api.fit(history[:4320], "SCR A INLET NOX", kind="linear"), history[4320:].copy()
    watched.loc[watched.index[600:720], "ECON OUT O2 A (%)"] = watched["ECON OUT O2 A (%)"].iloc[600]
    events = api.monitor(project, watched)["events"]
    assert [event["tag"] for event in events if event["kind"] == "frozen"] == ["ECON OUT O2 A"]


def test_behind_an_scr_passing_shifts_are_one_event_that_asks_for_the_set_point():
    table = Boiler(1).scr_history(days=9)
    hours = (table["Time"] - table["Time"].iloc[0]) / pd.Timedelta(hours=1)
    project, watched = fitted(table[hours < 144], "Stack NOx"), table[hours >= 144].copy()
    for start, factor in ((155, 1.6), (180, 0.5), (208, 1.6)):
        watched.loc[hours.between(start, start + 8), "Stack NOx"] *= factor
    events = monitor(case_of(project, dataset_of(watched))).events
    passed, ongoing = [event for event in events if event.kind == "shift"]
    assert (len(passed.spans), "set-point" in passed.message, ongoing.ongoing) == (2, True, True)


def test_a_second_shift_is_not_hidden_by_the_first():
    found = monitored(NoxShift(10, share=0.1), NoxShift(50, share=0.1))
    assert [event.start for event in found.events] == pytest.approx([at(10), at(50)], abs=900)


def test_a_frozen_o2_is_reported_within_an_hour_and_is_no_shift():
    (event,) = monitored(FrozenSensor(30, tag=O2), replay=until(31)).events
    assert (event.kind, event.tag, event.ongoing) == ("frozen", O2, True)
    assert kinds(monitored(FrozenSensor(30, tag=O2))) == [("frozen", O2)]


def test_a_frozen_flow_is_reported_but_a_held_damper_is_not():
    assert kinds(monitored(FrozenSensor(30, 5, tag=COAL))) == [("frozen", COAL)]


def test_purges_are_one_recurring_event_and_a_long_freeze_stands_apart():
    holds = [FrozenSensor(hour, 0.5, tag=NOX) for hour in range(2, 60, 8)]
    recurring, long = monitored(*holds, FrozenSensor(62, 4, tag=NOX)).events
    assert len(recurring.spans) == 8
    assert "about every 8 h" in recurring.message
    assert (long.start, long.end) == pytest.approx((at(62), at(66)), abs=300)


def test_the_model_stands_in_while_the_analyser_is_out():
    found, truth = monitored(FrozenSensor(30, 4, tag=NOX)), later().truth[NOX]
    assert found.stood_in.sum() == 60
    assert np.abs(found.estimate[: found.now] - truth)[found.stood_in].mean() < 6


def test_a_sensor_that_disagrees_with_the_others_is_named():
    found = monitored(SensorOffset(30, 12, tag=COAL, by=25))
    assert kinds(found) == [("sensor", COAL)]
    assert "25 t/h higher" in found.events[0].message


def test_a_drifting_o2_probe_is_told_from_a_shift():
    found = monitored(SensorOffset(30, 20, tag=O2, by=0.8))
    assert ("sensor", O2) in kinds(found)
    assert ("shift", NOX) not in kinds(found)


def test_operation_outside_the_data_names_the_input():
    found = monitored(ControlChange(30, 5, tag=TILT, by=45))
    assert kinds(found) == [("outside", TILT)]


def test_the_permit_mean_is_a_rolling_mean():
    dataset = later(purges=False).dataset
    means = pd.Series(dataset.find(NOX).values, dataset.time).rolling("2h").mean().to_numpy()
    limit = np.quantile(means, 0.95)
    found = monitored(permit=limit, permit_minutes=120)
    assert found.permit_mean[30 : found.now] == pytest.approx(means[30:])
    spans = [span for event in found.events for span in event.spans]
    assert all(
        any(start <= at(0) + 240 * row <= end for start, end in spans)
        for row in 30 + np.flatnonzero(means[30:] > limit)
    )
    assert {event.kind for event in found.events} == {"limit"}


def test_a_coming_breach_is_announced():
    fault = ControlChange(30, tag=O2, by=0.9)
    before = monitored(fault, replay=Period(at(29), at(30.3)), permit=1e4)
    limit = before.permit_mean[before.now - 1] + 4
    (event,) = monitored(fault, replay=Period(at(29), at(30.3)), permit=limit).events
    assert "will exceed" in event.message
    assert np.nanmax(monitored(fault, replay=Period(at(29), at(30.8)), permit=1e4).permit_mean[:27]) > limit


def test_no_permit_applies_before_the_scr():
    found = monitored(permit=100, location=Location.BEFORE_SCR)
    assert found.events == ()
    assert "only at the stack" in found.warnings[0]


def test_a_guess_from_the_tags_name_cancels_no_permit():
    project = boiler_project()
    furnace = replace(project.plant.recipe.tag(NOX), place=Place.FURNACE)
    project = project.with_data(lambda plant: plant.with_recipe(plant.recipe.with_tag(furnace)))
    case = case_of(project, later(purges=False).dataset, permit=100)
    assert case.location is Location.BEFORE_SCR
    assert ("limit", NOX) in kinds(monitor(case))


def test_a_limit_that_cannot_be_judged_is_never_nothing_to_report():
    found = monitored(permit=1000, permit_minutes=30 * 1440)
    assert "Not checked: 1 limit" in found.sentence
    assert "The mean so far is" in found.warnings[0]
    (event,) = monitored(permit=100, permit_minutes=30 * 1440).events
    assert "not checked" in event.message


def with_planted(rows, **tags):
    dataset = later(purges=False).dataset
    for name, value in tags.items():
        dataset = changed(dataset, name, lambda values, value=value: np.where(rows, value, values))
    return dataset


HOURS = np.arange(3 * 360) / 15


@pytest.mark.parametrize(
    "tags", [{NOX: 999}, {NOX: 800}, {LOAD: 0, NOX: 700 + np.sin(HOURS * 50)}], ids=["999", "top", "no load"]
)
def test_cleaning_erases_no_breach(tags):
    found = monitor(case_of(boiler_project(), with_planted(abs(HOURS - 32) < 2, **tags), permit=600))
    (event,) = [event for event in found.events if event.kind == "limit"]
    assert at(30) < event.start < at(31)


def test_each_exceedance_is_an_event_of_its_own():
    dataset = with_planted((HOURS % 2.4 > 1.3) & (HOURS < 69.6), **{NOX: 900 + np.sin(HOURS * 50)})
    assert kinds(monitor(case_of(boiler_project(), dataset, permit=800))).count(("limit", NOX)) == 29


def under(dataset, *limits, **permit):
    return monitor(replace(case_of(boiler_project(), dataset), permit=Permit(limits, **permit)))


def test_hours_in_a_row_are_one_event_and_are_judged_as_the_permit_says():
    dataset = with_planted((HOURS >= 30) & (HOURS < 34), **{NOX: 700 + 9 * np.sin(HOURS * 50)})
    (event,) = [each for each in under(dataset, EmissionLimit(NOX, 600)).events if each.kind == "limit"]
    assert (event.start, "for 4 h" in event.message) == (at(30), True)
    assert ("limit", NOX) not in kinds(under(dataset, EmissionLimit(NOX, 600, confidence_percent=20)))
    found = under(dataset, EmissionLimit(NOX, 600, share_percent=95), caps=(Cap(NOX, 100),))
    assert ("limit", NOX) not in kinds(found)
    assert "4 of 72 were over it" in found.warnings[0]
    assert any("Caps on tonnes are not monitored" in warning for warning in found.warnings)


def test_a_limit_on_totals_is_monitored_or_said_not_to_be():
    limits = [
        EmissionLimit(NOX, value, parse_averaging("day"), "g/MWh", of_totals=True) for value in (9, 9e3)
    ]
    case = replace(case_of(boiler_project(), later(purges=False).dataset), permit=Permit(tuple(limits)))
    assert "Not checked: 2 limits" in monitor(case).sentence
    found = monitor(replace(case, recipe=case.recipe.with_tag(in_unit(case.recipe.tag(NOX), "kg/h"))))
    (event,) = [event for event in found.events if "exceeded" in event.message]
    assert ("limit of 9 g/MWh for 72 h" in event.message, "Not checked" in found.sentence) == (True, False)


def test_a_breach_while_the_analyser_is_out_is_told_as_the_models():
    found = monitor(case_of(boiler_project(), with_planted(HOURS >= 0, **{NOX: np.nan}), permit=100))
    assert found.unchecked == 1
    assert "With the model standing in" in found.events[0].message


def test_one_outage_of_the_analyser_is_one_event():
    phases = [300, np.nan, 0, 350, -9999, 0, 320, np.nan, 310]
    failing = np.array(phases)[np.clip(HOURS - 30, 0, 8).astype(int)]
    dataset = with_planted((HOURS >= 30) & (HOURS < 39) & (HOURS != 35), **{NOX: failing, O2: 3.1})
    (event,) = monitor(case_of(boiler_project(), dataset, permit=600)).events
    assert (event.kind, event.tag) == ("frozen", NOX)
    assert (event.start, event.end) == pytest.approx((at(30), at(39)), abs=600)
    assert "'Economiser outlet O2' failed with it" in event.message


@pytest.mark.parametrize(("hours", "events"), [(0.25, []), (6, [("frozen", NOX)])])
def test_a_calibration_that_the_file_marks_needs_no_action_unless_it_lasts(hours, events):
    plant = replace(boiler_project().plant, dataset=later(purges=False).dataset)
    plant = flagged(plant, NOX, hours > (HOURS + 18) % 24, Flag.CALIBRATION)
    assert kinds(monitor(case_of(boiler_project(), plant.dataset))) == events


def test_the_readings_after_a_start_are_no_purge():
    stop, start = (HOURS >= 30) & (HOURS < 40), (HOURS >= 40) & (HOURS < 40.4)
    dataset = changed(with_planted(stop, **{NOX: 0, LOAD: 0}), NOX, lambda nox: nox * np.where(start, 0.6, 1))
    assert ("frozen", NOX) not in kinds(monitor(case_of(boiler_project(), dataset)))


def test_a_file_without_nox_is_still_watched():
    dataset = changed(later(FrozenSensor(30, 3, tag=O2)).dataset, NOX, lambda values: values * np.nan)
    found = monitor(case_of(boiler_project(), dataset))
    assert kinds(found) == [("frozen", O2)]
    assert found.stood_in.all()


def test_a_few_rows_and_an_empty_period_do_no_harm():
    assert monitored(replay=Period(at(5), at(5)), permit=1000).events == ()
    with pytest.raises(InputError, match="holds no rows"):
        monitored(replay=Period(at(500), at(600)))


def real(*names):
    return read_files([shared(f"data/{name}") for name in names], ImportOptions(), silent).dataset


def test_the_coal_units_freezes_are_one_recurring_event():
    dataset, target = real("coal_unit/211009.csv"), "入口氮氧化物"
    project = project_of(dataset, target, None, None, resample="30")
    found = monitor(case_of(project))
    (freezes,) = [event for event in found.events if event.tag == target and event.kind == "frozen"]
    assert np.median(np.diff([start for start, _ in freezes.spans])) == pytest.approx(3665, abs=20)
    assert len(found.events) <= 5
    with pytest.raises(InputError, match="no clock"):
        monitor(case_of(project, permit=50, location=Location.STACK))
