"""The joint envelope: the combinations of inputs that the data has seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.text import figure
from engine.plant.mills import running_floors
from engine.plant.tag import Quantity, Tag

_LANDMARKS = 1200  # Each is saved with the model, and costs a distance for every row that is judged.
_PROBES = 4 * _LANDMARKS + 1  # The rows whose distances set the reach; most lie between landmarks.
_TIME_BLOCKS = 10  # Each tenth of the data stands in for a new period, and is measured from the other nine.
_REACHED_SHARE = 0.98  # Of a block's rows, so that a few odd ones do not set the reach.
_LEAST_REACH = 0.25  # In standard deviations. Data that repeats its rows would otherwise have none.
_RANGE_MARGIN = 0.05  # A value just past the range of the data is no new operation.
_CHUNK_ROWS = 2000  # Bounds the memory of the table of distances.
# Tags that agree almost exactly would otherwise turn their rounding into a large distance.
_VARIANCE_FLOOR = 0.01


@dataclass(frozen=True)
class Stray:
    """An input that is to blame for `rows` rows: its median `value` on them, and the range of the data."""

    column: int
    rows: int
    value: float
    low: float
    high: float

    def clause(self, tags: Sequence[Tag]) -> str:
        """For the middle of a sentence. `tags` are the model's inputs."""
        tag = tags[self.column]
        unit = tag.unit if tag.unit in ("", "%", "°") else f" {tag.unit}"
        if tag.quantity is Quantity.MILL and self.value <= running_floors([tag], [self.high])[0]:
            return f"'{tag.title}' showed its mill out of service"
        was = f"'{tag.title}' was about {figure(self.value)}{unit}"
        if self.low <= self.value <= self.high:
            return f"{was}, in a new combination of inputs"
        return f"{was}, where the data spans {figure(self.low)} to {figure(self.high)}{unit}"


@dataclass(frozen=True, eq=False)
class Envelope:
    """A row is inside if each tag is within its range, and the row is within `reach` of a landmark.

    Landmarks are rows of the data. Distances are Mahalanobis', so that parting two tags that have always
    moved together counts for much. `columns` says which of the input tags the envelope covers.
    """

    columns: tuple[int, ...]
    low: FloatArray
    high: FloatArray
    whitening: FloatArray
    landmarks: FloatArray
    reach: float

    def distance(self, inputs: FloatArray) -> FloatArray:
        """For each of (rows, input tags): up to 1 inside, over 1 outside, NaN where a tag is missing."""
        values = inputs[:, list(self.columns)]
        present = np.isfinite(values).all(axis=1)
        values = values[present]
        margin = np.maximum(_RANGE_MARGIN * (self.high - self.low), 1e-9)
        beyond = np.maximum(self.low - values, values - self.high) / margin
        nearest = np.empty(len(values))
        for rows, squares in _squared_distances((values - self.low) @ self.whitening, self.landmarks):
            nearest[rows] = squares.min(axis=1)
        distance = np.full(len(inputs), np.nan)
        distance[present] = np.maximum(np.sqrt(nearest.clip(0)) / self.reach, beyond.max(axis=1, initial=0))
        return distance

    def contains(self, inputs: FloatArray) -> BoolArray:
        return self.distance(inputs) <= 1

    def most_to_blame(self, inputs: FloatArray) -> list[Stray]:
        """Why these (rows, input tags) lie outside, the input that is the worst on most rows first.

        A row's worst input is the one furthest out of range or, failing that, furthest from what the others
        suggest. Any other that is clearly out of range shares the blame.
        """
        values = inputs[:, list(self.columns)]
        values = values[np.isfinite(values).all(axis=1)]
        if not values.size:
            return []
        beyond = np.maximum(self.low - values, values - self.high) / np.maximum(self.high - self.low, 1e-12)
        offsets = (values - self.low) @ self.whitening - self.landmarks.mean(axis=0)
        pulls = (offsets @ self.whitening.T) ** 2 / np.maximum(np.sum(self.whitening**2, axis=1), 1e-300)
        worst = np.where(beyond.max(axis=1) > 0, beyond.argmax(axis=1), pulls.argmax(axis=1))
        strays = []
        for place in np.argsort(-np.bincount(worst, minlength=len(self.columns)), kind="stable"):
            if len(blamed := values[(worst == place) | (beyond[:, place] > _RANGE_MARGIN), place]):
                # A value that was read: between one too low and one too high lies an ordinary one.
                value = float(np.quantile(blamed, 0.5, method="lower"))
                low, high = float(self.low[place]), float(self.high[place])
                strays.append(Stray(self.columns[place], len(blamed), value, low, high))
        return strays


def fit_envelope(inputs: FloatArray, columns: Sequence[int] | None = None) -> Envelope:
    """The envelope of (rows, input tags) in time order, over `columns` or else all of them."""
    covered = list(range(inputs.shape[1]) if columns is None else columns)
    values = inputs[:, covered]
    values = values[np.isfinite(values).all(axis=1)]
    low, high = values.min(axis=0), values.max(axis=0)
    scale = np.where(high > low, values.std(axis=0), 1.0)
    standard = (values - values.mean(axis=0)) / scale
    variances, axes = np.linalg.eigh(standard.T @ standard / len(values))
    whitening = axes / np.sqrt(variances.clip(0) + _VARIANCE_FLOOR) / scale[:, None]
    picked, probed = evenly(len(values), _LANDMARKS), evenly(len(values), _PROBES)
    landmarks, probes = (values[picked] - low) @ whitening, (values[probed] - low) @ whitening

    # A row always lies close to the rows just before it, so the reach is set by landmarks of other times.
    nearest = np.empty(len(probes))
    probe_blocks, landmark_blocks = (rows * _TIME_BLOCKS // len(values) for rows in (probed, picked))
    for rows, squares in _squared_distances(probes, landmarks):
        squares[probe_blocks[rows, None] == landmark_blocks] = np.inf
        nearest[rows] = squares.min(axis=1)
    blocks = (nearest[probe_blocks == block] for block in np.unique(probe_blocks))
    needs = sorted(np.quantile(squares, _REACHED_SHARE) for squares in blocks)
    # The second greatest, because one odd period, such as a start-up, must not stretch the whole envelope.
    reach = float(np.sqrt(max(needs[-2], 0)))
    return Envelope(tuple(covered), low, high, whitening, landmarks, max(reach, _LEAST_REACH))


def evenly(rows: int, most: int) -> IntArray:
    """At most `most` row numbers, evenly spread."""
    return np.linspace(0, rows - 1, min(rows, most)).astype(np.int64)


def _squared_distances(points: FloatArray, landmarks: FloatArray) -> Iterator[tuple[slice, FloatArray]]:
    norms = np.sum(landmarks**2, axis=1)
    for start in range(0, len(points), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        squares = (-2 * points[rows]) @ landmarks.T
        squares += norms
        squares += np.sum(points[rows] ** 2, axis=1, keepdims=True)
        yield rows, squares
