"""The lowest steady NOx, or the lowest cost, by the cross-entropy method.

The envelope has no gradient and a model may have several minima, while a few hundred candidates cost hardly
more than one.
"""

import numpy as np

from engine.advisor.optimisation.bounds import Bounds
from engine.advisor.optimisation.surface import Surface
from engine.core.arrays import BoolArray, FloatArray

_FIRST_CANDIDATES = 300  # For each three controls, so that no valley is missed.
_CANDIDATES = 100  # In each later round.
_BEYOND = 0.15  # Drawing past the range, and clipping, tries its edges, where the best setting often lies.
_WIDENING = 1.5  # Keeps the search from closing in too soon.
_ELITE = 12  # About the best tenth, as is usual for the method.
_ROUNDS = 6  # By then the elite lies within a stop or two.
# As a share of NOx, for crossing a control's whole range: of two equal settings, the nearer wins.
_COST_OF_MOVING = 0.002
# As a share of the envelope's radius. Where load or coal put a unit at the edge, any move leads a little out.
_EDGE_ROOM = 0.15


def judge(surface: Surface, bounds: Bounds, settings: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each candidate's cost, and how far it breaks the constraints and the envelope, or 0."""
    modelled = surface.modelled(settings, cautious=True)
    cost = modelled[0].mean(axis=1)
    if bounds.cost:
        cost = bounds.cost(settings, cost)
    return cost, bounds.excess_of(modelled).sum(axis=0) + extrapolation(surface, settings)


def extrapolation(surface: Surface, settings: FloatArray) -> FloatArray:
    """How far each candidate lies beyond the envelope, or 0. A unit at its edge may still move along it."""
    distances = surface.distance(np.vstack([surface.unmoved, settings]))
    return np.asarray((distances[1:] - max(distances[0] + _EDGE_ROOM, 1)).clip(0))


def best_settings(
    surface: Surface, bounds: Bounds, free: BoolArray, seed: int, fixed: FloatArray | None = None
) -> tuple[FloatArray, bool]:
    """The best values of the `free` controls, and whether they keep bounds. Others stay or are `fixed`."""
    random = np.random.default_rng(seed)
    low, high, grain, present = (
        values[free] for values in (bounds.low, bounds.high, bounds.grain, surface.present)
    )
    span = np.maximum(high - low, grain)
    base = surface.unmoved if fixed is None else fixed
    drawn = low + span * random.uniform(
        -_BEYOND, 1 + _BEYOND, (_FIRST_CANDIDATES * max(free.sum() // 3, 1), len(low))
    )
    drawn[0] = present
    kept = np.empty((0, len(low) + 2))
    for _ in range(_ROUNDS if free.any() else 1):
        values = np.unique((np.round(drawn / grain) * grain).round(10).clip(low, high), axis=0)
        settings = np.tile(base, (len(values), 1))
        settings[:, free] = values
        cost, excess = judge(surface, bounds, settings)
        cost += _COST_OF_MOVING * np.abs(cost) * np.sum(np.abs(values - present) / span, axis=1)
        # Rows sort by excess and then by cost, so any candidate that keeps the bounds beats all that do not.
        kept = np.unique(np.vstack([kept, np.column_stack([excess, cost, values])]), axis=0)[:_ELITE]
        elite = kept[:, 2:]
        mixing = random.standard_normal((_CANDIDATES, len(elite))) / np.sqrt(len(elite))
        jitter = grain * random.standard_normal((_CANDIDATES, len(low)))
        drawn = elite[0] + _WIDENING * mixing @ (elite - elite.mean(axis=0)) + jitter
    best = base.copy()
    best[free] = kept[0, 2:]
    return best, bool(kept[0, 0] == 0)
