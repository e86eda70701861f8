"""What a project keeps for the advisor."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class AdvisorState:
    """The operator's limits, and the advisor's results."""

    seed: int = 0
