from dataclasses import replace

import numpy as np
import pytest
from openpyxl import load_workbook

from engine.core.files import EXAMPLE
from engine.core.progress import silent
from engine.core.text import counted
from engine.data.recipe import RowRule
from engine.emissions.account import account_of
from engine.models.model import Kind
from engine.project.file import load_project
from engine.project.project import PlantUnit, Project
from engine.reports.report import Part, write_report
from engine.study.study import Study
from tests.engine.project.projects import small_project
from tests.engine.study.plants import QUICK_GREYBOX, plant_of, readings, train_quickly, usual_plant
from tests.support import error_cells, recalculated, run_fluewise


def nox_report(project, folder):
    write_report(project, [Part.NOX], folder / "report.xlsx", silent)
    return load_workbook(folder / "report.xlsx")


def text_of(sheet):
    return "\n".join(value for row in sheet.values for value in row if isinstance(value, str))


def test_the_examples_report_holds_both_jobs_and_recalculates_without_error(capsys, tmp_path):
    assert run_fluewise(capsys, "report", EXAMPLE, "--out", tmp_path / "report.xlsx")[0] == 0
    book = load_workbook(recalculated(tmp_path / "report.xlsx"), data_only=True)
    assert {"NOx summary", "Plant data", "Errors", "Pruning", "Equation", "Weights", "Ranking"} <= set(
        book.sheetnames
    )
    assert error_cells(book) == []
    assert "The data is simulated" in text_of(book["NOx summary"])

    found = load_project(EXAMPLE).model().assessment
    assert "Each row is the mean of 3 rows" in text_of(book["Test period"])
    assert book["Test period"]["C4"].value == pytest.approx(found.predicted[found.test][:3].mean())


def test_the_first_page_is_about_the_unit_and_raw_rows_come_last(tmp_path):
    example = load_project(EXAMPLE)
    book, account = nox_report(example, tmp_path), account_of(example.plant, example.study)
    first, advice = text_of(book.worksheets[0]), example.advisor.advice
    assert first.startswith("Simulated unit 1")
    assert all(each.finding in first for each in account.limits)
    nox, co = (len(each.exceedances) for each in account.limits if each.exceedances)
    causes = f"{nox} put down to 'Duct B starved of ammonia', and {co} to account for."
    assert f"{counted(nox + co, 'exceedance')}: {causes}" in first
    assert all(text in first for text in (account.mass, account.trend, advice.sentence, "the check"))
    assert advice.worth.total > 0
    assert advice.worth.gain(account.total.hours) in first
    assert set(book.sheetnames[-2:]) == {"Test period", "Monitored NOx"}
    assert book["Test period"].print_area.endswith("$1")


def test_the_reported_error_is_that_of_the_reported_series(tmp_path):
    book = nox_report(small_project(), tmp_path)
    measured, predicted = np.array([row[1:3] for row in list(book["Test period"].values)[3:]], dtype=float).T
    (chosen,) = [row for row in book["Errors"].values if "Chosen" in row]
    assert chosen[1] == pytest.approx(np.sqrt(np.nanmean((measured - predicted) ** 2)))


def test_a_model_whose_data_has_changed_is_marked_out_of_date(tmp_path):
    project = small_project()
    assert "out of date" not in text_of(nox_report(project, tmp_path)["NOx summary"])
    recipe = replace(project.data.recipe, row_rules=(RowRule("Load", "above", 350),))
    book = nox_report(project.with_data(lambda plant: plant.with_recipe(recipe)), tmp_path)
    assert "out of date" in text_of(book["NOx summary"])
    assert "Out of date" in text_of(book["Errors"])


def test_a_model_whose_settings_have_changed_is_marked_out_of_date(tmp_path):
    settings = replace(QUICK_GREYBOX, max_terms=5)
    project = small_project().with_study(lambda study: replace(study, greybox_settings=settings))
    book = nox_report(project, tmp_path)
    assert "'Grey box' is out of date: its settings have changed." in text_of(book["Model summary"])
    assert [row[0] for row in book["Errors"].values if "Out of date" in row] == ["Grey box"]


def test_data_without_a_model_is_reported_as_such(tmp_path):
    book = nox_report(Project((PlantUnit(usual_plant()),)), tmp_path)
    assert "No model has been trained yet." in text_of(book["NOx summary"])
    assert [row[0] for row in book["Plant data"].values][4:8] == ["Load", "O2", "Spare", "NOx"]


def test_tag_names_never_become_formulas(tmp_path):
    names = ["=1+1", "@O2\x07", "-Spare", "=NOx"]
    plant = plant_of(dict(zip(names, readings().values(), strict=True)), "=NOx", inputs=names[:3])
    book = nox_report(
        Project((PlantUnit(plant, Study().with_model(train_quickly(plant, Kind.GREYBOX))),)), tmp_path
    )
    assert [cell for sheet in book for row in sheet.rows for cell in row if cell.data_type == "f"] == []
    assert book["Plant data"]["A5"].value == "=1+1"
