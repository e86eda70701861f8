"""Training the GS-LSSVM evaluator beside its peers."""

import numpy as np

from engine.audit.audit import Audit
from engine.audit.lssvm.evaluator import Evaluator, EvaluatorSettings, Folding, Target, Trial
from engine.audit.lssvm.machine import fit
from engine.audit.lssvm.samples import FOLDS, chosen_test_plants, fold_of_rows, inputs_of, targets_of
from engine.audit.lssvm.search import cross_validated_mse, grid_search, make_folds, swarm_search
from engine.audit.scoring.scores import Scores, score
from engine.core.arrays import BoolArray, FloatArray
from engine.core.errors import InputError
from engine.core.fingerprint import fingerprint
from engine.core.progress import Progress, portion
from engine.core.text import counted
from engine.data.dataset import name_key

MAX_TRAINING_ROWS = 1_000
FIXED_C, FIXED_SIGMA = 20.0, 5.0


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
    if np.ptp(targets[rows][~is_test]) < 1e-12:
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
