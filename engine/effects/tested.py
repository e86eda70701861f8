"""What the evaluated tests show together."""

from dataclasses import dataclass

from engine.core.arrays import FloatArray
from engine.effects.region import Region
from engine.effects.response import Response
from engine.effects.steady_runs import Pool
from engine.plant.tag import Tag


@dataclass(frozen=True, eq=False)
class Tested:
    """`drifts` and `responses` go with the `outputs`: NOx and the guards.

    A guard that no test read has no drift, and the history's response.

    `inputs` are those of the pool's runs, and `followers` take the place of the history's. `leaders` gives
    the leader and ratio of each control that moved in a group, by place. The history's effects still count
    for the `agreed` controls, and no longer for the `overruled` ones.
    """

    pool: Pool
    inputs: FloatArray
    regions: tuple[Region, ...]
    outputs: tuple[Tag, ...]
    drifts: tuple[FloatArray, ...]
    responses: tuple[Response, ...]
    followers: FloatArray
    leaders: dict[int, tuple[int, float]]
    agreed: frozenset[int]
    overruled: frozenset[int]
