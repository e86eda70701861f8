"""Training a network kind: the search on training and validation rows, and the refit on all rows."""

from collections.abc import Sequence

import numpy as np

from engine.core.progress import Progress, portion
from engine.data.signals import Signals
from engine.models.model import Kind, Model, Search
from engine.models.stability import instability
from engine.networks.committee import (
    alone,
    as_network,
    held_out_run,
    linear_candidates,
    resampled,
    retrained,
    train_candidates,
)
from engine.networks.decay import choose_decay
from engine.networks.fit import NetworkFit, Trace
from engine.networks.linear import LinearFit, Structure
from engine.networks.network import Network
from engine.networks.pruning import prune
from engine.networks.record import Record, varying_inputs
from engine.networks.settings import NetworkSettings
from engine.networks.structure import choose_structure
from engine.networks.trainer import Trainer


def search(
    signals: Signals, validation_start: int, settings: NetworkSettings, progress: Progress
) -> NetworkFit:
    settings.check()
    record = Record.of(signals, varying_inputs(signals), validation_start)
    structure = choose_structure(record, settings, portion(progress, 0.0, 0.1))
    linear = LinearFit.of(record, structure)
    plain = linear_candidates(linear)
    model = _committee(Kind.LINEAR, [candidate.network for candidate in plain])
    run = held_out_run(plain, record)
    trace, decay = Trace(np.empty(0), np.empty(0), ()), 0.0
    if settings.kind != Kind.LINEAR:
        trainer = Trainer(linear, settings)
        decay = settings.weight_decay or choose_decay(trainer, portion(progress, 0.1, 0.35))
        pruning = prune(trainer, decay, portion(progress, 0.35, 0.65))
        trace = pruning.trace
        candidates = train_candidates(trainer, pruning.nodes, decay, portion(progress, 0.65, 1.0))
        if stable := [c for c in candidates if not instability(alone(c.network), record.signals)]:
            model, run = _committee(settings.kind, [c.network for c in stable]), held_out_run(stable, record)
    held_out = np.full(len(signals), np.nan)
    held_out[record.rows] = run
    return NetworkFit(
        Search(model, held_out, ()),
        settings,
        trace,
        structure.time_constants,
        structure.ridge_penalty,
        structure.level_weight,
        decay,
    )


def refit(fit: NetworkFit, signals: Signals, progress: Progress) -> Model[Network]:
    model = fit.search.model
    structure = Structure(model.members[0].lags, fit.time_constants, fit.ridge_penalty, fit.level_weight)
    linear = LinearFit.of(Record.of(signals, tuple(model.inputs)), structure)
    if model.kind == Kind.LINEAR:
        return _committee(
            model.kind, [as_network(linear, linear.layers(resampled(place, 5))) for place in range(5)]
        )
    members = retrained(Trainer(linear, fit.settings), model.members, fit.weight_decay, progress)
    stable = [member for member in members if not instability(alone(member), signals)]
    return _committee(model.kind, stable) if stable else model


def _committee(kind: Kind, networks: Sequence[Network]) -> Model[Network]:
    return Model(kind, tuple(networks), (1 / len(networks),) * len(networks))
