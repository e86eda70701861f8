"""Who differs on what."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from engine.audit.ahp.scale import is_equal
from engine.audit.ahp.weighting import GroupWeights
from engine.core.arrays import FloatArray

# Goepel's bands of the consensus indicator.
_BANDS = ((0.875, "very high"), (0.75, "high"), (0.625, "moderate"), (0.5, "low"), (0.0, "very low"))


@dataclass(frozen=True, eq=False)
class Difference:
    """The experts' answers on one pair."""

    a: str
    b: str
    answers: FloatArray
    """In the order of `GroupWeights.opinions`; NaN where an expert gave none."""

    @property
    def spread(self) -> float:
        """The largest answer over the smallest."""
        return float(np.nanmax(self.answers) / np.nanmin(self.answers))

    @property
    def opposed(self) -> bool:
        """Whether each of the two items is some expert's winner."""
        return bool(np.nanmin(self.answers) < 1 < np.nanmax(self.answers))


def differences(part: GroupWeights) -> list[Difference]:
    """The pairs on which the experts differ, the widest difference first."""
    names = part.group.names
    found = (
        Difference(names[i], names[j], np.array([own.matrix[i, j] for _, own in part.opinions]))
        for i, j in combinations(range(len(names)), 2)
    )
    answered = (difference for difference in found if not np.isnan(difference.answers).all())
    return sorted((d for d in answered if not is_equal(d.spread)), key=lambda d: -round(d.spread, 9))


def consensus_text(part: GroupWeights) -> str:
    """How far the experts agree, and the weight that lies furthest from the panel's. Empty for one expert."""
    if part.consensus is None or part.weights is None:
        return ""
    band = next(word for least, word in _BANDS if part.consensus >= least)
    text = f"Consensus is {band} ({part.consensus:.0%})."
    experts = [(expert.name, own.result.weights) for expert, own in part.opinions if own.result]
    gaps = np.abs(np.array([weights for _, weights in experts]) - part.weights)
    who, item = np.unravel_index(gaps.argmax(), gaps.shape)
    if gaps[who, item] < 0.005:
        return text
    name, weights = experts[who]
    return (
        f"{text} {name} differs most, giving '{part.group.names[item]}' {weights[item]:.0%} "
        f"where the panel gives {part.weights[item]:.0%}."
    )
