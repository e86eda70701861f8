"""Training the evaluator on an audit's rows beside its peers, and its verdicts on those and later rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

import numpy as np

from engine.audit.audit import Audit
from engine.audit.lssvm.evaluator import Evaluator, EvaluatorSettings, Folding, Target, Trial, relative_errors
from engine.audit.lssvm.machine import (
    cross_validated_mse,
    fit,
    grid_search,
    make_folds,
    squared_distances,
    swarm_search,
)
from engine.audit.scoring.scores import TIE, Scores, score
from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.errors import InputError
from engine.core.fingerprint import fingerprint
from engine.core.progress import Progress, portion
from engine.core.text import counted, quoted
from engine.importing.dataset import name_key

# The usual number for cross-validation.
FOLDS = 5

# The time of a search grows with the cube of the rows.
MAX_TRAINING_ROWS = 1_000
# An LSSVM that is not tuned, as a peer that shows what the search gains.
FIXED_C, FIXED_SIGMA = 20.0, 5.0

RANGE_MARGIN = 0.1
"""How far a scaled value may lie beyond those of the training rows before it is extrapolation."""


def input_columns(scores: Scores) -> list[int]:
    """The indicators with some weight, by key, so that moving one in the tree outdates nothing."""
    return sorted(np.flatnonzero(scores.weights > 0).tolist(), key=lambda at: scores.indicators[at].key)


def inputs_of(scores: Scores) -> FloatArray:
    """The scaled values, NaN where missing.

    An inapplicable indicator takes its criterion's score, which is what sharing out its weight amounts to.
    """
    of_criterion = scores.criterion_scores[:, scores.criterion]
    stand_in = np.where(np.isnan(of_criterion), scores.score[:, None], of_criterion)
    return np.where(scores.audit.applicable, scores.scaled, stand_in)[:, input_columns(scores)]


def targets_of(scores: Scores, target: Target) -> FloatArray:
    """What each row should be evaluated as; NaN for rows that cannot be learned from."""
    marks = np.array([row.overall_mark for row in scores.rows], dtype=float)
    return np.where(scores.complete, scores.score if target is Target.SCORE else marks, np.nan)


def default_test_plants(plants: Sequence[str]) -> list[str]:
    """The last two of every five in alphabetical order, or the last of two or three."""
    ordered = sorted(set(plants), key=name_key)
    return [plant for at, plant in enumerate(ordered) if at % 5 >= 3] or ordered[1:][-1:]


def chosen_test_plants(scores: Scores, settings: EvaluatorSettings) -> list[str]:
    """The named plants that are still in the audit, or else the default ones of those with usable rows."""
    named = set(map(name_key, settings.test_plants))
    usable = np.flatnonzero(~np.isnan(targets_of(scores, settings.target)))
    present = [plant for plant in scores.audit.plants if name_key(plant) in named]
    return present or default_test_plants([scores.rows[row].plant for row in usable])


def named_plants(names: Sequence[str], plants: Sequence[str]) -> list[str]:
    """The plants that the user named, as the table spells them."""
    spellings = {name_key(plant): plant for plant in plants}
    if unknown := [name for name in names if name_key(name) not in spellings]:
        raise InputError(
            f"No plant is called {quoted(unknown)}. Choose test plants from {quoted(spellings.values())}."
        )
    return list(dict.fromkeys(spellings[name_key(name)] for name in names))


def fold_of_rows(plants: Sequence[str], folding: Folding, seed: int) -> IntArray:
    """Deal the training rows, or their plants, into five folds. Under five plants, each is its own fold."""
    groups = np.arange(len(plants))
    if folding is Folding.PLANT:
        groups = np.unique(plants, return_inverse=True)[1]
    return np.random.default_rng(seed).permutation(int(groups.max()) + 1)[groups] % FOLDS


class Untrainable(InputError):
    """The rows cannot train an evaluator. The scores stand without one."""

    @staticmethod
    def because(reason: str) -> "Untrainable":
        return Untrainable(f"There is no LSSVM evaluator: {reason}. The scores and ranks do not need it.")


def split_rows(scores: Scores, settings: EvaluatorSettings) -> tuple[list[int], BoolArray]:
    """The usable rows in alphabetical order, and which of them are test rows. Raises `Untrainable`."""
    targets = targets_of(scores, settings.target)
    rows = sorted(np.flatnonzero(~np.isnan(targets)).tolist(), key=lambda at: scores.rows[at].identity)
    plants = [scores.rows[at].plant for at in rows]
    test_plants = set(chosen_test_plants(scores, settings))
    is_test = np.array([plant in test_plants for plant in plants], dtype=bool)
    training = [plant for plant, test in zip(plants, is_test, strict=True) if not test]

    usable = "complete rows" if settings.target is Target.SCORE else "complete rows with an overall mark"
    needed = 2 if settings.folding is Folding.PLANT else 1
    if len(training) < FOLDS or len(set(training)) < needed:
        raise Untrainable.because(
            f"it needs {FOLDS} {usable} from {counted(needed, 'plant')} to train on, besides a test plant, "
            f"and has {counted(len(training), 'row')} from {counted(len(set(training)), 'plant')}"
        )
    if len(training) > MAX_TRAINING_ROWS:
        raise Untrainable.because(
            f"it trains on up to {MAX_TRAINING_ROWS:,} rows, and there are {len(training):,}. "
            "Naming more test plants leaves fewer"
        )
    if not targets[rows][is_test].any():
        raise Untrainable.because(f"no test plant has {usable} to test it on")
    if np.ptp(targets[rows][~is_test]) < TIE:
        raise Untrainable.because(f"every training row has the same {settings.target.label.lower()}")
    return rows, is_test


def sample_fingerprint(inputs: FloatArray, targets: FloatArray) -> str:
    # Rounded, because another laptop may sum the same weights to a different last bit.
    return fingerprint(np.round(inputs, 8), np.round(targets, 8))


def train_evaluator(audit: Audit, progress: Progress) -> Evaluator:
    """Search C and σ on the training plants alone, and try the result on the test plants."""
    scores, settings = score(audit), audit.evaluator_settings
    axes = settings.axes()
    rows, is_test = split_rows(scores, settings)
    inputs, targets = inputs_of(scores)[rows], targets_of(scores, settings.target)[rows]
    labels = tuple((audit.rows[at].plant, audit.rows[at].year) for at in rows)
    plants = [name_key(plant) for (plant, _), test in zip(labels, is_test, strict=True) if not test]
    x, y = inputs[~is_test], targets[~is_test]
    folds = make_folds(x, y, fold_of_rows(plants, settings.folding, settings.seed))

    grid = grid_search(folds, *axes, portion(progress, 0, 0.5))
    best = tuple(float(2.0 ** axis[at]) for axis, at in zip(axes, grid.best, strict=True))
    low, high = np.array([axis[[0, -1]] for axis in axes]).T
    swarm = swarm_search(folds, low, high, settings.seed, portion(progress, 0.5, 1))

    methods = {"GS-LSSVM": best, "PSO-LSSVM": swarm, "Fixed LSSVM": (FIXED_C, FIXED_SIGMA)}
    trials = [
        Trial(name, fit(x, y, c, sigma).predict(inputs), cross_validated_mse(folds, c, sigma), c, sigma)
        for name, (c, sigma) in methods.items()
    ]
    misses = np.concatenate([fold.held_targets - fold.targets.mean() for fold in folds])
    trials.append(Trial("Mean", np.full(len(rows), y.mean()), float(np.mean(misses**2))))
    return Evaluator(
        settings=settings,
        rows=labels,
        is_test=is_test,
        targets=targets,
        folds=len(folds),
        grid=grid,
        machine=fit(x, y, *best),
        reach=float(np.sqrt(max(fold.held_distances.min(axis=1).max() for fold in folds))),
        trials=tuple(trials),
        fingerprint=sample_fingerprint(inputs, targets),
    )


class Role(StrEnum):
    """What a row was used for, in the order in which rows are listed."""

    NEW = "new"
    TEST = "test"
    TRAINING = "training"


@dataclass(frozen=True, eq=False)
class Verdicts:
    """The evaluator's view of each of the audit's rows."""

    predicted: FloatArray
    """NaN for a row with missing values."""
    targets: FloatArray
    roles: tuple[Role, ...]
    cautions: tuple[str, ...]
    """Why the row's value is an extrapolation, or empty."""

    @property
    def errors(self) -> FloatArray:
        return relative_errors(self.predicted, self.targets)

    def is_doubtful(self, row: int) -> bool:
        """Whether the row is new and an extrapolation. On the others the error has been measured."""
        return self.roles[row] is Role.NEW and bool(self.cautions[row])


