from dataclasses import replace

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.data.formula import parse_formula
from engine.greybox.library import build_library, survey
from engine.greybox.settings import Element, GreyboxSettings, OwnTerm
from engine.models.expression import evaluate, lags_in
from engine.plant.tag import Quantity, Tag
from tests.support import make_signals

RANDOM = np.random.default_rng(0)
PLANT = {
    Tag("Load", "MW", quantity=Quantity.LOAD): RANDOM.uniform(300, 660, 200),
    Tag("Gas", "DEG F", quantity=Quantity.TEMPERATURE): RANDOM.uniform(1900, 2400, 200),
    Tag("O2", "%", quantity=Quantity.OXYGEN): RANDOM.uniform(2, 6, 200),
    Tag("OFA", "%", quantity=Quantity.OVERFIRE_AIR): RANDOM.uniform(5, 30, 200),
    Tag("Air", "t/h", quantity=Quantity.AIR_FLOW): RANDOM.uniform(900, 2000, 200),
    Tag("Mill A", "t/h", quantity=Quantity.MILL): RANDOM.uniform(30, 60, 200),
    Tag("Mill B", "t/h", quantity=Quantity.MILL): RANDOM.choice([-0.06, 0, 45, 50], 200),
    Tag("Outside", "°C", quantity=Quantity.AMBIENT_TEMPERATURE): RANDOM.uniform(-10, 30, 200),
    Tag("RH", "%", quantity=Quantity.HUMIDITY): RANDOM.uniform(20, 100, 200),
}
COLUMNS = {tag.name: values for tag, values in PLANT.items()}
SIGNALS = replace(make_signals(np.transpose(list(PLANT.values())), np.arange(200)), input_tags=tuple(PLANT))


def functions(signals=SIGNALS, formula=None):
    settings = GreyboxSettings(own_terms=(OwnTerm("y", formula),) if formula else ())
    return build_library(signals, settings, list(range(len(signals.input_tags)))).functions


def values(function, constant=0.0, inputs=SIGNALS.inputs):
    built = function.build(constant)
    return evaluate(built, {lag: np.roll(inputs[:, lag.input], lag.delay) for lag in lags_in(built)})


def test_elements_are_offered_by_quantity():
    tags = survey(SIGNALS, ()).tags
    assert set(tags) == set(Element) - {Element.OWN}
    assert tags[Element.STOICHIOMETRY] == ["O2", "OFA"]
    assert tags[Element.HUMIDITY] == ["Outside", "RH"]
    unknown = survey(make_signals(SIGNALS.inputs, SIGNALS.target), ()).tags
    assert unknown.pop(Element.TRANSFORM) == ["y"]
    assert set(unknown) == {Element.LINEAR, Element.POWER, Element.OPTIMUM, Element.THRESHOLD}


def test_physical_elements_follow_their_formulas():
    library, c = functions(), COLUMNS
    mills = c["Mill A"] + c["Mill B"]
    expected = {
        "excess-air:O2": 21 / (21 - c["O2"]),
        "stoichiometry:O2 and OFA": 21 / (21 - c["O2"]) * (1 - c["OFA"] / 100),
        "ratio:Air to all mills": c["Air"] / mills,
        "mill-share:Mill B": c["Mill B"] / mills,
        "air-temperature:Outside": ((c["Outside"] + 273.15) / 288) ** 1.53,
    }
    for code, truth in expected.items():
        assert values(library[code]) == pytest.approx(truth)
    assert values(library["ratio:all mills to Load"], 3) == pytest.approx(np.roll(mills, 3) / c["Load"])
    kelvin = (c["Gas"] - 32) / 1.8 + 273.15
    rate = values(library["arrhenius:Gas"], 9000.0)
    assert rate / rate[0] == pytest.approx(np.exp(-9000 * (1 / kelvin - 1 / kelvin[0])))


