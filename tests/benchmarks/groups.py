"""Groups compared on the simulated station, with its labels and a starved duct, and judged by its equations.

`--seeds` picks other recordings.
"""

import argparse
import time
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from engine.api.inputs import open_unit
from engine.data.log import Log
from engine.emissions.account import account_of
from engine.explain.groups.comparison import compare_groups
from engine.explain.groups.grouping import groupings
from engine.importing.dataset import Column
from tests.engine.advisor import station

DAY, DAYS = 1440, (14, 21, 28, 35)
STACK = "STACK NOX"


def recording(seed):
    historian, state = station.simulate(seed, max(DAYS), labels=True, starved=(10_000, 10_240, "B"))
    return open_unit(historian.reset_index(), for_models=False).project.plant, historian, state


def crews(log, historian, state, side):
    """Crew C's true effect is that of its 0.4% of O2, on its own rows."""
    found = compare_groups(log, f"SCR {side} INLET NOX", "CREW", {})
    rise = state[f"inlet {side}"] * (
        1 - station.furnace(state.assign(O2=state["O2"] - 0.4))[0] / station.furnace(state)[0]
    )
    is_c = historian["CREW"] == "C"
    truths = {each.name: rise[is_c].mean() * ((each.name == "C") - is_c.mean()) for each in found.groups}
    alike = list(combinations([each for each in found.groups if each.name != "C"], 2))
    own = next(each for each in found.groups if each.name == "C")
    return {
        "C is the worst": bool(found.worst and found.worst.name == "C"),
        "O2 is named": bool(found.worst and found.worst.sentence.startswith("Its O2")),
        "others overlap": all(a.low <= b.high and b.low <= a.high for a, b in alike),
        "others called alike": not any(a.name in b.differs_from for a, b in alike),
        "crews' intervals hold": np.mean([g.low <= truths[g.name] <= g.high for g in found.groups]),
        "C's effect over the truth": own.effect / truths["C"],
    }


def mills(log, state, side):
    """A pattern's true NOx against the best's follows from the height of its fire."""

    def nox(name):
        shares = {mill: (mill[-1] in name) / len(name.split("+")) for mill in station.MILLS}
        return station.furnace(state.iloc[0].to_dict() | shares)[0]

    patterns = compare_groups(log, f"SCR {side} INLET NOX", "mills", {}).mills.patterns
    best = {each.band: each for each in patterns if each.is_best}
    pairs = [(a, b) for a, b in combinations(patterns, 2) if a.band == b.band and min(a.hours, b.hours) >= 2]
    others = [(each, best[each.band]) for each in patterns if each.band in best and not each.is_best]
    return {
        "mill pairs in order": np.mean([nox(a.name) <= nox(b.name) * (1 + 1e-9) for a, b in pairs]),
        "mills' intervals hold": np.mean(
            [abs(a.excess - b.nox * (nox(a.name) / nox(b.name) - 1)) <= a.margin for a, b in others]
        ),
    }


def chance(log, seed, side):
    """Labels that do nothing: crews in other rotas, many small groups, and a few long stretches."""
    plant, random, found = log.plant, np.random.default_rng(seed), []
    for count, minutes in (5, 420), (24, 100), (3, 2 * DAY), (7, DAY):
        turns = (np.arange(len(plant.dataset)) + random.integers(minutes)) // minutes
        words = tuple(map(str, range(count)))
        label = Column("idle", random.integers(count, size=turns[-1] + 1)[turns].astype(float), words=words)
        labelled = replace(plant, dataset=replace(plant.dataset, labels=(label,)))
        found.append(compare_groups(Log(labelled), f"SCR {side} INLET NOX", "idle", {}))
    return {
        "idle labels with a worst": np.mean([each.worst is not None for each in found]),
        "idle labels' intervals hold": np.mean([g.low <= 0 <= g.high for each in found for g in each.groups]),
    }


def at_stack(log):
    worst = compare_groups(log, STACK, "CREW", {}).worst
    return {"stack: C is the worst": bool(worst and worst.name == "C")}


def speed(plant):
    """Five weeks are repeated to make a year. The permit is checked first, as in the window."""
    dataset, rows = plant.dataset, np.arange(365 * DAY)
    columns, labels = (
        tuple(c.take(rows % len(dataset)) for c in each) for each in (dataset.columns, dataset.labels)
    )
    year = replace(
        dataset, columns=columns, labels=labels, time=dataset.time[0] + rows * np.timedelta64(1, "m")
    )
    log = Log(replace(plant, dataset=year))
    account_of(log.plant)
    for by in ["CREW", *groupings(Log(plant)), "mills"]:
        began = time.process_time()
        compare_groups(log, "SCR A INLET NOX", by, {})
        print(f"A year by {by}: {time.process_time() - began:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(1, 6))
    rows = []
    for seed in parser.parse_args().seeds:
        plant, historian, state = recording(seed)
        for days in DAYS:
            log = Log(replace(plant, dataset=plant.dataset.between(0, days * DAY)))
            known = historian[: days * DAY], state[: days * DAY]
            for side in "AB":
                figures = crews(log, *known, side) | mills(log, state, side) | at_stack(log)
                rows.append({"days": days} | figures | chance(log, [seed, days, ord(side)], side))
    print(pd.DataFrame(rows).groupby("days").mean().T.round(2).to_string())
    speed(plant)


if __name__ == "__main__":
    main()
