"""The results of a grey-box search, while it runs and once it has finished."""

from dataclasses import dataclass

from engine.greybox.equation import Equation
from engine.greybox.genome import Genome
from engine.greybox.settings import GreyboxSettings
from engine.models.model import Search

NOTABLE_GAIN = 0.01
"""A smaller share of the error is lost among the differences between seeds."""


@dataclass(frozen=True)
class Checkpoint:
    """The genetic algorithm between two generations: enough to draw it, to finish it or to go on.

    `best` and `median` have each generation's fitness, and `front` the least error at each size, all in the
    target's unit. `problem` is the fingerprint of the data and settings that the population belongs to.
    """

    problem: str
    population: tuple[Genome, ...]
    best: tuple[float, ...]
    median: tuple[float, ...]
    front: tuple[tuple[int, float], ...]

    @property
    def generations(self) -> int:
        return len(self.best)

    def has_settled(self, generations: int) -> bool:
        """Whether so many of the latest generations gained nothing of note."""
        return (
            len(self.best) > generations and self.best[-1] > (1 - NOTABLE_GAIN) * self.best[-1 - generations]
        )


@dataclass(frozen=True, eq=False)
class FrontPoint:
    """The best equation of one size, fitted on the training and validation periods.

    Both errors are free-run RMSEs: on the held-out blocks that guided the search, and on the validation
    period, by the equation that stood at this size before anything had seen that period.
    """

    genome: Genome
    equation: Equation
    search_error: float
    validation_error: float


@dataclass(frozen=True, eq=False)
class Evolution:
    """`recommended` and `adopted` are positions on the front; `search` holds the adopted equation."""

    settings: GreyboxSettings
    search: Search[Equation]
    front: tuple[FrontPoint, ...]
    recommended: int
    adopted: int
    checkpoint: Checkpoint


Start = Evolution | Checkpoint | None
"""An earlier search, finished or stopped, that a new one may go on from."""
