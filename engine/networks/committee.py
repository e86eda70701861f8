"""Committees: members that each learn without one fold, and are judged on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.models.model import Kind, Model
from engine.models.ridge import FOLDS
from engine.models.running import free_run
from engine.networks.layers import Layers
from engine.networks.levenberg import Stop
from engine.networks.linear import LinearFit
from engine.networks.network import Network
from engine.networks.record import VALIDATION_FOLD, Record
from engine.networks.trainer import ALL_FOLDS, Budget, Trainer, reporting, without_fold

_MEMBER = Budget(60_000, 25, 100)
_SPARE = Budget(20_000, 12, 30)
_REFIT = Budget(60_000, 10, 60)
_SPARE_NODES = 2
"""A network of just the right size often settles in a poor minimum. One cut down to size seldom does."""
_TRAINING, _REFITTING = 3, 4


@dataclass(frozen=True, eq=False)
class Candidate:
    """A network, and the fold that it has not seen."""

    network: Network
    fold: int
    stop: Stop = Stop.MINIMUM


def as_network(linear: LinearFit, layers: Layers) -> Network:
    return Network(linear.structure.lags, linear.scaling, layers)


def alone(network: Network) -> Model[Network]:
    return Model(Kind.RECURRENT, (network,), (1.0,))


def linear_candidates(linear: LinearFit) -> list[Candidate]:
    return [Candidate(as_network(linear, linear.layers(without_fold(fold))), fold) for fold in range(FOLDS)]


def train_candidates(
    trainer: Trainer, nodes: int, weight_decay: float, progress: Progress
) -> list[Candidate]:
    """Members differ in their start and in their rows, so they disagree where the data leaves room to."""
    size = trainer.settings.committee or FOLDS * (2 if trainer.samples.rows < 5_000 else 1)
    largest = min(nodes + _SPARE_NODES, trainer.settings.max_nodes)
    candidates = []
    for place in range(size):
        fold, random = (VALIDATION_FOLD - place) % FOLDS, trainer.random(_TRAINING, place)
        update = Update(f"Training member {place + 1} of {size}", place / size)
        on_step = reporting(progress, update)
        rough = trainer.lesson(without_fold(fold), weight_decay, _SPARE, largest, random)
        layers = rough.start(largest, random)
        while layers.nodes > nodes:
            layers = rough.without_cheapest_node(
                rough.train(
                    layers, _SPARE.steps(rough.samples, largest) // (1 + largest - layers.nodes), on_step
                )[0]
            )
        lesson = trainer.lesson(without_fold(fold), weight_decay, _MEMBER, nodes, random)
        trained, stop = lesson.train(layers, trainer.steps(lesson, _MEMBER, nodes), on_step)
        candidates.append(Candidate(as_network(trainer.linear, trained.layers), fold, stop))
    return candidates


def retrained(
    trainer: Trainer, members: Sequence[Network], weight_decay: float, progress: Progress
) -> list[Network]:
    """The members trained on from where they stand, now on every fold."""
    networks = []
    for place, member in enumerate(members):
        update = Update("Refitting on all rows", place / len(members))
        lesson = trainer.lesson(
            resampled(place, len(members)),
            weight_decay,
            _REFIT,
            member.nodes,
            trainer.random(_REFITTING, place),
        )
        trained, _ = lesson.train(
            member.layers, trainer.steps(lesson, _REFIT, member.nodes), reporting(progress, update)
        )
        networks.append(as_network(trainer.linear, trained.layers))
    return networks


def resampled(place: int, size: int) -> FloatArray:
    if size == 1:
        return ALL_FOLDS
    return 0.25 + np.roll([1.0, 1.0, 1.0, 1.0, 0.0], -place) * 0.9375


def held_out_run(candidates: Sequence[Candidate], record: Record) -> FloatArray:
    """On each fold, the mean free run of the candidates that have not seen it; NaN where there is none."""
    output = np.full(len(record), np.nan)
    for fold in {candidate.fold for candidate in candidates}:
        networks = tuple(candidate.network for candidate in candidates if candidate.fold == fold)
        model = Model(Kind.RECURRENT, networks, (1 / len(networks),) * len(networks))
        rows = record.folds == fold
        output[rows] = free_run(model, record.signals)[rows]
    return output