def is_current(scores: Scores) -> bool:
    """Whether the evaluator's settings and rows are still as it was trained. New rows do not outdate it."""
    evaluator = scores.audit.evaluator
    if evaluator is None or evaluator.settings != scores.audit.evaluator_settings:
        return False
    rows = [at for row in evaluator.rows if (at := scores.audit.position(*row)) is not None]
    targets = targets_of(scores, evaluator.settings.target)
    return sample_fingerprint(inputs_of(scores)[rows], targets[rows]) == evaluator.fingerprint


@lru_cache(maxsize=2)
def verdicts(scores: Scores) -> Verdicts | None:
    """None where there is no evaluator, or it is out of date."""
    evaluator = scores.audit.evaluator
    if evaluator is None or not is_current(scores):
        return None
    machine, inputs = evaluator.machine, np.nan_to_num(inputs_of(scores))
    known = zip(evaluator.rows, evaluator.is_test, strict=True)
    used = {scores.audit.position(*row): Role.TEST if is_test else Role.TRAINING for row, is_test in known}
    roles = tuple(used.get(at, Role.NEW) for at in range(len(inputs)))

    columns, is_new = input_columns(scores), np.array(roles) == Role.NEW
    beyond = np.maximum(inputs - machine.inputs.max(axis=0), machine.inputs.min(axis=0) - inputs)
    unfamiliar = (beyond > RANGE_MARGIN) | (scores.outside[:, columns] & is_new[:, None])
    far = np.sqrt(squared_distances(inputs, machine.inputs).min(axis=1)) > evaluator.reach

    def caution(row: int) -> str:
        if not scores.complete[row]:
            return ""
        if names := [scores.indicators[columns[at]].name for at in np.flatnonzero(unfamiliar[row])]:
            return f"beyond the training rows in {quoted(names, 3)}"
        return "unlike any training row" if far[row] else ""

    predicted = np.where(scores.complete, machine.predict(inputs), np.nan)
    targets = targets_of(scores, evaluator.settings.target)
    return Verdicts(predicted, targets, roles, tuple(map(caution, range(len(inputs)))))
