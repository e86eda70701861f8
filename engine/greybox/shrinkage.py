"""How far coefficients are drawn towards zero."""

import numpy as np

from engine.core.arrays import FloatArray

_STRENGTH = 0.1
_LEAST = 1e-9


def ridge_for(gram: FloatArray) -> FloatArray:
    """What to add to the mean products of (a constant, terms of unit spread, the target).

    Plant tags move together, so least squares likes large terms that cancel, and these come apart when one
    sensor drifts. The penalty is in proportion to the share of the target's variance left unexplained:
    an equation that fits exactly keeps its exact coefficients.
    """
    terms = np.eye(len(gram))
    terms[0, 0] = terms[-1, -1] = 0.0
    moment = gram[:-1, -1]
    unexplained = gram[-1, -1] - moment @ np.linalg.solve((gram + _LEAST * terms)[:-1, :-1], moment)
    variance = gram[-1, -1] - moment[0] ** 2 / gram[0, 0]
    share = max(unexplained, 0.0) / variance if variance > 0 else 1.0
    return np.asarray((_LEAST + _STRENGTH * share) * terms)
