"""Both exports against the application's own free run."""

import ast
import runpy
import sys
from dataclasses import replace

import numpy as np
import pytest
from openpyxl import load_workbook

from engine.core.errors import InputError
from engine.core.progress import silent
from engine.models.model import Kind
from engine.reports.export.model_file import export_model
from engine.study.prediction import apply_model
from tests.engine.networks.test_ratios import furnace, model_of
from tests.engine.study.plants import (
    TREND_KINDS,
    dataset_of,
    plant_of,
    readings,
    train_quickly,
    usual_model,
    usual_plant,
)
from tests.support import error_cells, recalculated


def close_to(expected, model):
    return pytest.approx(expected, abs=1e-9 * np.ptp(model.signals.target), rel=0, nan_ok=True)


def as_python(model, folder):
    export_model(model, usual_plant(), folder / "model.py", silent)
    return runpy.run_path(str(folder / "model.py"))


@pytest.mark.parametrize("kind", TREND_KINDS)
def test_python_matches_the_free_run_across_a_gap_and_beyond_the_data(kind, tmp_path):
    model, values = usual_model(kind), readings(seed=3, rows=150)
    values["Load"][70] = np.nan
    values["Load"][100:] *= 1.3
    exported = as_python(model, tmp_path)
    rows = [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]
    expected = apply_model(model, dataset_of(values)).predicted
    assert np.array(exported["predict"](rows), dtype=float) == close_to(expected, model)
    assert exported["steady_state"](rows[0]) == close_to(expected[0], model)


def test_python_needs_only_the_standard_library_and_keeps_odd_names_as_text(tmp_path):
    names = ['Load"""\nraise SystemExit #', "氧量 {0} $x \\", "Spare", "NOx\n'"]
    values = dict(zip(names, readings().values(), strict=True))
    exported = as_python(train_quickly(plant_of(values, names[-1], inputs=names[:2]), Kind.LINEAR), tmp_path)
    assert (list(exported["INPUTS"]), exported["TARGET"]) == (names[:2], names[-1])
    tree = ast.parse((tmp_path / "model.py").read_bytes())
    assert {
        node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)
    } <= sys.stdlib_module_names


@pytest.mark.parametrize("kind", [Kind.LINEAR, Kind.RECURRENT, Kind.GREYBOX, Kind.DEEP])
def test_the_calculator_follows_rows_that_are_pasted_into_it(kind, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.reports.export.calculator._ROWS", (64, 64))
    model, values, path = usual_model(kind), readings(seed=3, rows=60), tmp_path / "model.xlsx"
    if kind is Kind.LINEAR:  # With ratios and the logarithm.
        model, values = model_of(kind), furnace(1, 60)
    export_model(model, None if kind is Kind.LINEAR else usual_plant(), path, silent)
    book = load_workbook(path)
    names = [model.input_tags[column].name for column in model.delivered.inputs]
    for place, name in enumerate(names):
        book["Calculator"].cell(5 + place, 2).value = values[name][0]
        for row in range(64):
            book["Series"].cell(4 + row, 4 + place).value = values[name][row] if row < 60 else None
    book.save(path)

    book = load_workbook(recalculated(path), data_only=True)
    expected = apply_model(model, dataset_of(values)).predicted
    outputs = [cell.value for cell in book["Series"]["B"][3:]]
    assert outputs[:60] == close_to(expected.tolist(), model)
    assert not any(outputs[60:])
    assert book["Calculator"].cell(6 + len(names), 2).value == close_to(expected[0], model)
    assert error_cells(book) == []


def test_an_unknown_form_and_an_unstable_model_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"must end in \.xlsx"):
        export_model(usual_model(), None, tmp_path / "model.csv", silent)
    with pytest.raises(InputError, match="runs away"):
        export_model(replace(usual_model(), instability="runs away"), None, tmp_path / "model.py", silent)
    assert list(tmp_path.iterdir()) == []
