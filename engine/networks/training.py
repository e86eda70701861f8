"""Training a network kind: the search on training and validation rows, and the refit on all rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.blas import on_one_thread
from engine.core.progress import Progress, portion
from engine.data.signals import Signals
from engine.models.model import Kind, Model, Search
from engine.models.ridge import FOLDS
from engine.networks import notes
from engine.networks.blending import linear_share
from engine.networks.committee import (
    committee_of,
    held_out_run,
    instability_of,
    linear_candidates,
    refit_weights,
    retrained,
    train_candidates,
)
from engine.networks.decay import choose_decay
from engine.networks.fit import NetworkFit, Trace
from engine.networks.linear import LinearFit
from engine.networks.network import Network
from engine.networks.pruning import prune
from engine.networks.record import ALL_FOLDS, VALIDATION_FOLD, Record, varying_inputs
from engine.networks.samples import Samples
from engine.networks.settings import NetworkSettings
from engine.networks.structure import choose_structure, retuned
from engine.networks.trainer import Trainer


@on_one_thread()
def search(
    signals: Signals, validation_start: int, settings: NetworkSettings, progress: Progress
) -> NetworkFit:
    """Choose delays, weight decay and size, and train a committee, on signals without the test period."""
    settings.check()
    record = Record.of(signals, varying_inputs(signals), validation_start)
    structure = choose_structure(record, settings, portion(progress, 0.0, 0.1))
    linear = LinearFit.of(record, structure)
    found = _linear_model(linear, settings)
    weight_decay, trace = None, Trace(np.empty(0), np.empty(0), ())
    if settings.kind != Kind.LINEAR and (obstacle := _obstacle(linear, settings.kind)):
        found = replace(found, notes=(obstacle,))
    elif settings.kind != Kind.LINEAR:
        trainer = Trainer(linear, settings)
        weight_decay = settings.weight_decay
        if weight_decay is None:
            weight_decay = choose_decay(trainer, portion(progress, 0.1, 0.35))
        nodes, trace = prune(trainer, weight_decay, portion(progress, 0.35, 0.65))
        found = _networks(trainer, nodes, weight_decay, found, portion(progress, 0.65, 1.0))
    held_out = np.full(len(signals), np.nan)
    held_out[record.rows] = np.where(
        linear.scored | (record.folds == VALIDATION_FOLD), found.held_out, np.nan
    )
    said = (
        *notes.on_pruning(trace.pruning, settings),
        *found.notes,
        *notes.on_inputs(signals, record, structure),
    )
    return NetworkFit(Search(found.model, held_out, said), settings, structure, weight_decay, trace)


@on_one_thread()
def refit(fit: NetworkFit, signals: Signals, progress: Progress) -> Model[Network]:
    """The same structure on all rows; the search's own model if most refitted networks are unstable."""
    model = fit.search.model
    record = Record.of(signals, tuple(model.inputs))
    linear = LinearFit.of(record, retuned(fit.structure, record, fit.settings, progress))
    if model.kind == Kind.LINEAR or fit.weight_decay is None:
        size = len(model.members)
        return committee_of(
            Kind.LINEAR, [linear.network(refit_weights(place, size)) for place in range(size)]
        )
    members = [member for member in model.members if member.nodes]
    networks = retrained(Trainer(linear, fit.settings), members, fit.weight_decay, progress)
    stable = [network for network in networks if not instability_of(network, signals)]
    if 2 * len(stable) < len(networks):
        return model
    return _mixed(model.kind, stable, linear, sum(model.shares[len(members) :]))


def _obstacle(linear: LinearFit, kind: Kind) -> str | None:
    """NARX learns from runs of measurements, which a target sampled now and then does not have."""
    if kind != Kind.NARX:
        return None
    samples = Samples.one_step(linear)
    rows = np.bincount(samples.folds[samples.weights > 0], minlength=FOLDS)
    return notes.SPARSE_TARGET if rows.min() < 3 else None


def _linear_model(linear: LinearFit, settings: NetworkSettings) -> Search[Network]:
    candidates = linear_candidates(linear)
    networks = [candidate.network for candidate in candidates[: settings.committee]]
    model = committee_of(Kind.LINEAR, networks if len(networks) > 1 else [linear.network(ALL_FOLDS)])
    return Search(model, held_out_run(candidates, linear.record), (notes.LINEAR,))


def _networks(
    trainer: Trainer, nodes: int, weight_decay: float, linear: Search[Network], progress: Progress
) -> Search[Network]:
    """The committee of the stable networks, or the linear model where there is none."""
    record, kind = trainer.linear.record, trainer.settings.kind
    candidates = train_candidates(trainer, nodes, weight_decay, progress)
    stable = [candidate for candidate in candidates if not candidate.instability]
    said = notes.on_candidates(candidates)
    if not stable:
        return replace(linear, notes=said)
    run = held_out_run(stable, record)
    # A committee set by hand has the members that were asked for, and no other.
    share = 0.0 if trainer.settings.committee else linear_share(run, linear.held_out, trainer.linear)
    # A fold whose networks all proved unstable counts with the model that would have taken their place.
    lost = np.isin(record.folds, [candidate.fold for candidate in candidates]) & np.isnan(run)
    held_out = np.where(lost, linear.held_out, run + share * (linear.held_out - run))
    model = _mixed(kind, [candidate.network for candidate in stable], trainer.linear, share)
    return Search(model, held_out, (*said, *notes.on_share(share)))


def _mixed(kind: Kind, networks: Sequence[Network], linear: LinearFit, share: float) -> Model[Network]:
    if not share:
        return committee_of(kind, networks)
    shares = (*[(1 - share) / len(networks)] * len(networks), share)
    return Model(kind, (*networks, linear.network(ALL_FOLDS)), shares)
