"""Applying the trained evaluator to an audit's rows, new ones included."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from engine.audit.lssvm.evaluator import Evaluator, relative_errors
from engine.audit.lssvm.machine import squared_distances
from engine.audit.lssvm.samples import input_columns, inputs_of, targets_of
from engine.audit.lssvm.training import sample_fingerprint
from engine.audit.scoring.scores import Scores
from engine.core.arrays import FloatArray
from engine.core.text import quoted
from engine.data.dataset import name_key

RANGE_MARGIN = 0.1
"""How far a scaled value may lie beyond those of the training rows before it counts as unfamiliar."""


@dataclass(frozen=True, eq=False)
class Verdicts:
    """The evaluator's view of each of the audit's rows."""

    predicted: FloatArray
    """NaN for a row with missing values."""
    targets: FloatArray
    roles: tuple[str, ...]
    """'training', 'test' or 'new'."""
    cautions: tuple[str, ...]
    """Why the row lies outside the evaluator's experience, or empty."""

    @property
    def errors(self) -> FloatArray:
        return relative_errors(self.predicted, self.targets)


def _positions(scores: Scores, evaluator: Evaluator) -> list[int | None]:
    return [scores.audit.positions.get((name_key(plant), year)) for plant, year in evaluator.rows]


def is_current(scores: Scores) -> bool:
    """Whether the evaluator's settings and rows are still as it was trained. New rows do not outdate it."""
    evaluator = scores.audit.evaluator
    if evaluator is None or evaluator.settings != scores.audit.evaluator_settings:
        return False
    rows = [at for at in _positions(scores, evaluator) if at is not None]
    targets = targets_of(scores, evaluator.settings.target)
    return sample_fingerprint(inputs_of(scores)[rows], targets[rows]) == evaluator.fingerprint


@lru_cache(maxsize=2)
def verdicts(scores: Scores) -> Verdicts | None:
    """None where there is no evaluator, or it is out of date."""
    evaluator = scores.audit.evaluator
    if evaluator is None or not is_current(scores):
        return None
    machine, inputs = evaluator.machine, np.nan_to_num(inputs_of(scores))
    tested = dict(zip(_positions(scores, evaluator), evaluator.is_test, strict=True))
    roles = ["new" if at not in tested else "test" if tested[at] else "training" for at in range(len(inputs))]

    columns = input_columns(scores)
    beyond = np.maximum(inputs - machine.inputs.max(axis=0), machine.inputs.min(axis=0) - inputs)
    unfamiliar = (beyond > RANGE_MARGIN) | (scores.outside[:, columns] & (np.array(roles) == "new")[:, None])
    far = np.sqrt(squared_distances(inputs, machine.inputs).min(axis=1)) > evaluator.reach

    def caution(row: int) -> str:
        if not scores.complete[row]:
            return ""
        if names := [scores.indicators[columns[at]].name for at in np.flatnonzero(unfamiliar[row])]:
            return f"beyond the training rows in {quoted(names, 3)}"
        return "unlike any training row" if far[row] else ""

    predicted = np.where(scores.complete, machine.predict(inputs), np.nan)
    targets = targets_of(scores, evaluator.settings.target)
    return Verdicts(predicted, targets, tuple(roles), tuple(map(caution, range(len(inputs)))))
