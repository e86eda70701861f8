"""Members that each learn without one fold, so that they can be judged on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.data.signals import Signals
from engine.models.model import Kind, Model
from engine.models.ridge import FOLDS
from engine.models.running import free_run
from engine.models.stability import instability
from engine.networks.levenberg import Stop
from engine.networks.linear import LinearFit
from engine.networks.network import Network
from engine.networks.record import ALL_FOLDS, VALIDATION_FOLD, Record, without_fold
from engine.networks.trainer import Budget, OnStep, Purpose, Trainer, reporting

_ROUGH = Budget(15_000, 15, 15)
"""With fewer steps, a node is dropped before it has found the curve that it would have learnt."""
_MEMBER = Budget(60_000, 25, 80)
_REFIT = Budget(60_000, 10, 50)
_SPARE_NODES = 2
"""A network of just the right size often settles in a poor minimum. One cut down to size seldom does."""
_SHORT_RECORD_ROWS = 5_000
_FIRMER_DECAY = 10.0
_OWN_FOLD_WEIGHT = 0.25


@dataclass(frozen=True, eq=False)
class Candidate:
    """A network, the fold that it has not seen, why its training ended, and why it is unstable if it is."""

    network: Network
    fold: int
    stop: Stop = Stop.MINIMUM
    instability: str | None = None


def linear_candidates(linear: LinearFit) -> list[Candidate]:
    return [Candidate(linear.network(without_fold(fold)), fold) for fold in map(_own_fold, range(FOLDS))]


def train_candidates(
    trainer: Trainer, nodes: int, weight_decay: float, progress: Progress
) -> list[Candidate]:
    """Members differ in their start and in their rows, so they disagree where the data leaves room to.

    Short records get two members a fold: their networks vary more, and cost little.
    """
    size = trainer.settings.committee or FOLDS * (2 if trainer.samples.rows < _SHORT_RECORD_ROWS else 1)
    candidates = []
    for place in range(size):
        on_step = reporting(progress, Update(f"Training member {place + 1} of {size}", place / size))
        candidate = _train(trainer, place, nodes, weight_decay, on_step)
        if candidate.instability and trainer.settings.weight_decay is None:
            candidate = _train(trainer, place, nodes, _FIRMER_DECAY * weight_decay, on_step)
        candidates.append(candidate)
    return candidates


def _train(trainer: Trainer, place: int, nodes: int, weight_decay: float, on_step: OnStep) -> Candidate:
    fold, random = _own_fold(place), trainer.random(Purpose.MEMBER, place)
    largest = min(nodes + _SPARE_NODES, trainer.settings.max_nodes)
    rough = trainer.lesson(without_fold(fold), weight_decay, _ROUGH, largest, random)
    layers = rough.start(largest, random)
    while layers.nodes > nodes:
        layers = rough.without_cheapest_node(rough.train(layers, _ROUGH, on_step)[0])
    lesson = trainer.lesson(without_fold(fold), weight_decay, _MEMBER, nodes, random)
    trained, stop = lesson.train(layers, _MEMBER, on_step)
    network = trainer.linear.with_layers(trained.layers)
    return Candidate(network, fold, stop, instability_of(network, trainer.linear.record.signals))


def retrained(
    trainer: Trainer, members: Sequence[Network], weight_decay: float, progress: Progress
) -> list[Network]:
    """The members trained on from where they stand, now on every fold."""
    networks = []
    for place, member in enumerate(members):
        on_step = reporting(progress, Update("Refitting on all rows", place / len(members)))
        random = trainer.random(Purpose.REFIT, place)
        lesson = trainer.lesson(
            refit_weights(place, len(members)), weight_decay, _REFIT, member.nodes, random
        )
        networks.append(trainer.linear.with_layers(lesson.train(member.layers, _REFIT, on_step)[0].layers))
    return networks


def refit_weights(place: int, size: int) -> FloatArray:
    """Each member still makes little of its own fold. On equal rows they would agree whatever the data."""
    return ALL_FOLDS if size == 1 else np.maximum(without_fold(_own_fold(place)), _OWN_FOLD_WEIGHT)


def held_out_run(candidates: Sequence[Candidate], record: Record) -> FloatArray:
    """On each fold, the mean free run of the candidates that have not seen it; NaN where there is none."""
    output = np.full(len(record), np.nan)
    for fold in {candidate.fold for candidate in candidates}:
        networks = [candidate.network for candidate in candidates if candidate.fold == fold]
        rows = record.folds == fold
        output[rows] = free_run(committee_of(Kind.RECURRENT, networks), record.signals)[rows]
    return output


def committee_of(kind: Kind, networks: Sequence[Network]) -> Model[Network]:
    return Model(kind, tuple(networks), (1 / len(networks),) * len(networks))


def instability_of(network: Network, signals: Signals) -> str | None:
    return instability(committee_of(Kind.RECURRENT, [network]), signals)


def _own_fold(place: int) -> int:
    """The first member leaves out the validation period, so that even a committee of one is judged on it."""
    return (VALIDATION_FOLD - place) % FOLDS
