"""Advice, test plans and doses on the simulated station, through the commands and judged by its equations.

Models are trained on three weeks, and advise at moments of steady load in the fourth. `--kind` trains one
kind, and `--seeds` picks other recordings.
"""

import argparse
import time
import warnings
from functools import cache

import numpy as np
import pandas as pd

from engine import api
from tests.engine.advisor import station

DAY, TRAINED_DAYS, MOMENTS = 1440, 21, 12
INLET, STACK, CO = "SCR A INLET NOX", "STACK NOX", "ECON OUT CO"
MOST_CO, SET_POINT = 200, 45


@cache
def recording(seed, biased=True):
    return station.simulate(seed, TRAINED_DAYS + 7, biased=biased)


@cache
def trained(seed, kind, target, biased=True):
    return api.fit(recording(seed, biased)[0][: TRAINED_DAYS * DAY], target=target, kind=kind)


def moments(seed, biased=True):
    """The last day of the historian and the true state, where load and mills have rested for 30 minutes."""
    historian, state = recording(seed, biased)
    span = state[["load", "purge"]].rolling(30)
    steady = np.flatnonzero(((span.max() - span.min()) < [12, 0.005]).all(axis=1))
    steady = steady[steady > (TRAINED_DAYS + 1) * DAY]
    for row in steady[np.linspace(0, len(steady) - 1, MOMENTS).astype(int)]:
        yield historian[row - DAY : row + 1], state.iloc[row].to_dict()


def knob(tag):
    return next(name for name in station.KNOBS if tag.startswith(name) or f" {name} " in f" {tag} ")


def followed(project, moments, **options):
    rows = []
    for table, state in moments:
        began = time.perf_counter()
        advice = api.advise(project, table, **options)
        seconds = time.perf_counter() - began
        moved = {knob(tag): state[knob(tag)] + m["to"] - m["from"] for tag, m in advice["moves"].items()}
        (nox, co, _), (then, co_then, _) = station.furnace(state), station.furnace(state | moved)
        scale = state["inlet A"] / np.mean([state["inlet A"], state["inlet B"]])
        promised = (advice["nox_now"] - advice["nox_expected"]) / scale if moved else 0.0
        rows.append(
            {
                "moves": len(moved),
                "cut": nox - then,
                "possible": station.possible_cut(state, MOST_CO),
                "held": abs(nox - then - promised) <= advice["margin"] / scale if moved else np.nan,
                "promised": promised,
                "co": co_then if co_then > co else 0.0,
                "seconds": seconds,
            }
        )
    return pd.DataFrame(rows).astype(float)


def summary(judged):
    return (
        f"advice at {(judged.moves > 0).sum()} of {len(judged)} moments; "
        f"raises NOx at {(judged.cut < 0).sum()}; "
        f"gains {judged.cut.sum() / judged.possible.sum():.0%}; "
        f"promises {judged.promised.sum() / (judged.cut.sum() or 1):.2f} of that; "
        f"within the margin {judged.held.mean():.0%}; raises CO to {judged.co.max():.0f} at most; "
        f"median {judged.seconds.median():.1f} s"
    )


def advice(seeds, kind):
    judged = []
    for seed in seeds:
        judged.append(followed(trained(seed, kind, INLET), moments(seed), limits={CO: (None, MOST_CO)}))
        print(f"  seed {seed}: {summary(judged[-1])}", flush=True)
    print(f"advice: {summary(pd.concat(judged))}")


def runs_of(planned, first):
    """A plan at one load as the simulator takes it, from the row `first`."""
    load, runs = planned["runs"][0]["load"], []
    curves = {k: np.interp(load, station._AT, c) for k, c in zip(station.KNOBS, station._CURVES, strict=True)}
    for run in planned["runs"]:
        start = runs[-1][1] if runs else first
        settings = {knob(t): v + ("BIAS" in t) * curves[knob(t)] for t, v in run["settings"].items()}
        runs.append((start, start + round(run["minutes"]), load, settings))
    return runs


def tested(seed, project, load, biased):
    """The default plan, followed to its end whatever the readings: its day, and the highest steady CO."""
    planned, first = api.plan(project, load=load), (TRAINED_DAYS + 1) * DAY + 480
    runs = runs_of(planned, first)
    historian, state = station.simulate(seed, TRAINED_DAYS + 3, runs=runs, biased=biased)
    co = max(station.furnace(state[start + 10 : stop].mean().to_dict())[1] for start, stop, *_ in runs)
    last = runs[-1][1] - 1
    return planned.project, historian[first - 60 : last + 1], state.iloc[last].to_dict(), co


def plans(seeds, kind):
    for biased in (True, False):
        for seed in seeds:
            for load in (300, 540):
                project, day, state, co = tested(seed, trained(seed, kind, INLET, biased), load, biased)
                found = api.evaluate(project, day)
                settled = [
                    knob(tag) for tag, e in found["effects"].items() if (e["low"] or 0) * (e["high"] or 0) > 0
                ]
                then = followed(found.project, [(day, state)]).iloc[0]
                print(
                    f"  {'biased' if biased else 'on its curves'}, seed {seed}, {load} MW: "
                    f"CO {co:.0f} at most; "
                    f"settles {[k for k in settled if k == 'O2' or 'OFA' in k]}; "
                    f"advice cuts {then.cut:.0f} of {then.possible:.0f}, and raises CO to {then.co:.0f}",
                    flush=True,
                )


def doses(seeds, kind):
    for name, options in (
        ("default", {}),
        ("limit 50", {"limits": {STACK: (None, 50)}}),
        (f"hold {SET_POINT}", {"hold": SET_POINT}),
    ):
        rows = []
        for seed in seeds:
            for table, state in moments(seed):
                moves = api.advise(trained(seed, kind, STACK), table, **options)["moves"]
                flows = {f"NH3 {tag.split()[1]}": m["to"] for tag, m in moves.items() if "NH3" in tag}
                rows.append((len(flows), *station.scr(state | flows), station.scr(state)[1]))
        judged = pd.DataFrame(rows, columns=["moves", "stack", "slip", "before"]).astype(float)
        dosed = judged[judged.moves > 0]
        print(
            f"{name}: advice at {len(dosed)} of {len(judged)} moments; stack {dosed['stack'].mean():.1f} "
            f"± {dosed['stack'].std():.1f}, over 52 at {(dosed['stack'] > 52).sum()}; "
            f"slip taken past 3 at {((dosed.slip > 3) & (dosed.slip > dosed.before)).sum()}"
        )


def main(arguments=()):
    parts = {part.__name__: part for part in (advice, plans, doses)}
    parser = argparse.ArgumentParser()
    parser.add_argument("--kind", default="best")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(1, 6))
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = parser.parse_args(arguments)
    warnings.simplefilter("ignore", api.InputWarning)
    for name in args.parts:
        parts[name](args.seeds, args.kind)


if __name__ == "__main__":
    main(None)
