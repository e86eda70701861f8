"""The grey box on data made from a known equation: what it finds, and how it extrapolates beside networks."""

from dataclasses import replace

import numpy as np

from engine.core.progress import silent
from engine.data.plant import new_plant_data
from engine.greybox import train as greybox
from engine.greybox.settings import Element, GreyboxSettings
from engine.importing.dataset import Dataset
from engine.importing.log import Import, ImportSummary
from engine.importing.options import ImportOptions
from engine.models.model import Kind
from engine.models.simulation import free_run
from engine.networks import train as networks
from engine.networks.settings import NetworkSettings
from engine.simulator.boiler import TIME_CONSTANTS_S, simulate
from engine.simulator.settings import BoilerSettings
from engine.simulator.tags import INPUTS, NOX, O2, OVERFIRE, TILT
from tests.engine.greybox.planted import TRUE_READS, planted, reads


def delivered(training, signals, settings):
    """The model that `fit` delivers with the default split."""
    seen = signals.between(0, len(signals) * 4 // 5)
    return training.refit(training.search(seen, len(signals) * 3 // 5, settings, silent), signals, silent)


def recovery(seeds=10):
    exact = physical = 0
    for seed in range(seeds):
        (equation,) = delivered(greybox, planted(seed), GreyboxSettings(seed=seed)).members
        found = reads(equation) == TRUE_READS
        exact += found
        physical += any(f.element is Element.ARRHENIUS for term in equation.terms for f in term.factors)
        print(
            f"  seed {seed}: {equation.size} terms, lags {equation.time_constants}, {sorted(reads(equation))}"
        )
    print(
        f"Exactly the planted tags and delays: {exact} of {seeds} seeds; with an Arrhenius factor: {physical}"
    )


def extrapolation(seeds=3):
    print("RMSE on the top 30% of the load range, trained on the lower 70% (the noise is 5.0):")
    kinds = [Kind.FEEDFORWARD, Kind.NARX, Kind.RECURRENT]
    for training, settings in [
        (greybox, GreyboxSettings()),
        *((networks, NetworkSettings(k)) for k in kinds),
    ]:
        errors = []
        for seed in range(seeds):
            model = delivered(training, planted(seed, load_range=(0, 0.7)), replace(settings, seed=seed))
            top = planted(100 + seed, rows=2000, load_range=(0.7, 1))
            errors.append(np.sqrt(np.mean((free_run(model, top) - top.target) ** 2)))
        print(f"  {model.kind:12} {np.mean(errors):6.2f}   by seed {np.round(errors, 2)}", flush=True)


def boiler_week(**settings):
    simulation = simulate(BoilerSettings(days=7, step_s=60, **settings))
    recorded = Dataset(tuple(map(simulation.dataset.find, (*INPUTS, NOX))), simulation.dataset.time)
    plant = new_plant_data(Import(recorded, ImportOptions(), ImportSummary()))
    return plant.prepared.signals(NOX, INPUTS), simulation.delays


def boiler(seeds=10):
    """Every tag is late here and the coal drifts, so a long lag can pass for the delays."""
    timed = only = lagged = 0
    sizes, errors = [], []
    for seed in range(seeds):
        signals, delays = boiler_week(seed=200 + seed)
        model = delivered(greybox, signals, GreyboxSettings(seed=seed))
        (equation,) = model.members
        controls = {(name, delay) for name, delay in reads(equation) if name in (O2, OVERFIRE, TILT)}
        right = {(name, delay) for name, delay in controls if abs(delay - delays[name]) <= 1}
        timed += len(dict(right)) == 3
        only += len(dict(right)) == 3 and right == controls
        lagged += abs(sum(equation.time_constants) * 60 / TIME_CONSTANTS_S[NOX] - 1) <= 0.25
        other, _ = boiler_week(seed=300 + seed, coal_drift=0)
        sizes.append(equation.size)
        errors.append(np.nanstd(free_run(model, other) - other.target))
    print(
        f"Simulated boiler, of {seeds} seeds: O2, overfire air and tilt read within a row of their delays "
        f"{timed}, and at no other delay {only}; the lag within 25% {lagged}; {np.mean(sizes):.1f} terms.\n"
        f"Errors about their mean on another week: {np.mean(errors):.2f}, by seed {np.round(errors, 1)}"
    )


def main():
    recovery()
    boiler()
    extrapolation()


if __name__ == "__main__":
    main()
