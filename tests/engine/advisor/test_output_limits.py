"""The permit's limit on a guard caps what advice, curves, savings and tests may do to it."""

from dataclasses import replace

import numpy as np
import pytest

from engine.advisor.optimisation.advice import advise
from engine.advisor.output_limits import limits_of
from engine.advisor.settings import Limit
from engine.advisor.tuning.curves import work_out_curves
from engine.advisor.tuning.settings import TuningSettings
from engine.data.permit import Cap, EmissionLimit, Permit, parse_averaging
from engine.plant.measures import MG_PER_PPM
from engine.plant.tag import Quantity
from engine.simulator.tags import CO, O2
from tests.engine.advisor.boilers import LIMITS, boiler_project, case_of, history, later


def case_with(*permitted, typed=None, unit=""):
    limits = {name: limit for name, limit in LIMITS.items() if name != CO}
    case = case_of(
        boiler_project(), later().dataset, limits=limits | ({CO: Limit(high=typed)} if typed else {})
    )
    day = parse_averaging("day")
    return replace(case, permit=Permit(tuple(EmissionLimit(CO, value, day, unit) for value in permitted)))


def ceiling(case):
    return limits_of(case.unit.measured[1], case.capped)[1]


def test_the_lowest_permit_limit_counts_as_a_typed_one():
    free, typed, permitted = case_with(typed=500), case_with(typed=45), case_with(400, None, 45, typed=500)
    loose, expected, advice = (advise(case, traced=False) for case in (free, typed, permitted))
    assert advice.moves == expected.moves != loose.moves
    assert permitted.savings_fingerprint == typed.savings_fingerprint != free.savings_fingerprint
    assert work_out_curves(permitted, TuningSettings(breakpoints=3)).profiles[1].high == 45


@pytest.mark.parametrize("typed", [None, 90])
def test_a_permit_changes_a_ceiling_and_outdates_advice_only_where_it_is_lower(typed):
    before = case_with(typed=typed)
    above, below = (case_with(ceiling(before) + more, typed=typed) for more in (1, -1))
    assert (ceiling(above), ceiling(below)) == (ceiling(before), ceiling(before) - 1)
    assert above.advice_fingerprint == before.advice_fingerprint != below.advice_fingerprint


def test_a_limit_in_another_unit_is_converted():
    case = case_with(50, typed=90, unit="mg/Nm³")
    assert ceiling(case) == pytest.approx(50 / MG_PER_PPM[Quantity.CO])


def test_a_limit_at_reference_oxygen_is_kept_with_the_most_air_that_the_unit_runs_on():
    case = case_with(50, typed=90, unit="mg/Nm³ @6% O2")
    oxygen = np.quantile(history().truth[O2], 0.95)
    assert ceiling(case) == pytest.approx(50 / MG_PER_PPM[Quantity.CO] * (21 - oxygen) / (21 - 6), rel=0.02)
    assert case.permit_warnings({CO: 20}) == ()


def test_a_limit_on_the_mass_flow_is_said_to_be_unguarded():
    case = case_with(50, typed=90, unit="kg/h")
    assert ceiling(case) == 90
    assert "50 kg/h" in case.permit_warnings({CO: 20})[0]


def test_a_confidence_interval_raises_the_ceiling_and_a_cap_is_said_to_be_unguarded():
    limit = EmissionLimit(CO, 50, confidence_percent=10, share_percent=95)
    case = replace(case_with(typed=90), permit=Permit((limit,), caps=(Cap(CO, 10),)))
    assert ceiling(case) == pytest.approx(55)
    assert "cap on the tonnes" in case.permit_warnings({CO: 40})[0]


def test_an_output_that_stays_above_the_permit_is_named():
    assert case_with(400).permit_warnings({CO: 399}) == ()
    assert "above the permit's limit of 400" in case_with(400).permit_warnings({CO: 410})[0]
