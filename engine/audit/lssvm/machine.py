"""Least-squares support vector regression with a Gaussian kernel."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray

# Smaller kernel values change nothing in double precision, and their products are slow subnormal numbers.
_SMALLEST_EXPONENT = -50.0


def squared_distances(a: FloatArray, b: FloatArray) -> FloatArray:
    """‖aᵢ − bⱼ‖², summed column by column: the shortcut through a·b loses the distance of near twins."""
    total = np.zeros((len(a), len(b)))
    for ours, theirs in zip(a.T, b.T, strict=True):
        total += (ours[:, None] - theirs) ** 2
    return total


def kernel(distances: FloatArray, sigma: float | FloatArray) -> FloatArray:
    """K(x, z) = exp(−‖x − z‖² / (2σ²)), from squared distances."""
    exponent = distances / (-2.0 * sigma**2)
    values = np.zeros_like(exponent)
    np.exp(exponent, out=values, where=exponent > _SMALLEST_EXPONENT)
    return values


def solve(gram: FloatArray, targets: FloatArray, c: float) -> tuple[float, FloatArray]:
    """b and α of [[0, 1ᵀ], [1, K + I/C]] [b; α] = [0; y], with b eliminated."""
    sides = np.column_stack([np.ones_like(targets), targets])
    of_ones, of_targets = np.linalg.solve(gram + np.eye(len(targets)) / c, sides).T
    bias = float(of_targets.sum() / of_ones.sum())
    return bias, of_targets - bias * of_ones


@dataclass(frozen=True, eq=False)
class Machine:
    """A trained LSSVM: y(x) = b + Σ αᵢ K(x, xᵢ)."""

    c: float
    sigma: float
    inputs: FloatArray
    alpha: FloatArray
    bias: float

    def predict(self, inputs: FloatArray) -> FloatArray:
        return kernel(squared_distances(inputs, self.inputs), self.sigma) @ self.alpha + self.bias


def fit(inputs: FloatArray, targets: FloatArray, c: float, sigma: float) -> Machine:
    bias, alpha = solve(kernel(squared_distances(inputs, inputs), sigma), targets, c)
    return Machine(c, sigma, inputs, alpha, bias)
