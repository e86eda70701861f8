"""What the evaluator learns from: inputs and targets, and their split into training, test and folds."""

from collections.abc import Sequence

import numpy as np

from engine.audit.lssvm.evaluator import EvaluatorSettings, Folding, Target
from engine.audit.scoring.scores import Scores
from engine.core.arrays import FloatArray, IntArray
from engine.core.errors import InputError
from engine.core.text import quoted
from engine.data.dataset import name_key

FOLDS = 5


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
