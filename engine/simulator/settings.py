"""What can be chosen about a simulated recording, and the faults that can be planted in it."""

import math
from dataclasses import dataclass

from engine.simulator.tags import WINDBOX


@dataclass(frozen=True)
class PlantedFault:
    """A period, in hours from the first row."""

    start_h: float
    hours: float = math.inf


@dataclass(frozen=True)
class NoxShift(PlantedFault):
    """NOx really changes by `share`, for a reason that no tag shows."""

    share: float = 0.1


@dataclass(frozen=True, kw_only=True)
class FrozenSensor(PlantedFault):
    """The tag repeats its last reading while the plant moves on."""

    tag: str


@dataclass(frozen=True, kw_only=True)
class SensorOffset(PlantedFault):
    """The tag reads `by` too high."""

    tag: str
    by: float


@dataclass(frozen=True, kw_only=True)
class ControlChange(PlantedFault):
    """Operators really run the control `by` higher than its operating curve."""

    tag: str
    by: float


@dataclass(frozen=True, kw_only=True)
class StarvedDuct(PlantedFault):
    """A blocked line holds back a `share` of one duct's ammonia."""

    side: str
    share: float = 0.2


@dataclass(frozen=True, kw_only=True)
class HeldRun(PlantedFault):
    """A run of a tuning test: the load, the mills in service and these controls are held."""

    load: float
    settings: tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class BoilerSettings:
    """Every seed is another recording of the same boiler. A fault changes no other random draw.

    Controls in `tied_to_load` follow their load curve and nothing else. `noise` and `coal_drift` multiply the
    usual amounts, so 0 switches them off. With `catalyst_days`, its age at the first row, an SCR follows.
    """

    seed: int = 0
    days: float = 14.0
    step_s: float = 60.0
    start: str = "2025-03-03T00:00"
    tied_to_load: tuple[str, ...] = (WINDBOX,)
    noise: float = 1.0
    coal_drift: float = 1.0
    purges: bool = True
    catalyst_days: float | None = None
    faults: tuple[PlantedFault, ...] = ()
