import numpy as np
import pytest

from engine.core.errors import InputError
from engine.data.appending import continues, with_later
from engine.data.editing import with_derived, with_exclusion, with_row_rule, with_words
from engine.data.new_file import prepare_new
from engine.data.recipe import RowRule
from engine.data.tags import Role, Tag
from tests.engine.data.plants import dataset_of, healthy, imported, learnt_of, plant_of, signals_of
from tests.support import saved_and_reopened


@pytest.fixture(scope="module")
def learnt():
    plant = plant_of(healthy(), units={"NOx": "mg/Nm3", "Load": "MW"})
    plant = plant.with_recipe(with_exclusion(plant.prepared, *plant.prepared.timeline.positions[[10, 50]]))
    plant = plant.with_recipe(with_row_rule(plant.recipe, RowRule("Load", "above", 400)))
    assert saved_and_reopened(plant).recipe == plant.recipe
    return saved_and_reopened(learnt_of(plant))


def test_every_row_with_readings_keeps_its_inputs(learnt):
    tags = healthy(seed=7)
    tags["O2"][100:200], tags["O2"][300:305], tags["Mill A"][400] = 3.3, 20.9, 207
    tags["Load"][1000:1200], tags["O2"][1000:1200], tags["Load"][2000] = 0, 20.9, -9999
    prepared = prepare_new(dataset_of(tags), learnt)
    signals = prepared.signals("NOx", learnt.inputs)
    assert np.flatnonzero(np.isnan(signals.inputs).any(axis=1)).tolist() == [2000]
    assert np.flatnonzero(prepared.bridged(learnt.inputs)).tolist() == [300, 301, 302, 303, 304, 400]
    np.testing.assert_array_equal(prepared.excluded[:2000], tags["Load"][:2000] <= 400)
    assert np.isnan(signals.target[prepared.excluded]).all()


def test_a_short_file_is_judged_by_the_stored_thresholds(learnt):
    tags = {"load ": [450, 451, 452], "o2": [3.5, 3.5, 3.5], "MILL A": [45, 207, 45]}
    assert prepare_new(dataset_of(tags), learnt).values("Mill A").tolist() == [45, 45, 45]


def test_faster_rows_are_averaged_and_not_taken_for_frozen(learnt):
    tags = healthy(seed=7)
    prepared = prepare_new(
        dataset_of({name: np.repeat(values, 6) for name, values in tags.items()}, step_s=10), learnt
    )
    np.testing.assert_allclose(prepared.values("O2"), tags["O2"])
    assert prepared.cleaned("NOx").marks == {}
    assert prepared.timeline.last_raw[:2].tolist() == [5, 11]


def test_inputs_that_a_new_file_logs_more_rarely_are_held(learnt):
    tags = {name: np.repeat(values, 2) for name, values in healthy(seed=7).items()}
    tags["Mill A"][np.arange(6000) % 10 > 0] = np.nan
    prepared = prepare_new(dataset_of(tags, step_s=30), learnt)
    np.testing.assert_allclose(prepared.values("Mill A"), np.repeat(tags["Mill A"][::10], 5))


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"step_s": 300}, "a row every 5 min, but the model needs one every 1 min"),
        ({"step_s": None, "interval_s": 3600}, "a row every 1 h"),
        ({"units": {"NOx": "ppm"}}, "'NOx' is in ppm in this file, but the model learnt it in mg/Nm3"),
        ({"units": {"Load": "%"}}, "'Load' is in %"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(learnt, how, message):
    with pytest.raises(InputError, match=message):
        prepare_new(dataset_of(healthy(), **how), learnt)


def test_another_spelling_of_the_unit_fits_but_a_missing_input_does_not(learnt):
    tags = healthy()
    assert len(prepare_new(dataset_of(tags, units={"NOx": "mg/m³", "Load": "MWe"}), learnt)) == 3000
    del tags["O2"]
    with pytest.raises(InputError, match="lacks 'O2'"):
        prepare_new(dataset_of(tags), learnt)


def test_next_months_file_keeps_the_recipe():
    plant = plant_of(healthy())
    plant = plant.with_recipe(with_exclusion(plant.prepared, *plant.prepared.timeline.positions[[10, 19]]))
    plant = plant.with_recipe(with_derived(plant.recipe, Tag("Twice"), "2 * [Load]"))
    later = imported(healthy(seed=3) | {"Tilt": np.arange(3000) % 7}, seconds=60 * np.arange(2900, 5900))
    for name, values in healthy().items():
        later.dataset.find(name).values[:100] = values[2900:]
    assert continues(plant, later.dataset)
    both = with_later(plant, later)
    assert both.recipe.names == ("Load", "O2", "Mill A", "NOx", "Tilt", "Twice")
    assert both.recipe.tag("Tilt").role is Role.IGNORED
    assert len(signals_of(both)) == 5900
    assert np.flatnonzero(both.prepared.excluded).tolist() == list(range(10, 20))


def test_a_later_file_in_another_unit_than_the_typed_one_is_refused():
    plant = plant_of(healthy())
    plant = plant.with_recipe(with_words(plant.dataset, plant.recipe, "NOx", "", "ppm"))
    with pytest.raises(InputError, match="'NOx' is in mg/Nm3 in the new files"):
        with_later(plant, imported(healthy(), units={"NOx": "mg/Nm3"}))


def test_later_files_at_another_interval_are_averaged_or_refused():
    plant = plant_of(healthy())
    both = with_later(plant, imported(healthy(), seconds=180_000 + 10 * np.arange(3000)))
    assert (signals_of(both).step_s, len(signals_of(both))) == (60, 3500)
    with pytest.raises(InputError, match="a row every 10 min, and this data every 1 min"):
        with_later(plant, imported(healthy(), seconds=180_000 + 600 * np.arange(3000)))
