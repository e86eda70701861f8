from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.core.progress import Stopped, silent
from engine.greybox.format import as_text
from engine.greybox.settings import Element, GreyboxSettings, OwnTerm, Sign
from engine.greybox.train import refit, search
from engine.models.simulation import free_run
from engine.models.stability import instability
from tests.engine.greybox.planted import TIME_CONSTANT, TRUE_READS, planted, reads
from tests.support import make_signals, saved_and_reopened

QUICK = GreyboxSettings(max_terms=4, generations=8, population=30)
SIGNALS = planted(0, rows=800)


def evolved(signals=SIGNALS, progress=silent, start=None, **changes):
    return search(signals, len(signals) * 3 // 4, replace(QUICK, **changes), progress, start)


@cache
def usual():
    return evolved()


def texts(evolution):
    return [as_text(point.equation) for point in evolution.front]


def test_finds_the_planted_tags_delays_and_lag():
    evolution = search(planted(0, rows=2000), 1500, GreyboxSettings(max_terms=5, generations=50), silent)
    (equation,) = evolution.search.model.members
    assert reads(equation) == TRUE_READS
    assert equation.time_constants == pytest.approx([TIME_CONSTANT], rel=0.1)
    fresh = planted(1, rows=1000)
    assert np.std(free_run(evolution.search.model, fresh) - fresh.target) < 5.5


def test_the_best_is_never_lost_and_the_front_falls_with_size():
    checkpoint, front = usual().checkpoint, usual().front
    assert len(checkpoint.best) == QUICK.generations
    assert (np.diff(checkpoint.best) <= 0).all()
    assert (np.array(checkpoint.median) > checkpoint.best).all()
    assert (np.diff([point.genome.size for point in front]) > 0).all()
    assert (np.diff([point.search_error for point in front]) < 0).all()
    assert front[-1].equation.size <= QUICK.max_terms


def test_a_stopped_run_that_is_saved_and_continued_equals_one_that_never_stopped():
    checkpoints = []

    def stop_after_three(update):
        checkpoints.extend([update.detail] if update.detail else [])
        if len(checkpoints) == 3:
            raise Stopped

    with pytest.raises(Stopped):
        evolved(progress=stop_after_three)
    kept = saved_and_reopened(evolved(start=checkpoints[-1], generations=3))
    updates = []
    assert texts(evolved(start=kept.checkpoint, progress=updates.append)) == texts(usual())
    assert [update.detail.generations for update in updates if update.detail] == [4, 5, 6, 7, 8]


def test_a_search_ends_once_it_gains_nothing_and_goes_on_when_asked():
    u = np.random.default_rng(0).normal(size=300)
    signals = make_signals(u, 3 * u + np.random.default_rng(1).normal(0, 0.3, 300))
    settled = evolved(signals, dynamic=False, generations=30)
    ran = settled.checkpoint.generations
    assert ran < 15
    assert evolved(signals, start=settled, dynamic=False, generations=30).front is settled.front
    assert (
        evolved(signals, start=settled, dynamic=False, generations=ran + 2).checkpoint.generations == ran + 2
    )


def test_a_checkpoint_of_another_search_is_not_gone_on_from():
    assert texts(evolved(start=usual().checkpoint, seed=1)) == texts(evolved(seed=1)) != texts(usual())


def test_another_size_is_adopted_from_the_same_front():
    smallest = usual().front[0]
    adopted = evolved(start=usual().checkpoint, size=smallest.genome.size)
    assert (adopted.adopted, adopted.recommended) == (0, usual().recommended)
    assert as_text(adopted.search.model.members[0]) == as_text(smallest.equation)
    misses = (adopted.search.held_out - SIGNALS.target)[600:]
    assert np.sqrt(np.nanmean(misses**2)) == pytest.approx(smallest.validation_error)


def test_the_adopted_equation_is_the_one_that_was_read_even_if_polishing_would_now_differ():
    front = usual().front
    other = replace(front[0], equation=replace(front[0].equation, constant=123.0))
    saved = saved_and_reopened(replace(usual(), front=(other, *front[1:])))
    assert evolved(start=saved, size=other.genome.size).search.model.members[0].constant == 123
    assert texts(evolved(start=saved, generations=9)) == texts(evolved(generations=9))


def test_held_out_predictions_owe_nothing_to_the_rows_they_predict():
    target = SIGNALS.target.copy()
    target[600:] = target[600:][::-1]
    size = usual().front[usual().adopted].genome.size
    held_out = evolved(replace(SIGNALS, target=target), size=size).search.held_out
    assert np.isfinite(held_out).all()
    assert np.array_equal(held_out[600:], usual().search.held_out[600:])


def test_switched_off_elements_and_dynamics_stay_out():
    others = tuple(element for element in Element if element is not Element.OPTIMUM)
    for point in evolved(switched_off=others, dynamic=False).front:
        assert {factor.element for term in point.equation.terms for factor in term.factors} == {
            Element.OPTIMUM
        }
        assert point.equation.order == max(lag.delay for lag in point.equation.lags) == 0


def test_a_pinned_term_is_in_every_candidate_however_useless():
    own_terms = (OwnTerm("NOx", "[Spray flow]^2", pinned=True), OwnTerm("CO", "[O2]", pinned=True))
    evolution = evolved(own_terms=own_terms)
    for genome in (*evolution.checkpoint.population, *(point.genome for point in evolution.front)):
        assert ["own:[Spray flow]^2"] in [[gene.basis for gene in term] for term in genome.terms]
        assert "own:[O2]" not in [gene.basis for gene in genome.genes]
    assert "Spray flow" in dict(reads(refit(evolution, SIGNALS, silent).members[0]))


@pytest.mark.parametrize("rises", [True, False])
def test_a_required_sign_holds_even_against_the_data(rises):
    pinned = (OwnTerm("NOx", "[Damper]", pinned=True),)
    model = refit(evolved(signs=(Sign("NOx", "Damper", rises),), own_terms=pinned), SIGNALS, silent)
    points = np.repeat(SIGNALS.inputs[::20, None], 7, axis=1)
    points[..., 3] = np.linspace(25, 75, 7)
    steps = np.diff(model.steady_state(points.reshape(-1, 9)).reshape(-1, 7))
    assert steps.min() > -1e-6 if rises else steps.max() < -5


def test_wild_readings_give_bounded_predictions():
    model = refit(usual(), SIGNALS, silent)
    wild = np.random.default_rng(0).choice([0.0, -50.0, -273.15, 21.0, 1e-300, 2.4e30], SIGNALS.inputs.shape)
    run = free_run(model, replace(SIGNALS, inputs=wild))
    assert 0 <= run.min() <= run.max() < 3 * SIGNALS.target.max()
    assert instability(model, SIGNALS) is None


def test_the_refit_follows_a_tag_over_the_range_of_all_rows():
    u = np.linspace(1, 2, 300) ** 6
    signals = make_signals(u, 3 * u + np.random.default_rng(0).normal(0, 0.01, 300))
    evolution = evolved(signals.between(0, 200), dynamic=False, max_terms=1)
    assert free_run(refit(evolution, signals, silent), signals) == pytest.approx(3 * u, abs=0.05)


def test_a_mostly_empty_input_is_left_out_and_named():
    inputs = SIGNALS.inputs.copy()
    inputs[20:, 4] = np.nan
    found = evolved(replace(SIGNALS, inputs=inputs), generations=2).search
    assert "Left out for having too many gaps: 'Burner tilt'." in found.notes
    assert np.isfinite(found.held_out[600:]).all()


@pytest.mark.parametrize(
    ("signals", "changes", "message"),
    [
        (SIGNALS.between(0, 20), {}, "usable rows, and needs at least 30"),
        (make_signals(np.ones(100), np.arange(100)), {}, "None of the inputs changes"),
        (SIGNALS, {"switched_off": tuple(Element)}, "Tick more elements"),
        (SIGNALS, {"generations": 0}, "generations must lie between"),
        (
            SIGNALS,
            {"max_terms": 1, "own_terms": tuple(OwnTerm("NOx", t, True) for t in ("O2", "Load"))},
            "Unpin",
        ),
    ],
)
def test_a_search_that_cannot_work_is_refused(signals, changes, message):
    with pytest.raises(InputError, match=message):
        evolved(signals, **changes)


def test_the_refit_stays_finite_when_later_rows_reach_a_terms_pole():
    u = np.random.default_rng(0).uniform(1, 4, 300)
    u[280:285] = 0
    signals = make_signals(u, 10 / np.maximum(u, 0.5) ** 2)
    only_powers = tuple(element for element in Element if element is not Element.POWER)
    evolution = evolved(signals.between(0, 240), dynamic=False, max_terms=1, switched_off=only_powers)
    assert free_run(refit(evolution, signals, silent), signals) == pytest.approx(signals.target, abs=3)
