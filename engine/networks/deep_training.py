"""Training the deep kind: how far back its bank of inputs reaches, its committee, and the refit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np

from engine.core.arrays import FloatArray, IntArray, sampled
from engine.core.blas import on_one_thread
from engine.core.pool import side_by_side
from engine.core.progress import Progress, Update, portion
from engine.data.signals import Signals
from engine.models.lags import Lag, delayed_inputs
from engine.models.model import Kind, Model, Search
from engine.models.ridge import FOLDS, fit_ridge
from engine.networks.adam import BATCH_ROWS, BATCHES_PER_STEP, Singles, random_layers, trained
from engine.networks.deep import DeepNetwork, respond
from engine.networks.ensemble import own_fold
from engine.networks.fit import DeepFit, Trace
from engine.networks.linear import VALIDATION_FOLD, FoldedRows, varying_inputs
from engine.networks.network import Scaling
from engine.networks.pruning import rms
from engine.networks.settings import NetworkSettings
from engine.networks.stepwise import INPUTS_KEPT
from engine.networks.train import input_notes
from engine.networks.trainer import TRIAL_FOLDS, reporting
from engine.plant.tag import Role

_HIDDEN = (48, 48)
_FINE_EDGES = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
_COARSE_EDGES = (0, 1, 2, 4, 8, 16, 32, 64, 128, 256)
"""The bank holds each input's mean between two neighbours: the older a change, the less its timing counts."""
_MOST_COLUMNS = 100
"""With more, the coarse edges are used."""
_REACHES, _PROBED_REACH, _REACHES_IN_STRETCH = (1, 4, 16, 64, 256), 64, 12
"""In rows. The longest stretch must hold so many of a reach, or the data cannot show it."""
_LONGER_GAIN = 0.02
"""The share of the error that a longer reach must remove: long means let a network tell days apart."""
_PASSES, _STEP_RANGE, _MOST_STEPS = 40, (10, 80), 32
"""A member sees each row about so many times. No one training gains from more than the most steps."""
_TRIAL_SHARE, _PROBE_SHARE, _REFIT_SHARE = 0.3, 0.2, 0.7
"""Of a member's steps. A refit starts from trained weights."""
_MOST_ROWS, _TRIAL_ROWS, _JUDGED_ROWS = 150_000, 50_000, 4_000
"""Rows that a member learns from, which bounds the memory; that a trial does; and that give an error."""


@dataclass(frozen=True, eq=False)
class _Bank:
    """Scaled columns and target on the `rows` of a record that are learnt from, and the fold of each."""

    lags: tuple[Lag, ...]
    scaling: Scaling
    rows: IntArray
    folds: IntArray
    columns: Singles
    target: Singles

    @classmethod
    def of(
        cls,
        folded: FoldedRows,
        lags: tuple[Lag, ...],
        like: Scaling | None = None,
        most_rows: int = _MOST_ROWS,
    ) -> Self:
        """`like` gives the units in which weights were trained. The bounds are always these rows'."""
        rows = sampled(np.flatnonzero(folded.scored(max(lag.oldest for lag in lags))), most_rows)
        delayed, target = delayed_inputs(folded.signals, lags, folded.ages, rows), folded.target[rows]
        scaling = Scaling.of(delayed, target, np.empty(0))
        if like:
            scaling = replace(scaling, mean=like.mean, spread=like.spread)
            scaling = replace(scaling, target_mean=like.target_mean, target_spread=like.target_spread)
        delayed -= scaling.mean
        delayed /= scaling.spread
        columns, scaled = (
            values.astype(np.float32, order="C") for values in (delayed, scaling.target(target))
        )
        return cls(lags, scaling, rows, folded.folds[rows], columns, scaled)

    def errors(self, layers: Sequence[FloatArray | Singles], fold: int, inside: bool = True) -> FloatArray:
        """In the target's unit, on rows inside or outside a fold."""
        rows = sampled(np.flatnonzero((self.folds == fold) == inside), _JUDGED_ROWS)
        return np.asarray(
            self.scaling.target_spread * (respond(self.columns[rows], layers) - self.target[rows])
        )

    def trial(self, fold: int, steps: int, seed: int, progress: Progress) -> FloatArray:
        """The errors on a fold of a network that is trained on the rest."""
        random = np.random.default_rng(seed)
        start, rows = random_layers([len(self.lags), *_HIDDEN], random), np.flatnonzero(self.folds != fold)
        on_step = reporting(progress, Update("Trying a deep network", 0.0))
        return self.errors(trained(start, self.columns, self.target, rows, steps, random, on_step), fold)


