"""What the user may set about a network. None leaves a choice to blocked validation."""

from dataclasses import dataclass
from enum import StrEnum

from engine.core.errors import InputError
from engine.models.model import Kind

NETWORK_KINDS = (Kind.FEEDFORWARD, Kind.NARX, Kind.RECURRENT, Kind.LINEAR)

MAX_NODES = 60
MAX_ORDER = 4
MAX_COMMITTEE = 20
MAX_DELAY = 2_000
MAX_STEPS = 1_000


class PruningTest(StrEnum):
    CORRECTED = "corrected"
    PUBLISHED = "published"
    NONE = "none"


@dataclass(frozen=True)
class NetworkSettings:
    """`delays` are in rows and apply to every input. `order` is the number of past outputs that are read."""

    kind: Kind = Kind.FEEDFORWARD
    max_nodes: int = 20
    pruning: PruningTest = PruningTest.CORRECTED
    significance: float = 0.05
    delays: tuple[int, ...] | None = None
    order: int | None = None
    weight_decay: float | None = None
    committee: int | None = None
    max_steps: int | None = None
    seed: int = 0

    def check(self) -> None:
        """Refuse values that no training could use."""
        if self.kind not in NETWORK_KINDS:
            raise InputError(f"'{self.kind}' is not a kind of network.")
        ranges = [
            ("number of hidden nodes", self.max_nodes, 1, MAX_NODES),
            ("significance level", self.significance, 0.001, 0.5),
            ("number of past outputs", self.order, 1, MAX_ORDER),
            ("weight decay", self.weight_decay, 0, 1_000),
            ("size of the committee", self.committee, 1, MAX_COMMITTEE),
            ("number of training steps", self.max_steps, 1, MAX_STEPS),
            ("seed", self.seed, 0, 2**32 - 1),
            *(("delay of an input, in rows,", delay, 0, MAX_DELAY) for delay in self.delays or ()),
        ]
        for name, value, low, high in ranges:
            if value is not None and not low <= value <= high:
                raise InputError(f"The {name} must lie between {low:,} and {high:,}, not {value}.")
