"""The choices of method that a report must name, since they can change weights and verdicts."""

from enum import StrEnum

CONSISTENT_BELOW = 0.1


class _Choice(StrEnum):
    @property
    def label(self) -> str:
        return _LABELS[self]


class Method(_Choice):
    """How a matrix gives weights."""

    EIGENVECTOR = "eigenvector"
    GEOMETRIC = "geometric"
    COLUMN_MEAN = "column-mean"


class RandomIndex(_Choice):
    """Whose table gives the mean consistency index of random matrices."""

    SAATY_1980 = "saaty1980"
    SAATY_2005 = "saaty2005"
    ALONSO_LAMATA = "alonso-lamata"

    def of_size(self, size: int) -> float:
        """RI for three or more items. Above 15 it is Alonso and Lamata's fit, whichever the table."""
        return _TABLES[self][size - 3] if size <= 15 else (1.7699 * size - 4.3513) / (size - 1)


class Merging(_Choice):
    """What is averaged over the experts."""

    JUDGMENTS = "judgments"
    WEIGHTS = "weights"


_LABELS: dict[StrEnum, str] = {
    Method.EIGENVECTOR: "Principal eigenvector",
    Method.GEOMETRIC: "Row geometric mean",
    Method.COLUMN_MEAN: "Column-normalised mean",
    RandomIndex.SAATY_1980: "Saaty 1980",
    RandomIndex.SAATY_2005: "Saaty 2005",
    RandomIndex.ALONSO_LAMATA: "Alonso-Lamata",
    Merging.JUDGMENTS: "Geometric mean of judgments",
    Merging.WEIGHTS: "Mean of weights",
}

_TABLES = {
    RandomIndex.SAATY_1980: (0.58, 0.90, 1.12, 1.24, 1.32, 1.41, 1.45, 1.49, 1.51, 1.48, 1.56, 1.57, 1.59),
    RandomIndex.SAATY_2005: (0.52, 0.89, 1.11, 1.25, 1.35, 1.40, 1.45, 1.49, 1.52, 1.54, 1.56, 1.58, 1.59),
    RandomIndex.ALONSO_LAMATA: (
        0.5247, 0.8816, 1.1086, 1.2479, 1.3417, 1.4057, 1.4499, 1.4854, 1.5140, 1.5365, 1.5551, 1.5713, 1.5838
    ),
}  # fmt: skip
