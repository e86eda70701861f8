"""Projects that released versions saved. `formats/N.fluewise` is never written again.

`formats/N.json` holds `results_of` that project, as the release that saved it worked them out.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from engine.advisor.state import out_of_date
from engine.audit.lssvm.applying import is_current
from engine.audit.scoring.scores import score
from engine.project.file import FORMAT, load_project, save_project
from engine.study.applying import apply_model

SAVED = sorted((Path(__file__).parent / "formats").glob("*.fluewise"))


def results_of(project):
    """Each model's predictions on some rows of the latest export, and the plants' scores."""
    export = project.advisor.export.dataset
    runs = {model.name: apply_model(model, export).predicted[::200] for model in project.study.models}
    return runs | {"scores": score(project.audit).score}


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {(*path, value)}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return set().union(*(leaves(item, (*path, key)) for key, item in items))


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return leaves(json.loads(archive.read("project.json")))


def test_every_format_has_a_saved_project():
    assert {path.stem for path in SAVED} == {str(number + 1) for number in range(FORMAT)}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_released_project_gives_the_same_results_and_none_is_out_of_date(path):
    project = load_project(path)
    results, expected = results_of(project), json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    assert results.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(results[name], values, rtol=1e-9, err_msg=name)
    advisor, case = project.advisor, project.advisor.case(project.data, project.study)
    worked_out = advisor.monitoring, advisor.advice, advisor.bands, advisor.savings, advisor.proof
    assert not any(out_of_date(result, case) for result in worked_out)
    assert not any(model.out_of_date(project.data) for model in project.study.models)
    assert is_current(score(project.audit))


def test_saving_a_project_of_the_present_format_again_loses_nothing(tmp_path):
    (path,) = [path for path in SAVED if path.stem == str(FORMAT)]
    save_project(load_project(path), tmp_path / "again.fluewise")
    assert contents(path) <= contents(tmp_path / "again.fluewise")
