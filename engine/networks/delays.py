"""Picking delayed inputs one at a time, from the products of all candidates."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray
from engine.data.tags import Role, Tag
from engine.models.lags import Lag
from engine.models.ridge import best_penalty, held_out_errors

_INPUTS_KEPT = 20
"""Up to this many inputs are all kept: one may act only together with another, which no regression shows."""
_FURTHER_LAGS = 20
_LEAST_GAIN = 0.01


def clearly_better(errors: FloatArray, reference: FloatArray) -> bool:
    """Whether errors by fold are lower in total by a margin, and by more than the folds disagree."""
    gains = reference - errors
    standard_error = gains.std(ddof=1) / np.sqrt(len(gains))
    return bool(gains.sum() > _LEAST_GAIN * reference.sum() and gains.mean() > 1.5 * standard_error)


def choose_delays(products: FloatArray, candidates: Sequence[Lag], tags: Sequence[Tag]) -> tuple[Lag, ...]:
    """Give each input its best delay, then add further ones while they help on unseen folds.

    `products` are those of a table of ones, two columns for each candidate, and the target.
    """
    inputs = np.array([lag.input for lag in candidates])
    undelayed = [position for position, lag in enumerate(candidates) if lag.delay == 0]
    selection = _Selection(products, undelayed)
    if len(undelayed) > _INPUTS_KEPT:
        selection.chosen = [position for position in undelayed if tags[inputs[position]].role == Role.CONTROL]
        while len(selection.chosen) < _INPUTS_KEPT:
            unused = ~np.isin(inputs, inputs[selection.chosen])
            selection.chosen.append(int(np.argmax(np.where(unused, selection.gains(selection.chosen), -1))))
    for _ in range(2):
        selection.retime(inputs)
    for _ in range(_FURTHER_LAGS):
        ranked = np.argsort(-selection.gains(selection.chosen), kind="stable")[:3].tolist()
        if not any(
            selection.adopt([*selection.chosen, extra]) for extra in ranked if extra not in selection.chosen
        ):
            break
        selection.retime(inputs)
    return tuple(sorted(candidates[position] for position in selection.chosen))


class _Selection:
    def __init__(self, products: FloatArray, chosen: list[int]) -> None:
        self.products, self.chosen = products, chosen
        self.total = products.sum(axis=0)
        self.penalty = min(max(best_penalty(self._products_of(chosen)), 1e-4), 1e-2)

    def gains(self, given: list[int]) -> FloatArray:
        """How far each candidate would lower the sum of squares of a regression on the given ones."""
        columns, ridge = _columns(given), self.penalty * self.total[0, 0]
        cross = self.total[columns]
        explained = np.linalg.solve(cross[:, columns] + ridge * np.eye(len(columns)), cross)
        covariance = self.total[-1] - cross[:, -1] @ explained
        variance = np.maximum(self.total.diagonal() - (cross * explained).sum(axis=0), 0) + ridge
        return np.asarray((covariance**2 / variance)[1:-1].reshape(-1, 2).sum(axis=1))

    def retime(self, inputs: FloatArray) -> None:
        """Offer each chosen lag the best other delay of the same input."""
        for place, position in enumerate(list(self.chosen)):
            others = self.chosen[:place] + self.chosen[place + 1 :]
            gains = np.where(inputs == inputs[position], self.gains(others), -1)
            gains[others] = -1
            if (best := int(np.argmax(gains))) != position:
                self.adopt([*others[:place], best, *others[place:]])

    def adopt(self, trial: list[int]) -> bool:
        errors, reference = (
            held_out_errors(self._products_of(c), self.penalty) for c in (trial, self.chosen)
        )
        if better := clearly_better(errors, reference):
            self.chosen = trial
        return better

    def _products_of(self, chosen: list[int]) -> FloatArray:
        columns = np.array([*_columns(chosen), -1])
        return self.products[:, columns[:, None], columns]


def _columns(chosen: list[int]) -> list[int]:
    return [0, *(1 + 2 * position + power for position in chosen for power in (0, 1))]
