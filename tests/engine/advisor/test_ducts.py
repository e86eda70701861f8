"""The dose of a simulated SCR whose ammonia is shared between two ducts."""

import numpy as np
import pytest

from engine import api
from tests.engine.advisor.operated import Boiler, wander

pytestmark = pytest.mark.filterwarnings("ignore::engine.core.errors.InputWarning")
FLOWS = "SCR A NH3 flow", "SCR B NH3 flow"


def advice_with(wandering, **options):
    """Duct A's share wanders by this much, and each duct's meter has a noise of its own."""
    table, random = Boiler(1).scr_history(7), np.random.default_rng(0)
    total, share = table.pop("Ammonia flow"), 0.55 + wander(random, len(table), wandering, 4)
    for name, part in zip(FLOWS, (share, 1 - share), strict=True):
        table[name] = total * part + random.normal(0, 0.5, len(table))
    return api.advise(api.fit(table, "Stack NOx", kind="linear"), table, hold=55, **options)


@pytest.mark.parametrize("steps", [{}, {FLOWS[1]: 0.5}])
def test_ducts_whose_flows_have_moved_together_are_moved_in_proportion(steps):
    moves = advice_with(0.005, steps=steps)["moves"]
    first, second = (moves[name]["from"] - moves[name]["to"] for name in FLOWS)
    assert second == pytest.approx(first * 0.45 / 0.55, abs=0.15)
    assert 0 < second <= steps.get(FLOWS[1], np.inf)


def test_ducts_without_outlets_of_their_own_are_one_dose_however_their_flows_have_moved():
    first, second = (move["to"] / move["from"] for move in advice_with(0.08)["moves"].values())
    assert first == pytest.approx(second, abs=0.003)
    assert first < 1
