"""Projects that released versions saved. `formats/N.fluewise` is never written again.

`formats/N.json` holds `results_of` that project, as the release that saved it worked them out.
`formats/1-greybox` advises by a grey box with a square law and an own term, and holds its predictions.
`formats/2-scr` is a simulated SCR after an update, with an answer on where NOx is measured and typed units.
`formats/2-reagent` is a simulated SCR without a set-point, all of whose results add ammonia.
`formats/2-no-clock` is a simulated boiler without a clock, whose advisor watches a later export.
`formats/2-points` is a simulated table of test points.
"""

import json
import zipfile
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest

from engine.advisor.monitoring.monitor import monitor
from engine.advisor.state import out_of_date
from engine.audit.lssvm.train import is_current
from engine.audit.scoring.scores import score
from engine.effects.effect import Unknown
from engine.emissions.account import account_of
from engine.emissions.station import station_of
from engine.greybox.genome import FORMS, label_of
from engine.greybox.settings import GreyboxSettings
from engine.importing.log import Import
from engine.plant.tag import Place
from engine.plant.timeline import positions_of
from engine.project.file import FORMAT, load_project, save_project
from engine.project.migrations.format_1 import _basis_code, to_format_2
from engine.project.migrations.format_2 import date_corrections, drop_default_budget, separate_unknown_effects
from engine.project.migrations.watched_export import with_export_joined
from engine.study.prediction import apply_model
from engine.study.training import train

FORMATS = Path(__file__).parent / "formats"
SAVED = sorted(path for path in FORMATS.glob("*.fluewise") if path.stem.isdigit())
GREYBOX = FORMATS / "1-greybox.fluewise"


def saved_rows(path, *keys):
    """A data set as the released format holds it."""
    with zipfile.ZipFile(path) as archive:
        saved = reduce(getitem, keys, json.loads(archive.read("project.json")))["dataset"]
        names = {column["name"]: column["values"] for column in saved["columns"]} | {"": saved["time"]}
        return {name: np.load(archive.open(f"arrays/{key}.npy")) for name, key in names.items() if key}


def results_of(project):
    """Each model's predictions on some rows of the watched export, and the plants' scores."""
    dataset = project.data.dataset
    first = np.searchsorted(positions_of(dataset), project.advisor.settings.replay.start)
    export = dataset.between(int(first), len(dataset))
    runs = {model.name: apply_model(model, export).predicted[::200] for model in project.study.models}
    return runs | {"scores": score(project.audit).score}


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {(*path, value)}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return set().union(*(leaves(item, (*path, key)) for key, item in items))


def contents(path):
    """Every value with its place, but for what the migration is meant to change."""
    with zipfile.ZipFile(path) as archive:
        written = json.loads(archive.read("fluewise.json"))["format"]
        project = json.loads(archive.read("project.json"))
    if written == 1:
        to_format_2(project)
    if written <= 2:
        separate_unknown_effects(project["advisor"])
        date_corrections(project["study"])
        drop_default_budget(project["study"])
        project["name"] = project["data"].get("reporting", {}).pop("unit_name", "")
    project |= project.pop("units", [{}])[0]
    if project["advisor"].pop("export", None):
        # Its rows join the record, which a test of its own compares value by value.
        record = project["data"]["dataset"]
        if record.pop("time") is None:
            del project["advisor"]["monitoring"], project["advisor"]["advice"]  # They are numbered on.
        del project["advisor"]["settings"]["replay"]
        project["data"].get("reporting", {}).pop("period", None)
        for column in record["columns"]:
            del column["values"]
    stamps = {"fingerprint", "data_fingerprint", "confirmed", "problem"}
    described = {"quantity", "unit", "display_name", "has_namesake"}
    moved = [
        leaf
        for leaf in leaves(project)
        if leaf[:3] in (("data", "permit", "units"), ("study", "review", "export"))
    ]
    moved += [leaf for leaf in leaves(project) if leaf[-2] == "location" and "savings" not in leaf]
    return {leaf for leaf in leaves(project) - set(moved) if not (stamps | described) & set(leaf[:-1])}


