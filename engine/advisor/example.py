"""The advisor's part of the example project: three more simulated days, with something to find in them,
and a tuning test.
"""

from dataclasses import replace
from datetime import datetime

import numpy as np

from engine.advisor.monitoring.monitor import monitor
from engine.advisor.optimisation.advice import advise
from engine.advisor.proof import prove
from engine.advisor.savings import estimate_savings
from engine.advisor.settings import AdvisorSettings, Limit, Period
from engine.advisor.state import AdvisorState, log_entry
from engine.advisor.tuning.curves import work_out_curves
from engine.advisor.tuning.evaluation import evaluate_test
from engine.advisor.tuning.plan import plan_test
from engine.advisor.tuning.settings import TuningSettings
from engine.core.constants import DAY_S
from engine.core.progress import Progress, portion
from engine.data.plant import PlantData, with_later
from engine.importing.log import Import, ImportSummary
from engine.plant.timeline import positions_of
from engine.simulator.boiler import simulate
from engine.simulator.settings import (
    BoilerSettings,
    ControlChange,
    FrozenSensor,
    HeldRun,
    NoxShift,
    StarvedDuct,
)
from engine.simulator.tags import CO, CONTROLS, O2, OVERFIRE, STEAM, TILT, WINDBOX
from engine.study.study import Study

STARVED = StarvedDuct(46, 3, side="B")
_FAULTS = (
    ControlChange(0, 24, tag=O2, by=-0.4),
    NoxShift(36, 7, share=0.12),
    STARVED,
    FrozenSensor(54, 2, tag=O2),
    ControlChange(66, tag=O2, by=0.5),
)
_LIMITS = {
    O2: Limit(2.6, 4.5, step=0.6),
    OVERFIRE: Limit(25, 75, step=20),
    TILT: Limit(-12, 15),
    WINDBOX: Limit(0.5, 1.1),
    STEAM: Limit(533, 546),
    CO: Limit(high=150),
}


_TEST = TuningSettings(CONTROLS, loads=(450,))
_TEST_FROM_H, _SKIPPED_RUN = 1.0, 3


def with_later_days(
    plant: PlantData, study: Study, boiler: BoilerSettings, progress: Progress
) -> tuple[PlantData, AdvisorState]:
    """`boiler` made the plant's data.

    The three days after it hold a trial of less O2, three faults, and a last shift that runs too much air.
    """
    history = positions_of(plant.dataset)
    start = history[-1] + boiler.step_s
    first = str(np.datetime64(round(start), "s"))
    later = replace(
        boiler, seed=boiler.seed + 1, days=3, start=first, catalyst_days=boiler.days, faults=_FAULTS
    )
    plant = with_later(plant, Import(simulate(later).dataset, plant.options, ImportSummary()))
    confirmed = {model.data_fingerprint: plant.fingerprint(model.target) for model in study.models}
    plant = replace(plant, confirmed=confirmed)
    before, after = Period(start - 3 * DAY_S, history[-1]), Period(start, start + DAY_S)
    replay = Period(start, np.inf)
    state = AdvisorState(
        AdvisorSettings(replay=replay, limits=_LIMITS, before=before, after=after, changed=(O2,))
    )
    state = _with_test(state, plant, study, replace(later, seed=boiler.seed + 2), start + 3.25 * DAY_S)
    case = state.case(plant, study)
    earlier = advise(replace(case, settings=replace(case.settings, replay=Period(start, start + 2 * DAY_S))))
    at = datetime.fromisoformat(str(np.datetime64(round(earlier.position), "s")))
    return plant, replace(
        state,
        monitoring=monitor(case, portion(progress, 0.1, 0.2)),
        advice=advise(case, portion(progress, 0.2, 0.3)),
        curves=work_out_curves(case, state.tuning, portion(progress, 0.3, 0.45)),
        savings=estimate_savings(case, portion(progress, 0.45, 0.95)),
        proof=prove(case, portion(progress, 0.95, 1)),
        log=(log_entry(earlier, False, "Simulated entry: a mill change was due.", at),)
        if earlier.tasks
        else (),
    )


def _with_test(
    state: AdvisorState, plant: PlantData, study: Study, boiler: BoilerSettings, start: float
) -> AdvisorState:
    """A test that is planned, run from `start` on but for one run, and evaluated."""
    case = state.case(plant, study)
    plan, runs, hours = plan_test(case, _TEST), [], _TEST_FROM_H
    for number, run in enumerate(plan.runs, 1):
        if number != _SKIPPED_RUN:
            settings = tuple(zip((tag.name for tag in plan.controls), run.settings, strict=True))
            runs.append(HeldRun(hours, run.minutes / 60, load=run.load, settings=settings))
            hours += run.minutes / 60
    runs[0] = replace(runs[0], start_h=0, hours=_TEST_FROM_H + runs[0].hours)
    day = replace(boiler, days=hours / 24, start=str(np.datetime64(round(start), "s")), faults=tuple(runs))
    return replace(state, tuning=_TEST, plan=plan, tests=evaluate_test(case, (), plan, simulate(day).dataset))
