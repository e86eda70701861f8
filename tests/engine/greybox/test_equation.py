import re
from dataclasses import replace

import numpy as np
import pytest

from engine.data.formula import parse_formula
from engine.greybox.equation import contributions
from engine.greybox.format import (
    Typesetter,
    account_for,
    as_text,
    dynamics_line,
    key_of,
    notes_on,
    size_text,
    term_lines,
)
from engine.greybox.front import model_of
from engine.greybox.genome import Gene, genome_of
from engine.greybox.least_squares import Noise, fit_equation
from engine.greybox.settings import GreyboxSettings
from engine.greybox.symbols import symbols_of
from engine.greybox.train import make_scorer
from engine.models.simulation import free_run
from engine.plant.tag import Quantity, Tag
from engine.plant.titles import retitled
from tests.engine.greybox.planted import planted, smoothed
from tests.support import make_signals, saved_and_reopened

TRUE_TERMS = [
    [Gene("half-order:O2"), Gene("arrhenius:Furnace temperature", 0, 9000.0)],
    [Gene("proportional:Damper", 7)],
]
SIGNALS = planted(0, rows=600)


def fitted(signals=SIGNALS, terms=TRUE_TERMS, lags=(4.0,)):
    library = make_scorer(signals, len(signals), GreyboxSettings()).library
    return fit_equation([tuple(map(library.factor, term)) for term in terms], lags, signals, {}, Noise())


def damper_of(equation):
    (term,) = [term for term in account_for(equation, 60) if "Damper" in term.meaning]
    return term


def run(equation, signals):
    return free_run(model_of(equation), signals)


def test_exact_data_gives_the_exact_equation_across_gaps():
    first, second = planted(0, 300, noise=0), planted(1, 300, noise=0)
    inputs, target = np.vstack([first.inputs, second.inputs]), np.append(first.target, second.target)
    signals = replace(first, inputs=inputs, target=target, restarts=np.arange(600) % 300 == 0)
    equation = fitted(signals)
    assert (equation.constant, damper_of(equation).coefficient) == pytest.approx((180, -1.5))
    assert run(equation, signals) == pytest.approx(target)
    scorer = make_scorer(signals, 600, GreyboxSettings(max_delay=0))
    assert scorer(genome_of(TRUE_TERMS, [4.0])).error < 1e-4


def test_drift_is_not_credited_to_a_tag_that_happens_to_move_with_it():
    random = np.random.default_rng(0)
    season = np.sin(np.arange(3000) / 500)
    u = season + random.normal(0, 0.5, 3000)
    signals = make_signals(u, 50 + 5 * u + 3 * season + random.normal(0, 0.3, 3000))
    scorer = make_scorer(signals, 3000, GreyboxSettings(dynamic=False))
    terms = scorer.library.terms(genome_of([[Gene("proportional:u0")]]))
    plain, discounted = (
        fit_equation(terms, (), signals, {}, noise).terms[0].coefficient for noise in (Noise(), scorer.noise)
    )
    assert plain > 6.5
    assert discounted == pytest.approx(5, abs=0.2)


def test_a_mill_that_stops_for_the_first_time_is_not_followed_along_a_curve():
    current = np.random.default_rng(0).uniform(45, 59, 600)
    signals = make_signals(current, 240 + (current - 52) ** 2)
    signals = replace(signals, input_tags=(Tag("Mill C", "A", quantity=Quantity.MILL),))
    equation = fitted(signals, [[Gene("parabola:Mill C", 0, 52.0)]], ())
    assert run(equation, replace(signals, inputs=np.zeros((600, 1)))).max() < signals.target.max() + 15


