"""How much of the linear model to mix into a committee of networks."""

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.models.drift import discount_levels
from engine.networks.linear import LinearFit

_LEAST, _MOST = 0.05, 0.9
_HEDGES = np.linspace(0, 0.15, 16)
_PRICE_OF_HEDGE = 0.04
"""The share by which a hedge may raise the held-out squared error."""


def linear_share(networks: FloatArray, straight: FloatArray, linear: LinearFit) -> float:
    """The linear model's share, given the held-out runs of the networks and of that model."""
    record = linear.record
    rows = linear.scored & np.isfinite(networks)
    table = np.column_stack([record.target - networks, straight - networks])[rows]
    driftless = discount_levels(table, record.block_rows, linear.structure.level_weight)
    share = max(_assured(table[:, 0], table[:, 1], record.folds[rows]), _hedge(*driftless.T))
    return 0.0 if share < _LEAST else min(share, _MOST)


def _assured(shortfall: FloatArray, offer: FloatArray, folds: IntArray) -> float:
    """The least-squares share less twice its jackknife standard error.

    Held-out runs come from one or two members, and so understate the whole committee.
    """
    folds = np.unique(folds, return_inverse=True)[1]
    matched, offered = np.bincount(folds, shortfall * offer), np.bincount(folds, offer**2)
    without_each = (matched.sum() - matched) / (offered.sum() - offered + 1e-300)
    standard_error = np.sqrt((len(matched) - 1) * without_each.var())
    return float(matched.sum() / (offered.sum() + 1e-300) - 2 * standard_error)


def _hedge(shortfall: FloatArray, offer: FloatArray) -> float:
    """A small share that costs next to nothing on the folds.

    A fold has training rows on both sides, but the future has not. There the plant has moved on, and a
    straight line suffers less from that than a network does.
    """
    errors = np.array([np.mean((shortfall - share * offer) ** 2) for share in _HEDGES])
    return float(_HEDGES[errors <= (1 + _PRICE_OF_HEDGE) * errors[0]].max())
