import json
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

from engine.core.progress import silent
from engine.models.model import Kind
from engine.project.file import load_project
from engine.project.project import PlantUnit, Project
from engine.study import race
from engine.study.selection import select_models
from engine.study.study import Dropped, Selection, Study
from engine.study.training import task_of
from engine.update.overview import needs_models
from tests.engine.networks.test_deep import rugged
from tests.engine.study.plants import (
    QUICK_GREYBOX,
    QUICK_NETWORKS,
    plant_of,
    readings,
    usual_model,
    usual_plant,
    write_export,
)
from tests.support import run_fluewise


class Decided(Exception):
    pass


def dropped(values):
    """What the race leaves out. It is ended as soon as that is known."""
    found = {}

    def deciding(self, deep, decide=race._Race._dropped):
        found.update(decide(self, deep))
        raise Decided

    with patch.object(race._Race, "_dropped", deciding), pytest.raises(Decided):
        select_models(plant_of(values), None, (), silent)
    return found


def test_a_linear_plant_ends_with_the_linear_model_and_says_why():
    (selection,) = select_models(plant_of(readings(rows=2000)), None, (QUICK_NETWORKS, QUICK_GREYBOX), silent)
    assert [model.kind for model in selection.models] == [Kind.LINEAR]
    assert selection.untried[Kind.GREYBOX] is selection.untried[Kind.RECURRENT] is Dropped.NOISE
    assert "Grey box" in selection.reason


def test_a_curve_under_the_noise_keeps_the_race_going():
    values = readings(rows=2000)
    noise = np.random.default_rng(0).normal(0, 5, 2000)
    values["NOx"] = values["NOx"] + noise + 0.015 * (values["O2"] - 3.5) * (values["Load"] - 450)
    assert dropped(values) == {Kind.DEEP: Dropped.SHORT}


def test_a_delayed_product_is_not_taken_for_noise_nor_is_a_plant_that_no_line_explains():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 2000))
    for nox in (20 * a + 5 * np.roll(b, 3) * np.roll(c, 5) + noise, noise):
        assert Kind.GREYBOX not in dropped({"a": a, "b": b, "c": c, "NOx": 300 + nox})


def test_a_further_output_gets_only_the_network_that_leads_the_trials(monkeypatch):
    errors = {Kind.LINEAR: 10.0, Kind.FEEDFORWARD: 9.9, Kind.NARX: 7.0, Kind.RECURRENT: 5.0}
    monkeypatch.setattr(race._Race, "_trial", lambda _, code: lambda progress: np.full(2, errors[code]))
    task = replace(task_of(usual_plant(), "NOx", silent), is_target=False)
    contest = race._Race(task, (), silent)
    contest._finish(Kind.LINEAR, usual_model())
    assert contest._after_trials({}) == {Kind.FEEDFORWARD: Dropped.NO_GAIN, Kind.NARX: Dropped.FURTHER}


def test_a_long_rugged_record_is_left_to_the_deep_kind_and_a_smooth_one_is_not():
    signals = rugged(0, 11_000)
    values = dict(zip("abc", signals.inputs.T, strict=True))
    found = dropped(values | {"NOx": 10 + signals.target})
    assert Kind.DEEP not in found
    assert found[Kind.GREYBOX] is found[Kind.FEEDFORWARD] is Dropped.OUTCLASSED
    noise = np.random.default_rng(1).normal(0, 0.02, len(signals))
    found = dropped(values | {"NOx": np.tanh(signals.inputs.sum(axis=1)) + noise})
    assert found[Kind.DEEP] is Dropped.NO_GAIN
    assert not found.keys() & {Kind.GREYBOX, Kind.FEEDFORWARD}


def test_ctrl_c_saves_the_best_so_far_with_an_output_still_to_come(tmp_path, capsys, monkeypatch):
    def interrupted(task, code, settings, progress, train=race.train_kind):
        if code is not Kind.LINEAR:
            raise KeyboardInterrupt
        return train(task, code, settings, progress)

    monkeypatch.setattr(race, "train_kind", interrupted)
    export = write_export(tmp_path / "unit.csv", readings() | {"CO": readings(seed=1)["NOx"]})
    options = "--target", "NOx", "--outputs", "CO", "--json", "--out", tmp_path / "unit.fluewise"
    status, printed = run_fluewise(capsys, "fit", export, *options)
    result = json.loads(printed.out)
    assert (status, result["stopped"], result["not_tried"]["greybox"]) == (130, True, "stopped")
    assert result["not_tried"]["deep"] == "short-record"
    assert printed.err.startswith("Best so far: 'Linear'")
    assert "'CO'" in result["warnings"][0]
    project = load_project(tmp_path / "unit.fluewise")
    assert (project.study.chosen, project.study.unfinished) == ({"NOx": "Linear"}, ("NOx",))


def test_a_stopped_search_is_taken_up_again_unless_the_user_chooses_its_model():
    stopped = Selection((usual_model(),), 0, "", {Kind.GREYBOX: Dropped.STOPPED})
    study = Study().with_selection(stopped)
    finished = study.with_selection(replace(stopped, untried={Kind.GREYBOX: Dropped.NOISE}))
    studies = study, study.with_selection(stopped), finished, study.with_choice("Linear")
    needs = [needs_models(Project((PlantUnit(usual_plant(), each),))) for each in studies]
    assert needs == [True, True, False, False]