def test_fitness_is_the_error_on_blocks_left_out_of_the_fit():
    random = np.random.default_rng(0)
    u = random.normal(size=600)
    y = 5 * u + np.tile([0.3, -0.3], 300) * np.repeat(random.uniform(0.5, 2, 6), 100)
    score = make_scorer(make_signals(u, y), 600, GreyboxSettings(dynamic=False))(
        genome_of([[Gene("proportional:u0")]])
    )
    blocks = [np.arange(600) // 100 == block for block in range(6)]
    misses = [np.polyval(np.polyfit(u[~out], y[~out], 1), u[out]) - y[out] for out in blocks]
    assert score.error == pytest.approx(np.sqrt(np.mean(np.square(misses), axis=1)).mean(), abs=1e-4)


def test_a_target_that_overflows_is_fitted_as_if_it_had_not():
    u, level, levels = np.repeat(np.random.default_rng(1).uniform(2, 7, 20), 40), None, []
    for steady in 2 * u:
        level = min(steady if level is None else steady + np.exp(-1 / 15) * (level - steady), 10.0)
        levels.append(level)
    signals = make_signals(u, levels)
    equation = fitted(signals, [[Gene("proportional:u0")]], (15.0,))
    assert (equation.high, equation.terms[0].coefficient) == pytest.approx((10, 2))
    assert run(equation, signals) == pytest.approx(levels)


def test_analyser_spikes_hardly_move_the_coefficients():
    target = SIGNALS.target + 900 * (np.arange(600) % 50 == 0)
    assert damper_of(fitted(replace(SIGNALS, target=target))).coefficient == pytest.approx(-1.5, abs=0.06)


def test_margins_cover_the_truth_when_the_noise_is_slow():
    covered = 0
    for seed in range(40):
        clean = planted(seed, 1000, noise=0)
        noise = smoothed(np.append(0, np.random.default_rng(seed).normal(0, 20, 999)), 10)
        damper = damper_of(fitted(replace(clean, target=clean.target + noise)))
        covered += abs(damper.coefficient + 1.5) < damper.margin < 0.4
    assert covered >= 34


@pytest.mark.parametrize("lags", [(), (4.0,), (2.0, 30.0)])
def test_the_copied_text_evaluates_to_the_predictions(lags):
    terms = [*TRUE_TERMS, [Gene("parabola:Burner tilt", 2, -3.0), Gene("power:Load", 0, -1.5)]]
    equation = saved_and_reopened(fitted(terms=terms, lags=lags))
    wide = replace(SIGNALS, inputs=SIGNALS.inputs * np.linspace(-1, 3, 600)[:, None])
    predicted = run(equation, wide)
    columns = {tag.name: column for tag, column in zip(wide.input_tags, wide.inputs.T, strict=True)}
    columns["NOx"] = predicted
    earlier = {
        f"{name}@{back}": np.roll(column, back) for name, column in columns.items() for back in range(8)
    }
    left, right = as_text(equation).split(" = ")
    formula = parse_formula(re.sub(r"\]\(t-(\d+)\)", r"@\1]", right), columns | earlier)
    assert left == "[NOx]"
    assert formula.evaluate((columns | earlier).__getitem__)[7:] == pytest.approx(predicted[7:], rel=1e-12)


def test_many_runs_at_once_equal_each_alone():
    equation = fitted(lags=(2.0, 9.0))
    delayed = SIGNALS.inputs[:, [lag.input for lag in equation.lags]].reshape(3, 200, -1)
    past = np.array([[200.0, 190.0], [0.0, 500.0], [700.0, 0.0]])
    alone = [equation.simulate(delayed[[run]], past[[run]])[0] for run in range(3)]
    assert equation.simulate(delayed, past) == pytest.approx(np.array(alone))


def test_the_typeset_form_reads_like_the_planted_equation():
    equation = fitted(planted(0, 600, noise=0))
    plain = Typesetter(equation, 60.0)
    constant, thermal, damper = term_lines(equation, plain)
    assert (constant, damper) == ("180", "− 1.5 · Damper(t − 7 min)")
    assert re.fullmatch(r"\+ [\d.]+ · √\(O2\) · exp\(−9000 · \(1 / \(T \+ 273.15\) − 1 / \d+\)\)", thermal)
    assert dynamics_line(equation, plain) == "NOx = 0.7788 · NOx(t − 1 min) + 0.2212 · S"
    (lag,) = notes_on(equation, plain)
    assert "time constant of 4 min" in lag
    key = {symbol: rest for symbol, *rest in key_of(equation, plain)}
    assert list(key) == ["NOx", *(plain.symbol(tag) for tag in plain.tags.values())]
    assert key["T"][0].startswith("Furnace temperature")
    assert re.fullmatch(r"[\d.]+ to [\d.]+", key["O2"][1])
    assert size_text(equation) == "2 terms and 1 lag"


def test_a_display_name_reaches_the_key_and_the_meaning_and_is_never_taken_for_markup():
    equation = retitled(fitted(), [Tag("Damper", display_name="<b>& air")])
    rich = Typesetter(equation, None, rich=True)
    assert term_lines(equation, rich)[2].endswith("<i>D</i>(t&nbsp;−&nbsp;7&nbsp;rows)")
    assert any(tag.startswith("&lt;b&gt;&amp; air") for _, tag, _ in key_of(equation, rich))
    assert account_for(equation, None)[1].meaning.endswith("<b>& air")


def test_numbered_tags_get_symbols_that_differ():
    tags = [Tag("46", quantity=Quantity.OXYGEN), Tag("47", quantity=Quantity.OXYGEN), Tag("9"), Tag("S")]
    symbols = symbols_of(Tag("43", quantity=Quantity.NOX), [*tags, Tag("NOx"), Tag("x")])
    assert symbols == {"43": "NOx₁", "46": "O₂,₁", "47": "O₂,₂", "9": "x₁", "S": "x₂", "NOx": "NOx", "x": "x"}


def test_contributions_add_up_to_the_steady_output_and_give_the_shares():
    equation = fitted(lags=())
    parts = contributions(equation, SIGNALS)
    assert np.ptp(run(equation, SIGNALS) - parts.sum(axis=0)) < 1e-9
    shares = parts.std(axis=1) / parts.std(axis=1).sum()
    assert [term.share for term in account_for(equation, 60)] == pytest.approx(shares, abs=0.01)
