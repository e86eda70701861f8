"""Advice and monitoring on the simulated boiler, judged by its true equations over ten seeds.

Each seed finds the best models of NOx and CO on one week, and is judged on another.
`--kind` trains one kind, and `--seeds` picks other seeds.
"""

import argparse
import itertools
import time
import timeit
from dataclasses import replace

import numpy as np

from engine.advisor.monitoring.events import EventKind
from engine.advisor.monitoring.monitor import monitor
from engine.advisor.optimisation.advice import advise, advise_from
from engine.advisor.optimisation.present import present_of
from engine.advisor.proof import prove
from engine.advisor.settings import AdvisorSettings, Limit, Period
from engine.advisor.state import AdvisorState
from engine.core.progress import silent
from engine.data.plant import new_plant_data, with_choices
from engine.effects.judge import gather_evidence
from engine.greybox.settings import GreyboxSettings
from engine.importing.log import Import, ImportSummary
from engine.importing.options import ImportOptions
from engine.models.model import Kind
from engine.networks.settings import NetworkSettings
from engine.plant.timeline import positions_of
from engine.simulator.boiler import simulate
from engine.simulator.equations import steady_co, steady_nox
from engine.simulator.settings import BoilerSettings, ControlChange, FrozenSensor, NoxShift
from engine.simulator.tags import CO, CONTROLS, INPUTS, NOX, O2, OVERFIRE, TILT, WINDBOX
from engine.study.selection import select_models
from engine.study.study import Study

# Operators have run each of these ranges at every load.
RANGES = {O2: (2.9, 3.7), OVERFIRE: (36.0, 64.0), TILT: (-12.0, 14.0)}
CO_LIMIT = 90.0
LIMITS = {name: Limit(*ends) for name, ends in RANGES.items()} | {CO: Limit(high=CO_LIMIT)}
MOMENTS = 20
FAULT_HOURS = (31.3, 70.6, 109.9, 149.2)


def trained(seed, kind):
    """As `fluewise fit --controls ... --outputs CO` does it: every other tag is an input."""
    dataset = simulate(BoilerSettings(seed=seed, days=7)).dataset
    plant = new_plant_data(Import(dataset, ImportOptions(), ImportSummary()))
    plant, study = with_choices(plant, NOX, None, CONTROLS, [CO]), Study()
    settings = NetworkSettings(seed=seed), GreyboxSettings(seed=seed)
    for selection in select_models(plant, None if kind == "best" else Kind(kind), settings, silent):
        study = study.with_selection(selection)
    return AdvisorState(AdvisorSettings(limits=LIMITS)).case(plant, study)


def week(seed, *faults):
    return simulate(BoilerSettings(seed=1000 + seed, days=7, start="2025-03-10T00:00", faults=faults))


def watching(case, simulation, **settings):
    return replace(case, dataset=simulation.dataset, settings=replace(case.settings, **settings))


def best_cut(now):
    """By brute force on the true equations. Nothing, where keeping the limits costs NOx."""
    grid = np.array(list(itertools.product(*(np.linspace(*ends, 33) for ends in RANGES.values()))))
    tried = now | dict(zip(RANGES, grid.T, strict=True))
    allowed = steady_nox(tried)[steady_co(tried) <= CO_LIMIT]
    return max(float(steady_nox(now) - allowed.min(initial=np.inf)), 0.0)


def judge_advice(case, seed):
    """By moment: the best, true and promised cut, the margin, a limit broken, the tied control moved."""
    simulation, evidence = week(seed), gather_evidence(case.unit, silent)
    positions, results = positions_of(simulation.dataset), []
    for row in np.linspace(300, len(positions) - 1, MOMENTS).astype(int):
        advice = advise_from(evidence, watching(case, simulation, replay=Period(0, positions[row])))
        now = {name: simulation.truth[name][row] for name in INPUTS}
        moves = {move.tag: move.end for move in advice.moves}
        kept = all(low <= moves.get(name, low) <= high for name, (low, high) in RANGES.items())
        broken = bool(moves) and not (kept and steady_co(now | moves) <= CO_LIMIT)
        cut = float(steady_nox(now) - steady_nox(now | moves))
        results.append(
            (best_cut(now), cut, advice.cut if moves else 0.0, advice.margin, broken, WINDBOX in moves)
        )
    return np.array(results)


