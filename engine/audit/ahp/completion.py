"""Filling the gaps of a judgment matrix with the values that minimise its principal eigenvalue.

After Bozóki, Fülöp and Rónyai (2010): the eigenvalue is convex in the logarithms of the gaps, and has
a single minimum exactly when the judgments connect all items.
"""

import numpy as np

from engine.core.arrays import FloatArray, IntArray

_MOST_STEPS = 100


def principal(matrix: FloatArray) -> tuple[float, FloatArray]:
    """The largest eigenvalue of a positive matrix, and its eigenvector scaled to a sum of 1."""
    values, vectors = np.linalg.eig(matrix)
    largest = np.argmax(values.real)
    vector = np.abs(vectors[:, largest])
    return float(values[largest].real), vector / vector.sum()


def islands(matrix: FloatArray) -> list[list[int]]:
    """The sets of items that judgments connect, directly or through other items. A gap is NaN."""
    reach = ~np.isnan(matrix)
    for _ in range(len(matrix).bit_length()):
        reach = reach @ reach
    return [np.flatnonzero(row).tolist() for item, row in enumerate(reach) if row.argmax() == item]


def completed(matrix: FloatArray) -> FloatArray:
    """The connected matrix with its gaps filled, by Newton's method."""
    known = ~np.isnan(matrix)
    if known.all():
        return matrix
    # Dividing out the least-squares weights changes no eigenvalue. It leaves entries near 1 however far
    # the weights are spread, and makes 1 a good first guess for every gap.
    logs = np.log(np.where(known, matrix, 1))
    laplacian = np.diag(known.sum(axis=1)) - known
    log_weights = np.linalg.solve(laplacian + 1.0, logs.sum(axis=1))
    log_ratios = log_weights[:, None] - log_weights
    logs = np.where(known, logs - log_ratios, 0)

    rows, columns = np.nonzero(np.triu(~known))
    for _ in range(_MOST_STEPS):
        value, gradient, hessian = _derivatives(np.exp(logs), rows, columns)
        step = np.zeros_like(logs)
        step[rows, columns] = -np.linalg.solve(hessian, gradient)
        step -= step.T
        step /= max(1, np.abs(step).max())
        while np.abs(step).max() > 1e-6 and principal(np.exp(logs + step))[0] > value:
            step /= 2
        logs += step
        if np.abs(step).max() <= 1e-6:
            break
    return np.where(known, matrix, np.exp(logs + log_ratios))


def _derivatives(matrix: FloatArray, i: IntArray, j: IntArray) -> tuple[float, FloatArray, FloatArray]:
    """The principal eigenvalue, with its gradient and Hessian in the logarithms of the cells (i, j).

    With right and left eigenvectors w and u, uᵀw = 1, and S the group inverse of λI − A:
    λₖ = uᵀAₖw, and λₖₗ = uᵀAₖₗw + uᵀAₖSAₗw + uᵀAₗSAₖw, where subscripts are derivatives.
    """
    value, right = principal(matrix)
    left = principal(matrix.T)[1]
    left /= left @ right
    unit, projector = np.eye(len(matrix)), np.outer(right, left)
    group_inverse = np.linalg.inv(value * unit - matrix + projector) - projector

    above, below = matrix[i, j], matrix[j, i]
    on_right = unit[:, i] * above * right[j] - unit[:, j] * below * right[i]
    on_left = unit[:, j] * above * left[i] - unit[:, i] * below * left[j]
    coupling = on_left.T @ group_inverse @ on_right
    forward, backward = left[i] * above * right[j], left[j] * below * right[i]
    return value, forward - backward, np.diag(forward + backward) + coupling + coupling.T
