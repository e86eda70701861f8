"""What training a network leaves behind, and what it shows while it runs."""

from dataclasses import dataclass
from enum import StrEnum

from engine.core.arrays import FloatArray
from engine.models.dynamics import Dynamics
from engine.models.lags import Lag
from engine.models.model import Search
from engine.models.ratios import Ratio
from engine.models.transform import Transform
from engine.networks.deep import DeepNetwork
from engine.networks.network import Network
from engine.networks.settings import NetworkSettings


class Verdict(StrEnum):
    """What became of a network of one size, and why."""

    START = "start"
    NO_WORSE = "no-worse"
    PASSED = "passed"
    VALIDATES = "validates"
    TOO_LARGE = "too-large"
    FAILED = "failed"
    FAILED_TWICE = "failed-twice"
    VALIDATES_WORSE = "validates-worse"
    FITS_WORSE = "fits-worse"

    @property
    def accepted(self) -> bool:
        return self not in REJECTIONS

    @property
    def label(self) -> str:
        return _LABELS[self]


_LABELS = {
    Verdict.START: "Starting size",
    Verdict.NO_WORSE: "Accepted: no worse",
    Verdict.PASSED: "Accepted: L is within the limit",
    Verdict.VALIDATES: "Accepted: validates as well",
    Verdict.TOO_LARGE: "Accepted: the larger one has more weights than rows",
    Verdict.FAILED: "Rejected: L is over the limit",
    Verdict.FAILED_TWICE: "Rejected: L is over the limit, validates worse",
    Verdict.VALIDATES_WORSE: "Rejected: validates worse",
    Verdict.FITS_WORSE: "Rejected: over twice the squared training error",
}
REJECTIONS = {
    Verdict.FAILED: "failed the F-test",
    Verdict.FAILED_TWICE: "failed the F-test and was worse on the validation period",
    Verdict.VALIDATES_WORSE: "was worse on the validation period",
    Verdict.FITS_WORSE: "had over twice the squared training error",
}
"""The verdicts that reject a network, with words that follow "because it"."""


@dataclass(frozen=True)
class FTest:
    """The statistic L and its critical value, for `samples` independent rows."""

    statistic: float
    critical: float
    samples: float


@dataclass(frozen=True)
class PruningStep:
    """Errors are RMS, in the target's unit. A test is None at the start, and with too few samples."""

    nodes: int
    weights: int
    training_error: float
    validation_error: float
    published: FTest | None
    corrected: FTest | None
    verdict: Verdict


@dataclass(frozen=True, eq=False)
class Trace:
    """RMS errors after each Levenberg-Marquardt step, from the largest network down through the pruning.

    It is also the `detail` of the progress updates, for live plots.
    """

    training_errors: FloatArray
    validation_errors: FloatArray
    pruning: tuple[PruningStep, ...]


@dataclass(frozen=True)
class Structure:
    """What the members see, and the linear model from which each of them starts.

    `time_constants` and `periods` are those of its `Dynamics`. `level_weight` is 1 for a plant without drift.
    """

    lags: tuple[Lag, ...]
    time_constants: tuple[float, ...]
    ridge_penalty: float
    level_weight: float
    periods: tuple[float, ...] = ()
    ratios: tuple[Ratio, ...] = ()
    transform: Transform | None = None

    @property
    def dynamics(self) -> Dynamics:
        return Dynamics(self.time_constants, self.periods)


@dataclass(frozen=True, eq=False)
class NetworkFit:
    """The search's result, with the choices that a refit keeps. A linear model has no `weight_decay`."""

    search: Search[Network]
    settings: NetworkSettings
    structure: Structure
    weight_decay: float | None
    trace: Trace

    @property
    def pruning(self) -> tuple[PruningStep, ...]:
        return self.trace.pruning

    @property
    def hidden_nodes(self) -> int:
        """The size of the largest member."""
        return max(member.nodes for member in self.search.model.members)


@dataclass(frozen=True, eq=False)
class DeepFit:
    """The search's result for the deep kind. Its `trace` has one member's error curve, and no pruning."""

    search: Search[DeepNetwork]
    settings: NetworkSettings
    trace: Trace
