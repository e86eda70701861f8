"""An acceptance check in the manner of US EPA Performance Specification 16. It is no certification."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.errors import InputError

LEVELS = ("Low", "Middle", "High")
BLOCKS_PER_LEVEL = 9

_FEWEST_BLOCK_ROWS = 2


@dataclass(frozen=True)
class Criterion:
    """One line of the check. `passed` is None where it cannot be judged."""

    name: str
    value: float
    requirement: str
    passed: bool | None


@dataclass(frozen=True, eq=False)
class Acceptance:
    """Paired block means of the analyser (`reference`) and the model, in ppm where `in_ppm`."""

    reference: FloatArray
    model: FloatArray
    in_ppm: bool = True

    @property
    def mean_difference(self) -> float:
        return float(np.mean(self.reference - self.model))

    @property
    def confidence_coefficient(self) -> float:
        """`cc = t₀.₉₇₅ s_d / √n`."""
        from scipy.special import stdtrit

        pairs = len(self.reference)
        return float(stdtrit(pairs - 1, 0.975) * np.std(self.reference - self.model, ddof=1) / np.sqrt(pairs))

    @property
    def relative_accuracy_percent(self) -> float:
        """`RA = 100 (|mean d| + cc) / mean(reference)`."""
        level = abs(float(self.reference.mean()))
        return 100 * (abs(self.mean_difference) + self.confidence_coefficient) / level if level else np.inf

    @property
    def variance_ratio(self) -> float:
        return float(self.model.var() / self.reference.var()) if np.ptp(self.reference) else np.inf

    @property
    def correlation(self) -> float:
        varies = np.ptp(self.reference) > 0 and np.ptp(self.model) > 0
        return float(np.corrcoef(self.reference, self.model)[0, 1]) if varies else 0.0

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        from scipy.special import fdtri

        bias, cc = abs(self.mean_difference), self.confidence_coefficient
        critical = float(fdtri(len(self.model) - 1, len(self.model) - 1, 0.95))
        ratio = self.variance_ratio
        return (
            self._accuracy(),
            Criterion("Bias (ppm)" if self.in_ppm else "Bias", bias, f"at most {cc:.3g}", bias <= cc),
            Criterion("Variance ratio F", ratio, f"at most {critical:.3g}", ratio <= critical),
            Criterion("Correlation r", self.correlation, "at least 0.8", self.correlation >= 0.8),
        )

    @property
    def verdict(self) -> str:
        failed = sum(criterion.passed is False for criterion in self.criteria)
        if failed:
            return f"The model fails {failed} of the {len(self.criteria)} criteria."
        judged = all(criterion.passed for criterion in self.criteria)
        return "The model passes the check." if judged else "The model's accuracy cannot be judged."

    def _accuracy(self) -> Criterion:
        name, accuracy, level = "Relative accuracy (%)", self.relative_accuracy_percent, self.reference.mean()
        if not self.in_ppm:
            verdict = None if 10 < accuracy <= 20 else accuracy <= 10
            return Criterion(name, accuracy, "at most 10 or 20, by the level in ppm", verdict)
        if level < 10:
            difference = abs(self.mean_difference)
            return Criterion("Mean difference (ppm)", difference, "at most 2", difference <= 2)
        limit = 10 if level > 100 else 20
        return Criterion(name, accuracy, f"at most {limit}", accuracy <= limit)


def check_acceptance(
    measured: FloatArray, predicted: FloatArray, load: FloatArray, ppm_per_unit: float | None
) -> Acceptance:
    """The check on 27 block means: nine in time order from each third of the rows by load, lowest first."""
    rows = np.flatnonzero(np.isfinite(measured) & np.isfinite(predicted) & np.isfinite(load))
    needed = len(LEVELS) * BLOCKS_PER_LEVEL * _FEWEST_BLOCK_ROWS
    if len(rows) < needed:
        raise InputError(
            f"The acceptance check needs {needed} measured rows, and there are {len(rows)}. "
            "Lengthen the test period or load more data."
        )
    levels = np.array_split(rows[np.argsort(load[rows], kind="stable")], len(LEVELS))
    blocks = [block for level in levels for block in np.array_split(np.sort(level), BLOCKS_PER_LEVEL)]
    reference, model = (
        np.array([values[block].mean() for block in blocks]) * (ppm_per_unit or 1.0)
        for values in (measured, predicted)
    )
    return Acceptance(reference, model, in_ppm=ppm_per_unit is not None)