def test_every_earlier_format_has_a_saved_project():
    assert {path.stem for path in SAVED} >= {str(number) for number in range(1, FORMAT)}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_released_project_gives_the_same_results_and_only_advice_blind_to_its_prices_is_out_of_date(path):
    project = load_project(path)
    results, expected = results_of(project), json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    assert results.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(results[name], values, rtol=1e-9, err_msg=name)
    advisor, case = project.advisor, project.advisor.case(project.data, project.study)
    assert not any(out_of_date(result, case) for result in (advisor.monitoring, advisor.proof))
    assert [out_of_date(result, case) for result in (advisor.advice, advisor.savings)] == [case.is_priced] * 2
    assert case.is_priced or not out_of_date(advisor.curves, case)
    assert not any(model.out_of_date(project.data) for model in project.study.models)
    assert is_current(score(project.audit))
    assert project.study.greybox_settings == GreyboxSettings()


@pytest.mark.parametrize("path", [*SAVED, FORMATS / "2-no-clock.fluewise"], ids=lambda path: path.stem)
def test_a_watched_export_joins_the_record_and_leaves_the_account_as_it_was(path):
    plant, own, watched = (
        load_project(path).data,
        saved_rows(path, "data"),
        saved_rows(path, "advisor", "export"),
    )
    for name in own:
        values = plant.dataset.find(name).values if name else plant.dataset.time
        np.testing.assert_array_equal(values, np.concatenate([own[name], watched[name]]))
    positions = positions_of(plant.dataset)
    assert plant.reporting.period == (positions[0], positions[len(own[name])])


def test_results_on_a_watched_export_without_a_clock_point_to_its_rows_in_the_record():
    project = load_project(FORMATS / "2-no-clock.fluewise")
    advisor, case = project.advisor, project.advisor.case(project.data, project.study)
    assert not project.model().out_of_date(project.data)
    assert not out_of_date(advisor.monitoring, case)
    assert out_of_date(advisor.advice, case)  # It took no notice of the CO in the record.
    again = monitor(case)
    np.testing.assert_array_equal(advisor.monitoring.positions, again.positions)
    np.testing.assert_allclose(advisor.monitoring.expected, again.expected)
    assert (
        [event.spans for event in advisor.monitoring.events] == [event.spans for event in again.events] != []
    )
    assert advisor.advice.position == len(case.dataset) - 1


@pytest.mark.parametrize(("rows", "factor"), [((0, 100), 1.1), ((7200, 9360), 1e-3)])
def test_a_watched_export_changes_no_value_and_joins_on_no_other_scale(rows, factor):
    project = load_project(SAVED[1])
    plant = project.plant
    assert [entry.rows for entry in plant.imports.entries] == [7200, 2160]
    own = plant.dataset.between(*rows)
    target = own.find(plant.recipe.target)
    columns = tuple(replace(c, values=c.values * factor) if c is target else c for c in own.columns)
    export = replace(own, columns=columns)
    project = project.with_unit(data=replace(plant, dataset=plant.dataset.between(0, 7200)))
    joined = with_export_joined(project, Import(export, plant.options, plant.summary))
    assert (joined.plants[0], len(joined.units)) == (project.plant, 2)
    own_hours = station_of(project.units).operating_hours
    assert station_of(joined.units).operating_hours == own_hours > 0


def test_a_watched_export_that_the_record_cannot_take_is_kept_as_a_unit(tmp_path):
    with zipfile.ZipFile(SAVED[1]) as old, zipfile.ZipFile(tmp_path / "old", "w") as new:
        project = json.loads(old.read("project.json"))
        project["advisor"]["export"]["dataset"]["columns"][0]["unit"] = "furlongs"
        for name in old.namelist():
            new.writestr(name, json.dumps(project) if name == "project.json" else old.read(name))
    assert [len(plant.dataset) for plant in load_project(tmp_path / "old").plants] == [7200, 2160]


