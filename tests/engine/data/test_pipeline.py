"""What the target reads must reach nothing that a prediction depends on, in own data or a new file."""

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.data.analysis.summary import input_warnings
from engine.data.edits import (
    Conversion,
    with_conversion,
    with_derived,
    with_exclusion,
    with_formula,
    with_row_rule,
)
from engine.data.pipeline import prepare_new
from engine.data.plant import left_out, with_choices
from engine.data.recipe import RowRule
from engine.data.roles import with_default_inputs, with_role
from engine.plant.tag import Role, Tag
from tests.engine.data.plants import dataset_of, healthy, learnt_of, plant_of, signals_of
from tests.support import saved_and_reopened

TEST_START = 2400
OVERWRITES = {
    "missing": lambda values: np.full_like(values, np.nan),
    "codes": lambda values: np.full_like(values, -9999),
    "zero": np.zeros_like,
    "held": lambda values: np.full_like(values, 333),
    "noise": lambda values: np.random.default_rng(1).normal(0, 1e4, len(values)),
}


def troubled(seed=0):
    """Freezes, purges and spikes in the target, some of them right at the test period's border."""
    tags = healthy(seed=seed)
    nox = tags["NOx"]
    nox[300:340], nox[700], nox[1000:1008] = nox[300], 2000, [120, 2, 1, 2, 700, 701, 699, 450]
    nox[TEST_START - 3 : TEST_START] = [333, 333, 333] if seed else [320, 315, 2000]
    return tags


def with_rules(plant, resample):
    plant = with_choices(plant, "NOx", resample=resample)
    return plant.with_recipe(with_row_rule(plant.recipe, RowRule("NOx", "above", 260)))


@pytest.mark.parametrize("overwrite", OVERWRITES)
@pytest.mark.parametrize(("seed", "resample"), [(0, None), (1, None), (1, "5min")])
def test_the_test_periods_target_changes_nothing_else(overwrite, seed, resample):
    tags = troubled(seed)
    before = with_rules(plant_of(tags), resample)
    tags["NOx"][TEST_START:] = OVERWRITES[overwrite](tags["NOx"][TEST_START:])
    after = with_rules(plant_of(tags), resample)
    assert learnt_of(after) == learnt_of(before)
    assert after.prepared.periods == before.prepared.periods
    first, second, stop = signals_of(before), signals_of(after), before.prepared.periods.test_start
    np.testing.assert_array_equal(first.inputs, second.inputs)
    np.testing.assert_array_equal(first.restarts, second.restarts)
    np.testing.assert_array_equal(first.target[:stop], second.target[:stop])


@pytest.mark.parametrize("overwrite", [*OVERWRITES, "absent"])
def test_a_new_files_target_changes_no_input_row_or_restart(overwrite):
    learnt = learnt_of(with_rules(plant_of(troubled()), "5min"))
    tags = troubled(seed=4)
    first = prepare_new(dataset_of(tags), learnt)
    nox = tags.pop("NOx")
    second = prepare_new(
        dataset_of(tags | ({"NOx": OVERWRITES[overwrite](nox)} if overwrite in OVERWRITES else {})), learnt
    )
    np.testing.assert_array_equal(first.excluded, second.excluded)
    first, second = (prepared.signals("NOx", learnt.inputs) for prepared in (first, second))
    np.testing.assert_array_equal(first.inputs, second.inputs)
    np.testing.assert_array_equal(first.restarts, second.restarts)


def test_a_live_target_is_cleaned_without_its_future():
    learnt, tags = learnt_of(plant_of(healthy())), troubled(seed=4)
    whole = prepare_new(dataset_of(tags), learnt).values("NOx")
    assert np.isnan(whole[[320, 700, 1002, 1005]]).all()
    for now in [*range(299, 310), *range(699, 704), *range(999, 1010)]:
        for overwrite in (OVERWRITES["zero"], OVERWRITES["noise"]):
            other = np.append(tags["NOx"][:now], overwrite(tags["NOx"][now:]))
            cleaned = prepare_new(dataset_of(tags | {"NOx": other}), learnt).values("NOx")
            np.testing.assert_array_equal(cleaned[:now], whole[:now])


def test_a_tag_derived_from_the_target_is_no_input():
    plant = plant_of(healthy())
    recipe = with_derived(plant.recipe, Tag("Intensity"), "[NOx] / [Load]")
    with pytest.raises(InputError, match="'Intensity' cannot be an input"):
        with_role(recipe, "Intensity", Role.DISTURBANCE)
    assert "Intensity" not in with_default_inputs(plant.dataset, recipe).inputs
    with pytest.raises(InputError, match="'Intensity' cannot be an input"):
        plant.with_recipe(recipe).prepared.signals("NOx", ["Load", "Intensity"])
    recipe = with_role(with_formula(recipe, "Intensity", "[O2] / [Load]"), "Intensity", Role.DISTURBANCE)
    with pytest.raises(InputError, match="tie the input 'Intensity'"):
        with_formula(recipe, "Intensity", "[NOx] / [Load]")


def test_the_reading_behind_a_corrected_target_is_no_input_but_its_oxygen_is():
    plant = plant_of(healthy(), units={"NOx": "ppm"})
    recipe = with_conversion(plant.recipe, Conversion("NOx", "O2"))
    assert (recipe.target, recipe.inputs) == ("NOx in mg at 6% O2", ("Load", "O2", "Mill A"))
    with pytest.raises(InputError, match="'NOx' cannot be an input"):
        with_role(recipe, "NOx", Role.DISTURBANCE)


def test_a_copy_of_the_target_under_a_code_is_no_default_input():
    tags = healthy()
    plant = plant_of(tags | {"AI_4711": tags["NOx"] / 2.0525})
    assert left_out(plant) == {"AI_4711": "it is a copy of the target"}


def test_a_rounded_copy_of_the_target_is_no_default_input_and_is_warned_of_if_chosen():
    tags = healthy()
    plant = plant_of(tags | {"AI_4711": np.round(tags["NOx"] / 2.0525)})
    assert left_out(plant) == {"AI_4711": "it is all but a copy of the target"}
    (warning,) = input_warnings(with_choices(plant, "NOx", ["Load", "AI_4711"]).prepared)
    assert warning.startswith("'AI_4711' is an input, but it is all but a copy of the target.")


def test_a_follower_under_a_code_is_no_default_input_but_a_slow_sensor_of_a_cause_is():
    tags = healthy()
    noise = np.random.default_rng(1).normal(0, 0.1, (2, len(tags["NOx"])))
    later = 0.2 * np.roll(tags["NOx"], 5) + noise
    plant = plant_of(tags | {"AI_4711": later[0], "Flue gas temperature": later[1] + 300})
    assert left_out(plant) == {"AI_4711": "it follows the target by about 5 min instead of causing it"}
    (warning,) = input_warnings(plant.prepared)
    assert warning.startswith("'Flue gas temperature' is an input, but it follows the target")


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