@on_one_thread()
def trial_errors(
    seen: Signals, validation_start: int, settings: NetworkSettings, progress: Progress
) -> FloatArray:
    """The MAE on each of the trial folds, after a brief training without it."""
    folded = _folded(seen, validation_start, settings)
    bank = _Bank.of(
        folded, _lags(folded, settings, min(_reaches(folded)[-1], _PROBED_REACH)), most_rows=_TRIAL_ROWS
    )
    steps = _steps(folded, settings, _PROBE_SHARE)
    return np.array([np.abs(bank.trial(fold, steps, settings.seed, progress)).mean() for fold in TRIAL_FOLDS])


@on_one_thread()
def search(seen: Signals, validation_start: int, settings: NetworkSettings, progress: Progress) -> DeepFit:
    """Choose the reach, and train a committee in which each member leaves out one fold."""
    settings.check()
    folded = _folded(seen, validation_start, settings)
    bank, size = _best_bank(folded, settings, portion(progress, 0, 0.25)), settings.committee or FOLDS
    steps = _steps(folded, settings)
    jobs = [partial(_member, bank, settings.seed, steps, place, size) for place in range(size)]
    members, traces = zip(*side_by_side(jobs, portion(progress, 0.25, 1)), strict=True)
    held_out = np.full(len(seen), np.nan)
    for fold in {own_fold(place) for place in range(size)}:
        progress(Update("Running on the held-out rows", 1.0))
        rows = np.flatnonzero(folded.folds == fold)
        delayed = delayed_inputs(folded.signals, bank.lags, folded.ages, rows)
        runs = [
            member.steady_state(delayed) for place, member in enumerate(members) if own_fold(place) == fold
        ]
        held_out[folded.rows[rows]] = np.mean(runs, axis=0)
    reach = max(lag.oldest for lag in bank.lags)
    looking = f"up to {reach:,} rows back, the older rows as means" if reach else "without delay"
    note = f"The network reads its inputs {looking}. Its size is fixed, so it is not pruned."
    notes = (note, *input_notes(seen, varying_inputs(seen), bank.lags))
    return DeepFit(Search(_committee(members), held_out, notes), settings, traces[0])


@on_one_thread()
def refit(fit: DeepFit, signals: Signals, progress: Progress) -> Model[DeepNetwork]:
    """The members trained on from where they stand, on all rows."""
    model = fit.search.model
    folded, first = FoldedRows.of(signals, tuple(model.inputs)), model.members[0]
    bank, steps = _Bank.of(folded, first.lags, first.scaling), _steps(folded, fit.settings, _REFIT_SHARE)
    jobs = [
        partial(_refitted, bank, member, steps, np.random.default_rng([fit.settings.seed, place, 1]))
        for place, member in enumerate(model.members)
    ]
    return _committee(side_by_side(jobs, progress))


@on_one_thread()
def _refitted(
    bank: _Bank, member: DeepNetwork, steps: int, random: np.random.Generator, progress: Progress
) -> DeepNetwork:
    rows, on_step = np.arange(len(bank.rows)), reporting(progress, Update("Refitting on all rows", 0.0))
    layers = trained(member.layers, bank.columns, bank.target, rows, steps, random, on_step)
    return DeepNetwork(bank.lags, bank.scaling, layers)


def _steps(folded: FoldedRows, settings: NetworkSettings, share: float = 1.0) -> int:
    automatic = np.clip(_PASSES * folded.measured.sum() / (BATCH_ROWS * BATCHES_PER_STEP), *_STEP_RANGE)
    return int(
        np.ceil(share * settings.max_steps if settings.max_steps else min(share * automatic, _MOST_STEPS))
    )


