import json

import pytest

from engine.project.file import save_project
from engine.project.project import PlantUnit, Project
from engine.simulator.settings import NoxShift
from engine.simulator.tags import CO, LOAD, NOX, O2, TILT, WINDBOX
from tests.engine.advisor.boilers import boiler_project, later, written
from tests.support import run_fluewise, shared


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("advising")
    save_project(boiler_project(), folder / "unit.fluewise")
    return folder / "unit.fluewise", written(
        later(NoxShift(30), days=2, purges=False).dataset, folder / "latest.csv"
    )


def result(capsys, *arguments):
    status, printed = run_fluewise(capsys, *arguments, "--json")
    assert status == 0, printed.err
    return json.loads(printed.out)


def test_monitor_lists_events_with_iso_times(capsys, files):
    (event,) = result(capsys, "monitor", *files)["events"]
    assert (event["kind"], event["tag"]) == ("shift", NOX)
    assert event["start"].startswith("2025-03-16T06:0")
    assert event["end"] == "2025-03-16T23:56:00"
    assert event["message"] in run_fluewise(capsys, "monitor", *files)[1].out


def test_monitor_checks_a_permit_at_the_stack_only(capsys, files):
    def kinds(*options):
        return {
            event["kind"]
            for event in result(capsys, "monitor", *files, "--permit", "420:60", *options)["events"]
        }

    assert kinds() == {"shift", "limit"}
    assert kinds("--measured-at", "before-scr") == {"shift"}


def test_advise_keeps_the_limits_that_are_typed(capsys, files):
    advice = result(
        capsys,
        "advise",
        *files,
        "--limit",
        "u1_o2=2,8:3.5",
        "--limit",
        f"{CO}=:150",
        "--limit",
        f"{TILT}=-5:5",
    )
    assert 2.8 <= advice["moves"][O2]["to"] <= 3.5
    assert advice["moves"][O2]["from"] == pytest.approx(later(days=2).truth[O2][-1], abs=0.2)
    # The tilt stands below its limit, and bringing it back would raise NOx.
    assert TILT not in advice["moves"]
    assert any("Burner tilt" in warning and "outside its limits" in warning for warning in advice["warnings"])
    assert advice["nox_expected"] < advice["nox_now"]
    assert advice["outputs"][CO]["expected"] <= 150
    assert "Generator load" in advice["withheld"][WINDBOX]


def test_two_limits_on_one_tag_both_hold(capsys, files):
    def moves(*limits):
        return result(capsys, "advise", *files, *(f"--limit={O2}={ends}" for ends in limits))["moves"]

    assert moves(":4.5")[O2]["to"] < 3.25
    assert moves("3.25:", ":4.5") == moves(":4.5", "3.25:") == moves("3.25:4.5") != moves(":4.5")


def test_advise_gives_every_control_s_effect_also_when_nothing_is_advised(capsys, files):
    advice = result(capsys, "advise", *files, "--limit", f"{CO}=:3")
    oxygen = advice["effects"][O2]
    assert not advice["moves"]
    assert oxygen["basis"] == "moves"
    assert 0 < oxygen["low"] < oxygen["per_unit"] < oxygen["high"]
    assert advice["effects"][WINDBOX] == {"per_unit": None, "low": None, "high": None, "basis": "none"}


def test_a_set_point_without_a_reagent_is_refused(capsys, files):
    status, printed = run_fluewise(capsys, "advise", *files, "--hold", "300")
    assert status == 2
    assert "reagent" in printed.err


@pytest.mark.parametrize(
    ("folder", "target", "reagent", "effects"),
    [
        ("sncr_boiler", "FLUE_GAS_NOX", "UREA_WATER_FLOW", (-0.22, -0.05)),
        # On its last rows 58 units of ammonia remove 240 of NOx, and no further unit can remove more.
        ("coal_unit", "#1出口氮氧化物", "加氨流量", (-240 / 58, -2)),
    ],
)
def test_a_real_plant_s_raw_file_ends_in_reagent_advice(capsys, tmp_path, folder, target, reagent, effects):
    (file,), out = shared(f"data/{folder}").glob("*.csv"), tmp_path / "unit.fluewise"
    result(capsys, "fit", file, "--target", target, "--kind", "linear", "--out", out)
    advice = result(capsys, "advise", out, file)
    (name,) = [name for name in advice["effects"] if reagent in name]
    assert effects[0] < advice["effects"][name]["per_unit"] < effects[1]
    assert advice["effects"][name]["high"] < 0
    assert not advice["moves"]
    assert "set-point" in advice["withheld"][name]
    held = result(capsys, "advise", out, file, "--hold", str(round(1.5 * advice["nox_now"])))
    assert held["reagent"]["saved"] > 0
    strained = result(capsys, "advise", out, file, "--hold", "2")
    assert -strained["reagent"]["saved"] <= 0.2 * strained["reagent"]["flow"]["now"]
    assert "not reached" in " ".join([*strained["warnings"], *strained["withheld"].values()])


def test_advise_needs_no_measured_outputs(capsys, files, tmp_path):
    path = written(later(days=2).dataset, tmp_path / "inputs.csv", without=[NOX, CO])
    status, printed = run_fluewise(capsys, "advise", files[0], path)
    assert status == 0
    assert "Step  Set" in printed.out
    assert "undo the step" in printed.out


@pytest.mark.parametrize(
    ("command", "options", "words"),
    [
        ("advise", ["--limit", "O3=1:2"], "cannot apply to 'O3'"),
        ("advise", ["--limit", f"{LOAD}=300:400"], "cannot apply"),
        ("advise", ["--limit", f"{O2}=4:3"], "above its high limit"),
        ("advise", ["--limit", f"{O2}=3"], "Write it like"),
        ("advise", ["--limit", f"{O2}=nan:4"], "Write it like"),
        ("advise", ["--step", f"{O2}=-1"], "negative"),
        ("monitor", ["--permit", "200"], "200:60"),
        ("monitor", ["--permit", "200:0"], "above 0"),
    ],
)
def test_bad_options_get_one_message(capsys, files, command, options, words):
    status, printed = run_fluewise(capsys, command, *files, *options)
    assert (status, printed.out) == (2, "")
    assert words in printed.err


@pytest.mark.parametrize("command", ["monitor", "advise"])
def test_a_missing_tag_or_model_is_named(capsys, files, tmp_path, command):
    path = written(later(days=1).dataset, tmp_path / "short.csv", without=[O2])
    assert f"lacks '{O2}'" in run_fluewise(capsys, command, files[0], path)[1].err
    save_project(Project((PlantUnit(boiler_project().data),)), tmp_path / "bare.fluewise")
    assert "no chosen model" in run_fluewise(capsys, command, tmp_path / "bare.fluewise", files[1])[1].err
