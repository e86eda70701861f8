"""The order and settings of a test's runs: a Bayesian D-optimal design under drift, by row exchange.

A tabulated design cannot leave out a corner that starves the flame, fit any number of runs, or start small
and widen. The priors on bends and interactions are DuMouchel and Jones's device for giving them the runs that
the slopes can spare.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from engine.core.arrays import BoolArray, FloatArray

_MOST_CANDIDATES = 729  # At each width.
_FIRST_WIDTH = 0.4  # Of the way to a control's limit. A smaller move is lost in a damper's sticking.
_WIDTHS = 5  # Runs, from the first that moves anything to the first that may reach the limits.
_STARTS, _SWEEPS = 4, 4  # More of either hardly changes the standard errors.
_SECOND_ORDER = 1.0  # A bend or an interaction is worth finding if it is as large as one run's noise.
_RUNS_A_FACTOR, _OTHER_RUNS = 1.5, 7  # With fewer, a third baseline costs more than it tells of the drift.
_VAGUE = 1e-6


@dataclass(frozen=True)
class Noise:
    """The variance of a run's mean, and that which the drift gains from one run to the next."""

    white: float
    drift: float

    def precision(self, runs: int) -> FloatArray:
        order = np.arange(runs)
        return np.asarray(
            np.linalg.inv(self.white * np.eye(runs) + self.drift * np.minimum.outer(order, order))
        )


def candidates(levels: Sequence[int], seed: int) -> tuple[FloatArray, FloatArray]:
    """Each candidate's width, and its corner: each factor at one of so many `levels` from −1 to 1."""
    values, widths = [np.linspace(-1, 1, count) for count in levels], np.linspace(_FIRST_WIDTH, 1, _WIDTHS)
    if math.prod(levels) <= _MOST_CANDIDATES:
        corners = np.tile(list(product(*values)), (_WIDTHS, 1))
    else:
        random = np.random.default_rng(seed)
        corners = np.column_stack([random.choice(each, _WIDTHS * _MOST_CANDIDATES) for each in values])
    return widths.repeat(len(corners) // _WIDTHS), corners


def _terms(coded: FloatArray, screening: bool) -> FloatArray:
    pairs = (
        []
        if screening
        else [*((n, n) for n in range(coded.shape[1])), *combinations(range(coded.shape[1]), 2)]
    )
    return np.column_stack([np.ones(len(coded)), coded, *(coded[:, a] * coded[:, b] for a, b in pairs)])


def _prior(terms: int, factors: int, noise: Noise) -> FloatArray:
    weights = np.where(np.arange(terms) <= factors, _VAGUE, 1 / _SECOND_ORDER**2)
    return np.diag(weights / (noise.white + noise.drift))


def slope_errors(coded: FloatArray, noise: Noise, screening: bool) -> FloatArray:
    """The standard error of each factor's slope, from runs at these (runs, factors)."""
    terms, factors = _terms(coded, screening), coded.shape[1]
    information = terms.T @ noise.precision(len(coded)) @ terms + _prior(terms.shape[1], factors, noise)
    return np.asarray(np.sqrt(np.diag(np.linalg.inv(information))[1 : 1 + factors]))


def design(
    coded: FloatArray, widths: FloatArray, runs: int, noise: Noise, screening: bool, seed: int
) -> list[int]:
    """The candidate for each run. The first candidate is the baseline, which opens, halves and closes it.

    The runs may be wider one by one, and reach the full width before half of them are spent.
    """
    widest = np.interp(range(runs), [1, min(_WIDTHS, runs // 2 - 1)], [_FIRST_WIDTH, 1])
    allowed = widths <= widest[:, None] + 1e-9
    baselines = [0, -1, runs // 2] if runs >= _RUNS_A_FACTOR * coded.shape[1] + _OTHER_RUNS else [0, -1]
    allowed[:, 0], allowed[baselines] = False, False
    allowed[~allowed.any(axis=1), 0] = True
    terms, random = _terms(coded, screening), np.random.default_rng(seed)
    prior = _prior(terms.shape[1], coded.shape[1], noise)
    tries = [_exchange(terms, allowed, noise.precision(runs), prior, random) for _ in range(_STARTS)]
    return max(tries)[1]


def _exchange(
    terms: FloatArray,
    allowed: BoolArray,
    precision: FloatArray,
    prior: FloatArray,
    random: np.random.Generator,
) -> tuple[float, list[int]]:
    """From a random start, give each run in turn the candidate that adds most information."""
    chosen = [int(random.choice(np.flatnonzero(options))) for options in allowed]
    for _, run in product(range(_SWEEPS), range(len(chosen))):
        rows, weight = terms[chosen], precision[run, run]
        # With correlated noise, a run informs by how it differs from what its neighbours predict.
        news = precision[run] @ rows / weight
        without = rows.T @ precision @ rows + prior - weight * np.outer(news, news)
        offered = terms - (rows[run] - news)
        gains = np.sum(offered @ np.linalg.inv(without) * offered, axis=1)
        chosen[run] = int(np.argmax(np.where(allowed[run], gains, -np.inf)))
    rows = terms[chosen]
    return float(np.linalg.slogdet(rows.T @ precision @ rows + prior)[1]), chosen