@pytest.mark.parametrize("name", ["2-scr", "2-points"])
def test_format_2_opens_as_one_unit_whose_models_predict_as_before(name):
    project = load_project(FORMATS / f"{name}.fluewise")
    expected = json.loads((FORMATS / f"{name}.json").read_text(encoding="utf-8"))["models"]
    (model,), dataset, advisor = project.study.models, project.data.dataset, project.advisor
    predicted = apply_model(model, dataset).predicted[7 :: len(dataset) // 12]
    np.testing.assert_allclose(predicted, expected[model.name]["predicted"], rtol=1e-9)
    assert len(project.units) == 1
    assert not model.out_of_date(project.data)
    case = advisor.case(project.data, project.study)
    assert not (advisor.monitoring and out_of_date(advisor.monitoring, case))
    # It was made without today's guards, or by rules for a dose that are gone.
    assert advisor.advice.nox.now > 0
    assert out_of_date(advisor.advice, case)


def test_format_2_keeps_what_the_user_said_of_a_tag():
    project = load_project(FORMATS / "2-scr.fluewise")
    nox = project.data.recipe.tag("Boiler NOx")
    assert (nox.place, nox.stated_location, nox.wet) == (Place.STACK, "stack", False)
    expected = json.loads((FORMATS / "2-scr.json").read_text(encoding="utf-8"))["tonnes"]
    assert account_of(project.data, project.study).total.all_tonnes == pytest.approx(expected)


def test_an_effect_that_format_2_did_not_know_opens_as_unknown_with_its_reason():
    advice = load_project(FORMATS / "2-scr.fluewise").advisor.advice
    unknown = {effect.tag.name: effect.reason for effect in advice.effects if isinstance(effect, Unknown)}
    assert "acts through" in unknown["OFA"]
    assert "Ammonia flow" not in unknown


def test_what_was_out_of_date_in_format_2_stays_so(tmp_path):
    with zipfile.ZipFile(FORMATS / "2-scr.fluewise") as old, zipfile.ZipFile(tmp_path / "old", "w") as new:
        project = json.loads(old.read("project.json"))
        project["data"]["recipe"]["tags"][0]["valid_high"] = 550
        project["advisor"]["settings"]["hold"] = 45
        for name in old.namelist():
            new.writestr(name, json.dumps(project) if name == "project.json" else old.read(name))
    project = load_project(tmp_path / "old")
    assert project.model().out_of_date(project.data)
    assert out_of_date(project.advisor.advice, project.advisor.case(project.data, project.study))


def test_old_results_that_add_reagent_without_a_set_point_open_out_of_date():
    project = load_project(FORMATS / "2-reagent.fluewise")
    advisor, case = project.advisor, project.advisor.case(project.data, project.study)
    assert not project.model().out_of_date(project.data)
    for result in (advisor.advice, advisor.curves, advisor.savings, advisor.plan):
        assert out_of_date(result, case, advisor.tuning)


def test_a_released_table_by_load_band_becomes_curves():
    with zipfile.ZipFile(SAVED[0]) as archive:
        bands = json.loads(archive.read("project.json"))["advisor"]["bands"]["bands"]
    found = load_project(SAVED[0]).advisor.curves
    assert found.breakpoints == tuple((band["low"] + band["high"]) / 2 for band in bands)
    assert found.curves[0].advised == tuple(band["best"][0] for band in bands)
    assert found.profiles[2].advised == tuple(band["outputs"][2] for band in bands)
    assert set(found.curves[3].bias) == {0}


@pytest.mark.parametrize("path", sorted(FORMATS.glob("*.fluewise")), ids=lambda path: path.stem)
def test_saving_a_released_project_again_loses_nothing(path, tmp_path):
    save_project(load_project(path), tmp_path / "again.fluewise")
    assert contents(path) <= contents(tmp_path / "again.fluewise")


def format_1_with(folder, description="Stack NOx", saved_at="stack", **settings):
    """The released project, as it would be with other words for its target and other advisor's settings."""
    with zipfile.ZipFile(SAVED[0]) as old, zipfile.ZipFile(folder / "old.fluewise", "w") as new:
        project = json.loads(old.read("project.json"))
        project["advisor"]["settings"] |= settings
        project["advisor"]["savings"]["location"] = saved_at
        (target,) = [tag for tag in project["data"]["recipe"]["tags"] if tag["role"] == "target"]
        target["description"] = description
        for name in old.namelist():
            new.writestr(name, json.dumps(project) if name == "project.json" else old.read(name))
    project = load_project(folder / "old.fluewise")
    assert not any(model.out_of_date(project.data) for model in project.study.models)
    return project.advisor.case(project.data, project.study)


def test_format_1_keeps_its_answer_on_where_nox_is_measured(tmp_path):
    assert format_1_with(tmp_path, location="before-scr").location == "before-scr"


def test_format_1_keeps_a_guess_that_savings_rest_on_unless_it_cancels_a_permit(tmp_path):
    assert format_1_with(tmp_path, "Boiler 1 NOx", "before-scr", permit=None).location == "before-scr"
    assert format_1_with(tmp_path, "Boiler 1 NOx", "before-scr", permit=400).location == "stack"


def test_a_format_1_permit_arrives_in_the_plants_permit(tmp_path):
    case = format_1_with(tmp_path, permit=400, permit_minutes=240)
    (limit,) = case.permit.limits
    assert (limit.tag, limit.value, limit.averaging.text) == (case.unit.target.name, 400, "4h")


def test_format_1_advice_by_a_grey_box_is_current_until_its_equation_changes():
    project = load_project(GREYBOX)
    (model,), advisor = project.study.models, project.advisor
    expected = json.loads(GREYBOX.with_suffix(".json").read_text(encoding="utf-8"))
    assert apply_model(model, project.data.dataset).predicted[100::200] == pytest.approx(expected, rel=1e-9)
    assert not model.out_of_date(project.data)
    assert not out_of_date(advisor.monitoring, advisor.case(project.data, project.study))
    straight = replace(model.delivered, members=(replace(model.equation, transform=None),))
    study = replace(project.study, models=(replace(model, delivered=straight),))
    assert out_of_date(advisor.monitoring, advisor.case(project.data, study))


def test_a_format_1_search_goes_on_from_its_last_generation():
    project, updates = load_project(GREYBOX), []
    (model,) = project.study.models
    assert project.study.greybox_settings == model.settings
    train(project.data, "NOx", replace(model.settings, generations=10), updates.append, model.fit)
    assert [update.detail.generations for update in updates if update.detail] == [9, 10]


@pytest.mark.parametrize("tag", ["O2", "ratio of air: {0}"])
def test_every_format_1_gene_gets_the_code_of_its_form(tag):
    for form, (_, label) in FORMS.items():
        code = f"{form}:{tag if '{}' in label else ''}"
        assert _basis_code(label_of(code), [tag]) == code


def test_format_1_keeps_its_exemptions_and_measures(tmp_path):
    with zipfile.ZipFile(SAVED[0]) as old, zipfile.ZipFile(tmp_path / "old.fluewise", "w") as new:
        project = json.loads(old.read("project.json"))
        key, entry = next(iter(project["audit"]["rows"][0]["entries"].items()))
        entry["applicable"] = False
        for name in old.namelist():
            new.writestr(name, json.dumps(project) if name == "project.json" else old.read(name))
    audit = load_project(tmp_path / "old.fluewise").audit
    assert [item.key for item in audit.index.indicators if item.optional] == [key]
    assert score(audit).complete[0]
    assert [m.changes for m in audit.measures] == [
        {m["indicator"]: m["value"]} for m in project["audit"]["measures"]
    ]
