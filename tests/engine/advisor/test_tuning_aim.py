"""The confirmation run and the curves follow the aim of the advice."""

from dataclasses import replace

import numpy as np
import pytest

from engine import api
from engine.advisor.state import out_of_date
from engine.advisor.tuning.curves import work_out_curves
from engine.advisor.tuning.settings import TuningSettings
from engine.data.permit import Reporting
from tests.engine.advisor.boilers import case_of
from tests.engine.advisor.test_steps import BOILER, FUEL, GAS_PER_MW, heat_rate, project
from tests.engine.advisor.tuned import planned

pytestmark = pytest.mark.filterwarnings("ignore::engine.core.errors.InputWarning")


def gained(before, after):
    """Truly, in an hour at 500 MW."""
    tonnes = (BOILER.nox(500, *before) - BOILER.nox(500, *after)) * GAS_PER_MW * 500 / 1e6
    return 300 * tonnes + FUEL * 500 * (1 - heat_rate(500, *after) / heat_rate(500, *before))


def test_with_prices_the_confirmation_and_the_curves_save_money():
    case = replace(case_of(project()), prices=Reporting(None, "EUR", 300, FUEL))
    plan, found = planned(case, confirm=True), work_out_curves(case, TuningSettings())
    today, advised = (
        [np.interp(500, found.breakpoints, getattr(curve, part)) for curve in found.curves]
        for part in ("today", "advised")
    )
    promised = np.interp(500, found.loads, [each.total for each in found.worths])
    assert gained(plan.runs[0].settings, plan.runs[1].settings) > 20
    assert gained(today, advised) == pytest.approx(promised, rel=0.25)
    assert "should save" in found.sentence
    assert out_of_date(found, case_of(project()))
    assert not any("Heat rate" in reason for reason in plan.aborts)


def test_the_aim_may_be_given_for_one_command():
    cheapest, cleanest = (api.curves(project(), aim=aim)["cut"] for aim in ("cost", "nox"))
    assert np.mean(cheapest, axis=0)[1] < np.mean(cleanest, axis=0)[1]
