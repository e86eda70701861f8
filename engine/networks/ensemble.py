"""A committee: networks that each learn without one fold, and the linear model's share beside them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.progress import Progress, Update
from engine.data.signals import Signals
from engine.models.drift import discount_levels
from engine.models.model import Kind, Model
from engine.models.ridge import FOLDS
from engine.models.simulation import free_run
from engine.models.stability import instability
from engine.networks.levenberg_marquardt import Stop
from engine.networks.linear import ALL_FOLDS, VALIDATION_FOLD, FoldedRows, LinearFit, without_fold
from engine.networks.network import Network
from engine.networks.trainer import Budget, OnStep, Purpose, Trainer, reporting

_ROUGH = Budget(15_000, 15, 15)
"""With fewer steps, a node is dropped before it has found the curve that it would have learnt."""
_MEMBER, _REFIT = Budget(60_000, 25, 80), Budget(60_000, 10, 50)
"""A refit starts from trained weights, and so needs fewer steps."""
_SPARE_NODES = 2
"""A network of just the right size often settles in a poor minimum. One cut down to size seldom does."""
_FIRMER_DECAY = 10.0
"""An unstable member is trained again with this many times the decay, nearer the stable linear model."""
_OWN_FOLD_WEIGHT = 0.25
"""In the refit. On equal rows the members would agree whatever the data."""
_LEAST_SHARE, _MOST_SHARE = 0.05, 0.9
"""Less is not worth a member, and with more the networks would hardly count."""
_HEDGES = np.linspace(0, 0.15, 16)
_PRICE_OF_HEDGE = 0.04
"""The share by which a hedge may raise the held-out squared error."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A network, the fold that it has not seen, why its training ended, and why it is unstable if it is."""

    network: Network
    fold: int
    stop: Stop = Stop.MINIMUM
    instability: str | None = None


def linear_candidates(linear: LinearFit) -> list[Candidate]:
    return [Candidate(linear.network(without_fold(fold)), fold) for fold in map(own_fold, range(FOLDS))]


def train_candidates(
    trainer: Trainer, nodes: int, weight_decay: float, progress: Progress
) -> list[Candidate]:
    """Members differ in their start and in their rows, so they disagree where the data leaves room to."""
    size = trainer.settings.committee or FOLDS
    candidates = []
    for place in range(size):
        on_step = reporting(progress, Update(f"Training member {place + 1} of {size}", place / size))
        candidate = _train(trainer, place, nodes, weight_decay, on_step)
        if candidate.instability and trainer.settings.weight_decay is None:
            candidate = _train(trainer, place, nodes, _FIRMER_DECAY * weight_decay, on_step)
        candidates.append(candidate)
    return candidates


def _train(trainer: Trainer, place: int, nodes: int, weight_decay: float, on_step: OnStep) -> Candidate:
    fold, random = own_fold(place), trainer.random(Purpose.MEMBER, place)
    largest = min(nodes + _SPARE_NODES, trainer.settings.max_nodes)
    rough = trainer.objective(without_fold(fold), weight_decay, _ROUGH, largest, random)
    layers = rough.start(largest, random, on_step)
    while layers.nodes > nodes:
        layers = rough.without_cheapest_node(rough.train(layers, _ROUGH, on_step)[0])
    objective = trainer.objective(without_fold(fold), weight_decay, _MEMBER, nodes, random)
    trained, stop = objective.train(layers, _MEMBER, on_step)
    network = trainer.linear.with_layers(trained.layers)
    return Candidate(network, fold, stop, instability_of(network, trainer.linear.folded.signals))


def retrained(
    trainer: Trainer, members: Sequence[Network], weight_decay: float, progress: Progress
) -> list[Network]:
    """The members trained on from where they stand, now on every fold."""
    networks = []
    for place, member in enumerate(members):
        on_step = reporting(progress, Update("Refitting on all rows", place / len(members)))
        random = trainer.random(Purpose.REFIT, place)
        objective = trainer.objective(
            refit_weights(place, len(members)), weight_decay, _REFIT, member.nodes, random
        )
        networks.append(trainer.linear.with_layers(objective.train(member.layers, _REFIT, on_step)[0].layers))
    return networks


def refit_weights(place: int, size: int) -> FloatArray:
    """The weight of each fold for one member of a committee of this size."""
    return ALL_FOLDS if size == 1 else np.maximum(without_fold(own_fold(place)), _OWN_FOLD_WEIGHT)


def held_out_run(candidates: Sequence[Candidate], folded: FoldedRows) -> FloatArray:
    """On each fold, the mean free run of the candidates that have not seen it; NaN where there is none."""
    output = np.full(len(folded), np.nan)
    for fold in {candidate.fold for candidate in candidates}:
        networks = [candidate.network for candidate in candidates if candidate.fold == fold]
        rows = folded.folds == fold
        output[rows] = free_run(committee_of(Kind.RECURRENT, networks), folded.signals)[rows]
    return output


def committee_of(kind: Kind, networks: Sequence[Network]) -> Model[Network]:
    return Model(kind, tuple(networks), (1 / len(networks),) * len(networks))


def instability_of(network: Network, signals: Signals) -> str | None:
    return instability(committee_of(Kind.RECURRENT, [network]), signals)


def own_fold(place: int) -> int:
    """The first member leaves out the validation period, so that even a committee of one is judged on it."""
    return (VALIDATION_FOLD - place) % FOLDS


def linear_share(networks: FloatArray, straight: FloatArray, linear: LinearFit) -> float:
    """The linear model's share, given the held-out runs of the networks and of that model."""
    folded = linear.folded
    rows = linear.scored & np.isfinite(networks)
    table = np.column_stack([folded.target - networks, straight - networks])[rows]
    driftless = discount_levels(table, folded.block_rows, linear.structure.level_weight)
    share = max(_assured(table[:, 0], table[:, 1], folded.folds[rows]), _hedge(*driftless.T))
    return 0.0 if share < _LEAST_SHARE else min(share, _MOST_SHARE)


def _assured(shortfall: FloatArray, difference: FloatArray, folds: IntArray) -> float:
    """The least-squares share less twice its jackknife standard error.

    Held-out runs come from one or two members, and so understate the whole committee.
    """
    folds = np.unique(folds, return_inverse=True)[1]
    matched, squares = np.bincount(folds, shortfall * difference), np.bincount(folds, difference**2)
    without_each = (matched.sum() - matched) / (squares.sum() - squares + 1e-300)
    standard_error = np.sqrt((len(matched) - 1) * without_each.var())
    return float(matched.sum() / (squares.sum() + 1e-300) - 2 * standard_error)


def _hedge(shortfall: FloatArray, difference: FloatArray) -> float:
    """A small share that costs next to nothing on the folds.

    A fold has training rows on both sides, but the future has not. There the plant has moved on, and a
    straight line suffers less from that than a network does.
    """
    errors = np.array([np.mean((shortfall - share * difference) ** 2) for share in _HEDGES])
    return float(_HEDGES[errors <= (1 + _PRICE_OF_HEDGE) * errors[0]].max())
