from dataclasses import replace

import numpy as np
import pytest

from engine.models.model import Kind
from engine.models.simulation import free_run
from engine.study.blend import blend_shares
from engine.study.choice import choose
from engine.study.kinds import blend_of
from engine.study.study import Dropped, Selection, Study
from engine.study.verdict import comparison_verdict
from tests.engine.study.plants import usual_model


def validating_with(kind, error, seed=0, **changes):
    model = usual_model(kind)
    noise = np.random.default_rng(seed).normal(0, error, model.periods.test_start)
    search = replace(model.fit.search, held_out=model.signals.target[: len(noise)] + noise)
    return replace(model, fit=replace(model.fit, search=search), **changes)


@pytest.mark.parametrize(
    ("errors", "winner", "reason"),
    [
        ((5, 3, 1), Kind.NARX, "validates best"),
        ((5, 3, 4), Kind.FEEDFORWARD, "validates best"),
        ((3, 2.99, 4), Kind.LINEAR, "it is the simpler"),
    ],
)
def test_the_lowest_error_wins_and_a_tie_goes_to_the_simpler_kind(errors, winner, reason):
    models = list(map(validating_with, (Kind.LINEAR, Kind.FEEDFORWARD, Kind.NARX), errors))
    place, told = choose(models)
    assert models[place].kind is winner
    assert reason in told
    assert told in comparison_verdict(models, models[place])


@pytest.mark.parametrize(("error", "winner"), [(2, Kind.BLEND), (4, Kind.RECURRENT)])
def test_a_blend_is_kept_unless_one_kind_is_clearly_better(error, winner):
    models = [validating_with(Kind.RECURRENT, 3), validating_with(Kind.BLEND, error)]
    assert models[choose(models)[0]].kind is winner


def test_a_model_that_errs_along_with_the_drift_does_not_win_by_it():
    models = [validating_with(Kind.NARX, 1), validating_with(Kind.LINEAR, 2, seed=1)]
    drift = 8 * np.sin(np.linspace(0, 6, models[0].periods.test_start))
    for model, share in zip(models, (1, 0.85), strict=True):
        model.fit.search.held_out[:] += share * drift
    assert choose(models)[0] == 0


def test_an_unstable_model_wins_no_selection():
    models = [validating_with(Kind.LINEAR, 5), validating_with(Kind.NARX, 1, instability="runs away")]
    assert choose(models)[0] == 0


def test_independent_errors_are_weighted_by_their_inverse_variances_and_a_poor_part_is_dropped():
    residuals = np.random.default_rng(0).normal(size=(3, 20_000)) * [[1], [2**0.5], [5]]
    assert blend_shares(residuals) == pytest.approx([2 / 3, 1 / 3, 0], abs=0.01)


def test_a_blend_predicts_the_weighted_mean_of_its_parts_and_errs_less_than_either():
    parts = validating_with(Kind.RECURRENT, 3), validating_with(Kind.FEEDFORWARD, 4, seed=1)
    signals, periods = parts[0].signals, parts[0].periods
    blend = blend_of([part.fit for part in parts], signals.target)
    runs = [free_run(part.assessed, signals) for part in parts]
    np.testing.assert_allclose(free_run(blend.search.model, signals), np.dot(blend.shares, runs))
    assert np.std(blend.search.held_out - signals.target[: periods.test_start]) == pytest.approx(2.4, rel=0.1)


@pytest.mark.parametrize(("error", "chosen"), [(2, Kind.RECURRENT), (4, Kind.LINEAR)])
@pytest.mark.parametrize("why", [Dropped.STOPPED, Dropped.NO_GAIN])
def test_a_search_that_left_kinds_out_does_not_displace_a_better_choice(error, chosen, why):
    study = Study().with_model(validating_with(Kind.RECURRENT, error))
    stopped = Selection((validating_with(Kind.LINEAR, 3),), 0, "", {Kind.RECURRENT: why})
    assert study.with_selection(stopped).chosen_for("NOx").kind is chosen
    retuned = replace(study, network_settings=replace(study.network_settings, seed=7))
    assert retuned.with_selection(stopped).chosen_for("NOx").kind is Kind.LINEAR