def _committee(members: Sequence[DeepNetwork]) -> Model[DeepNetwork]:
    return Model(Kind.DEEP, tuple(members), (1 / len(members),) * len(members))


@on_one_thread()
def _member(
    bank: _Bank, seed: int, steps: int, place: int, size: int, progress: Progress
) -> tuple[DeepNetwork, Trace]:
    """The error curve is drawn for the member that leaves out the validation period first."""
    fold, random = own_fold(place), np.random.default_rng([seed, place])
    curve: list[tuple[float, float]] = []

    def trace() -> Trace:
        training, validation = np.array(curve).reshape(-1, 2).T.copy()
        return Trace(training, validation, ())

    def on_step(step: int, layers: Sequence[Singles]) -> None:
        if not place:
            curve.append((rms(bank.errors(layers, fold, inside=False)), rms(bank.errors(layers, fold))))
        progress(Update(f"Training member {place + 1} of {size}", step / steps, None if place else trace()))

    start, rows = random_layers([len(bank.lags), *_HIDDEN], random), np.flatnonzero(bank.folds != fold)
    layers = trained(start, bank.columns, bank.target, rows, steps, random, on_step)
    return DeepNetwork(bank.lags, bank.scaling, layers), trace()


def _best_bank(folded: FoldedRows, settings: NetworkSettings, progress: Progress) -> _Bank:
    """The shortest reach that validates about as well as any. Dead time can hide a gain, so all are tried."""
    banks = list(dict.fromkeys(_lags(folded, settings, reach) for reach in _reaches(folded)))
    errors = side_by_side([partial(_reach_error, folded, lags, settings) for lags in banks], progress)
    enough = min(errors) / (1 - _LONGER_GAIN)
    return _Bank.of(folded, next(lags for lags, error in zip(banks, errors, strict=True) if error <= enough))


@on_one_thread()
def _reach_error(
    folded: FoldedRows, lags: tuple[Lag, ...], settings: NetworkSettings, progress: Progress
) -> float:
    bank, steps = _Bank.of(folded, lags, most_rows=_TRIAL_ROWS), _steps(folded, settings, _TRIAL_SHARE)
    return rms(bank.trial(VALIDATION_FOLD, steps, settings.seed, progress))


def _reaches(folded: FoldedRows) -> list[int]:
    return [rows for rows in _REACHES if rows <= max(folded.ages.max() / _REACHES_IN_STRETCH, 1)]


def _lags(folded: FoldedRows, settings: NetworkSettings, reach: int) -> tuple[Lag, ...]:
    """An input whose delays are set by hand is read at those alone."""
    fine = len(folded.inputs) * _FINE_EDGES.index(reach) <= _MOST_COLUMNS
    edges = [edge for edge in (_FINE_EDGES if fine else _COARSE_EDGES) if edge <= reach]
    lags = []
    for column in folded.inputs:
        by_hand = [
            Lag(column, rows) for rows in settings.delays.get(folded.signals.input_tags[column].name, ())
        ]
        lags += by_hand or [Lag(column, near, far - near) for near, far in pairwise(edges)]
    return tuple(lags)


def _folded(seen: Signals, validation_start: int, settings: NetworkSettings) -> FoldedRows:
    """Of very many inputs: the controls, those with delays set by hand, and those that explain most."""
    folded = FoldedRows.of(seen, varying_inputs(seen), validation_start)
    if len(folded.inputs) <= INPUTS_KEPT:
        return folded
    rows = sampled(np.flatnonzero(folded.measured))
    values = folded.signals.inputs[rows][:, folded.inputs]
    columns = np.hstack([values, (values - values.mean(axis=0)) ** 2])
    swings = np.abs(fit_ridge(columns, folded.target[rows]).coefficients) * columns.std(axis=0)
    tags = (seen.input_tags[column] for column in folded.inputs)
    wanted = [tag.role == Role.CONTROL or tag.name in settings.delays for tag in tags]
    ranked = np.argsort(-np.where(wanted, np.inf, swings.reshape(2, -1).sum(axis=0)), kind="stable")
    kept = sorted(folded.inputs[place] for place in ranked[: max(INPUTS_KEPT, sum(wanted))])
    return FoldedRows.of(seen, tuple(kept), validation_start)