def test_dampers_of_one_unit_are_also_offered_as_their_mean():
    ports = [Tag(f"Port {number}", "%", quantity=Quantity.OVERFIRE_AIR) for number in (1, 2)]
    oxygen, inputs = (
        Tag("O2", "%", quantity=Quantity.OXYGEN),
        np.array([[20, 40, 0], [10, 10, 7], [5, 7, 3.0]]),
    )
    signals = replace(make_signals(inputs, np.arange(3)), input_tags=(*ports, oxygen))
    staged = functions(signals)["stoichiometry:O2 and mean overfire air"]
    assert values(staged, inputs=inputs)[:2] == pytest.approx([0.7, 1.35])
    mixed = replace(signals, input_tags=(ports[0], replace(ports[1], unit="t/h"), oxygen))
    assert not [code for code in functions(mixed) if "mean" in code]


def test_the_height_of_the_fire_takes_mills_in_the_order_of_their_names():
    tags = tuple(Tag(f"Mill {number}", "t/h", quantity=Quantity.MILL) for number in (10, 8, 9))
    flows = np.array([[0, 40, 0], [0, 20, 20], [30, 30, 30], [45, 0, 15], [40, 0, 0]], dtype=float)
    height = functions(replace(make_signals(flows, np.arange(5)), input_tags=tags))["firing-height:"]
    assert values(height, inputs=flows) == pytest.approx([1, 1.5, 2, 2.75, 3])
    assert np.isfinite(values(height, inputs=0 * flows)).all()


def test_humidity_agrees_with_the_iso_reference_day():
    day = SIGNALS.inputs[:1].copy()
    day[0, -2:] = 15, 60
    water = -np.log(values(functions()["humidity:RH"], inputs=day)) / 19
    assert water == pytest.approx(0.00633, rel=0.015)


def test_no_offer_has_a_pole_in_the_data_or_for_any_later_reading():
    wild = RANDOM.choice([0.0, -50.0, -459.67, -273.15, 21.0, 1e-300, 2.4e30], (2000, len(PLANT)))
    for function in functions(
        formula="LN([Load]) / ([O2] - 21) * [Mill B]^0.5 + EXP([O2]) / [Air]^2"
    ).values():
        for constant in (function.constants[0], function.constants[-1]):
            usual = np.abs(values(function, constant)).max()
            assert np.abs(values(function, constant, wild)).max() < 1e4 * (usual or 1), function.code


def test_nothing_divides_by_a_quantity_that_reaches_zero():
    inputs = SIGNALS.inputs.copy()
    inputs[0, [0, 2, 5, 6]] = 0, 20.9, 0, 0
    library = functions(replace(SIGNALS, inputs=inputs))
    kept = {function.element for function in library.values()}
    assert not kept & {Element.MILL_SHARE, Element.RATIO, Element.EXCESS_AIR, Element.STOICHIOMETRY}
    assert "arrhenius:Load" not in library
    assert min(library["power-from-zero:Load"].constants) > 0


@pytest.mark.parametrize(
    "formula",
    [
        "=SQRT([O2]) * EXP(-900 / [Gas])",
        "ABS(Outside - 5) + MIN(Load, Air / 3, 500) - MAX([Mill B], 9)^-1.5 - -2",
        "AVERAGE([Mill A], [Mill B]) / (O2 - 21) + LOG10(Air) * LN(Load) + SUM(RH, Outside^3) + 2^O2",
    ],
)
def test_an_own_term_has_the_value_of_its_formula(formula):
    truth = parse_formula(formula, COLUMNS).evaluate(COLUMNS.__getitem__)
    assert values(functions(formula=formula)[f"own:{formula}"]) == pytest.approx(truth)


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("[Air] / [Mill B]", "near a pole"),
        ("LN([Outside])", "near a pole"),
        ("[Mill B]^-1", "near a pole"),
        ("[O2] / 0", "near a pole"),
        ("SQRT(-[O2])", "mostly negative"),
        ("EXP([Load])", "Scale the exponent"),
        ("[Load]^999", "too large"),
        ("[O2] - [O2]", "same value"),
        ("IF([O2] > 3, 1, 0)", "derived tag"),
        ("[Steam]", "not a tag"),
    ],
)
def test_an_unsafe_own_term_is_refused_with_the_reason(formula, reason):
    with pytest.raises(InputError, match=reason):
        functions(formula=formula)
    assert reason in survey(SIGNALS, [formula]).problems[formula]