def minutes_to_report(case, simulation, hour, kind, tag):
    """The recording is cut off ever later until the event is there. Infinite, if not within three hours."""
    positions = positions_of(simulation.dataset)
    begins = positions[0] + 3600 * hour
    for minutes in range(10, 190, 10):
        replay = Period(begins - 86400, begins + 60 * minutes)
        events = monitor(watching(case, simulation, replay=replay)).events
        if any((e.kind, e.tag, e.ongoing) == (kind, tag, True) and e.start > begins - 3600 for e in events):
            return minutes
    return np.inf


def judge_monitoring(case, seed):
    shifts, freezes = [], []
    for hour, share in zip(FAULT_HOURS, itertools.cycle((0.1, -0.1))):
        shifts.append(
            minutes_to_report(case, week(seed, NoxShift(hour, share=share)), hour, EventKind.SHIFT, NOX)
        )
        frozen = week(seed, FrozenSensor(hour, tag=O2))
        freezes.append(minutes_to_report(case, frozen, hour, EventKind.FROZEN, O2))
    events = monitor(watching(case, week(seed))).events
    # The analyser's purges are real, and make one recurring event.
    false = [event for event in events if (event.kind, event.tag) != (EventKind.FROZEN, NOX)]
    return shifts, freezes, len(events), len(false)


def judge_proof(case, seed):
    """O2 is run 0.4 lower for the last three days. Gives the error of the proved change, and its margin."""
    changed, usual = week(seed, ControlChange(96, tag=O2, by=-0.4)), week(seed)
    positions = positions_of(changed.dataset)
    before, after = Period(positions[1440], positions[5759]), Period(positions[5760], positions[-1])
    proof = prove(watching(case, changed, before=before, after=after, changed=(O2,)))
    # Operators' own biases differ between any two periods, and add to the planted step.
    steps = (proof.controls[0].after - proof.controls[0].before) / -0.4
    return proof.change - steps * np.mean((changed.truth[NOX] - usual.truth[NOX])[5760:]), proof.margin


def cpu_seconds(work):
    """The median of five runs: a single one of a millisecond varies severalfold."""
    return np.median(timeit.repeat(work, timer=time.process_time, repeat=5, number=1))


def report(cases):
    advice = {seed: judge_advice(case, seed) for seed, case in cases.items()}
    best, cut, promised, margin, broken, tied = np.vstack(list(advice.values())).T
    advised = promised > 0
    gains = [rows[:, 1].sum() / rows[:, 0].sum() for rows in advice.values()]
    print(f"advice at {advised.sum()} of {len(cut)} moments; the best cut averages {best.mean():.1f} mg/Nm³")
    print(f"best cut gained: {cut.sum() / best.sum():.0%} (seeds {min(gains):.0%} to {max(gains):.0%})")
    print(f"NOx raised: {np.sum(cut < 0)}; limits broken: {broken.sum():.0f}; tied moved: {tied.sum():.0f}")
    miss = np.abs(promised - cut)[advised]
    print(f"promised cut off the true one by {np.mean(miss / np.abs(cut[advised])):.0%} on average", end="; ")
    print(f"within its 90% margin at {np.mean(miss <= margin[advised]):.0%} of the moments")
    shifts, freezes, events, false = zip(
        *(judge_monitoring(c, seed) for seed, c in cases.items()), strict=True
    )
    for name, minutes in (("10% shift", shifts), ("frozen O2", freezes)):
        print(f"{name} reported after {np.median(minutes):.0f} min, at worst {np.max(minutes):.0f}")
    print(f"healthy week: false events {false}; with the recurring purge {events}")
    errors, margins = np.array([judge_proof(case, seed) for seed, case in cases.items()]).T
    print(f"proof within its margin (mean {margins.mean():.1f}) in {np.sum(np.abs(errors) <= margins)} seeds")
    seed, case = next(iter(cases.items()))
    case = watching(case, week(seed))
    surface = present_of(case, gather_evidence(case.unit, silent)).surface
    print(f"advice takes {cpu_seconds(lambda: advise(case)):.2f} s of CPU", end=", ")
    print(f"one slider position {1000 * cpu_seconds(lambda: surface.outputs(surface.present[None])):.1f} ms")


def main(arguments=()):
    parser = argparse.ArgumentParser()
    parser.add_argument("--kind", default="best")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    args = parser.parse_args(arguments)
    report({seed: trained(seed, args.kind) for seed in args.seeds})


if __name__ == "__main__":
    main(None)
