"""Planned tests on the simulated boilers of `operated`, or of a module like it, judged by their truth."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from engine.advisor.tuning.evaluation import evaluate_test, with_tests
from engine.advisor.tuning.plan import plan_test
from engine.advisor.tuning.settings import TuningSettings
from engine.core.progress import silent
from engine.effects.judge import gather_evidence
from tests.engine.advisor import operated
from tests.engine.advisor.habits import advice_on, dataset_of, typed_limits
from tests.engine.advisor.operated import CONTROLS

LOAD = 500


def limited(case, plant=operated, **more):
    return replace(case, settings=replace(case.settings, limits=typed_limits(plant) | more))


def planned(case, **asked):
    return plan_test(case, TuningSettings(**{"loads": (LOAD,), **asked}))


def runs_of(plan):
    names = [tag.name for tag in plan.controls]
    return [{"minutes": r.minutes, "settings": dict(zip(names, r.settings, strict=True))} for r in plan.runs]


def disturbed(runs, seed):
    """With two runs skipped, and one cut short."""
    first, second, short = np.random.default_rng(seed).choice(len(runs), 3, replace=False)
    kept = [run | {"minutes": 10} if number == short else run for number, run in enumerate(runs)]
    return [run for number, run in enumerate(kept) if number not in (first, second)]


def evaluated(case, *tables, plan=None):
    """The case with these test days as evidence, and the last of them."""
    days = ()
    for table in tables:
        days = evaluate_test(case, days, plan, dataset_of(table))
    return replace(case, unit=with_tests(case.unit, days)), days[-1]


def true_slopes(boiler, point):
    """`point` has the load and the controls."""
    steps = 1e-4 * np.eye(4)[1:]
    return [(boiler.nox(*(point + step)) - boiler.nox(*(point - step))) / 2e-4 for step in steps]


@dataclass
class Verdict:
    cut: float = 0.0
    possible: float = 0.0
    raising: int = 0
    moments: int = 0
    within_margin: int = 0
    co: float = 0.0


def judge_tuned(case, boiler, plant=operated, moments=6):
    """Advice at moments of three other days at which the load is within 40 MW of the tested one."""
    table, verdict = boiler.history("load_curves", days=3, seed=1), Verdict()
    evidence = gather_evidence(case.unit, silent)
    near = np.flatnonzero((abs(table["Load"] - LOAD) < 40) & (table.index > 300))
    grid = np.array(list(itertools.product(*(np.linspace(*plant.LIMITS[name], 9) for name in CONTROLS))))
    for row in near[np.linspace(0, len(near) - 1, moments).astype(int)]:
        advice, now = advice_on(case, evidence, table, row), table.iloc[row]

        def truth(moves, equation=boiler.nox, now=now):
            return equation(now["Load"], *(moves.get(name, now[name]) for name in CONTROLS))

        moves = {move.tag: move.end for move in advice.moves}
        cut = truth({}) - truth(moves)
        verdict.cut += cut
        verdict.possible += truth({}) - boiler.nox(now["Load"], *grid.T).min()
        verdict.raising += sum(truth({name: value}) > truth({}) for name, value in moves.items())
        verdict.moments += bool(moves)
        verdict.within_margin += bool(moves) and abs(cut - advice.cut) <= advice.margin
        verdict.co = max(verdict.co, truth(moves, boiler.co))
    return verdict
