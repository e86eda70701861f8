"""Curves on the simulated boilers and the simulated station, judged by their equations at every load.

The curves are entered as the commands give them. On the station they are judged at the steady moments of a
later week, and so with every pattern of mills and every coal.
"""

import argparse
import time
import warnings

import numpy as np

from engine import api
from tests.benchmarks import station_advice
from tests.engine.advisor import operated, station

BOILER_TESTS = ((380,), (500,), (380, 560), (380, 470, 560))


def turns(values):
    """How often a curve changes its direction."""
    signs = np.sign(np.diff(values).round(9))
    return int(np.count_nonzero(np.diff(signs[signs != 0])))


def entered(found, loads, part, named=str):
    return {named(tag): np.interp(loads, *np.transpose(pairs)) for tag, pairs in found[part].items()}


def summary(found, loads, before, after):
    """`before` and `after` are NOx and CO."""
    cut, promised = before[0] - after[0], np.interp(loads, *np.transpose(found["cut"]))
    added = [
        turns(np.transpose(pairs)[1]) - turns(np.transpose(found["today"][tag])[1])
        for tag, pairs in found["curves"].items()
    ]
    co = after[1][after[1] > before[1]]
    return (
        f"cuts {cut.mean():.1f} for {promised.mean():.1f} promised, at least {cut.min():.1f}; "
        f"raises CO to {co.max(initial=0):.0f} at most; adds {max(added, default=0)} turns to a curve"
    )


def tested_boiler(boiler, loads, kind):
    project = api.fit(boiler.history("load_curves"), "NOx", kind=kind)
    for day, load in enumerate(loads):
        planned = api.plan(project, load=load, limits=operated.LIMITS)
        table = boiler.test(planned["runs"], load, seed=day + 1, start=f"2025-06-1{day}")
        project = api.evaluate(planned.project, table).project
    return project


def boilers(seed, kind):
    boiler = operated.Boiler(seed)
    for tests in BOILER_TESTS:
        found = api.curves(tested_boiler(boiler, tests, kind), limits=operated.LIMITS)
        loads = np.linspace(found["cut"][0][0], found["cut"][-1][0], 100)
        before, after = (
            [law(loads, *entered(found, loads, part).values()) for law in (boiler.nox, boiler.co)]
            for part in ("today", "curves")
        )
        print(f"  boiler {seed}, tests at {tests}: {summary(found, loads, before, after)}", flush=True)


def tested_station(seed, loads, kind, biased):
    project = station_advice.trained(seed, kind, station_advice.INLET, biased)
    for day, load in enumerate(loads):
        project, table, *_ = station_advice.tested(seed, project, load, biased)
        project = api.evaluate(project, table.shift(day, freq="D")).project
    return project


def on_station(found, state):
    """The advised set-points against the station's own curves."""
    state = state[(state["purge"].abs() < 0.005) & (state["load"].diff(10).abs() < 5)][::10]
    loads = state["load"].to_numpy()
    own = {
        knob: np.interp(loads, station._AT, at)
        for knob, at in zip(station.KNOBS, station._CURVES, strict=True)
    }
    rows = {name: state[name].to_numpy() for name in state}
    before, after = (
        station.furnace(rows | own | entered(found, loads, part, station_advice.knob))[:2]
        for part in ("today", "curves")
    )
    over = (np.mean(each[1] > station_advice.MOST_CO) for each in (before, after))
    return summary(found, loads, before, after) + "; CO over 200 for {:.0%}, then {:.0%} of the time".format(
        *over
    )


def stations(seed, kind):
    for biased, tests in ((True, ()), (True, (300, 540)), (False, (300, 540))):
        project, began = tested_station(seed, tests, kind, biased), time.process_time()
        found, seconds = api.curves(project), time.process_time() - began
        state = station_advice.recording(seed, biased)[1][station_advice.TRAINED_DAYS * station_advice.DAY :]
        run = "biased" if biased else "on its curves"
        print(
            f"  station {seed}, {run}, tests at {tests}: {on_station(found, state)}; {seconds:.0f} s",
            flush=True,
        )


def main(arguments=()):
    parser = argparse.ArgumentParser()
    parser.add_argument("seeds", type=int, nargs="*", default=range(1, 4))
    warnings.simplefilter("ignore", api.InputWarning)
    for seed in parser.parse_args(arguments).seeds:
        boilers(seed, "linear")
        stations(seed, "linear")


if __name__ == "__main__":
    main(None)
