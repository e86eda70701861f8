"""What the user tells of a unit's SCR."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ScrSettings:
    """Below `lowest_celsius`, ammonium bisulphate fills the catalyst's pores. Its maker gives the figure.

    The default is usual for coal.
    """

    lowest_celsius: float = 300.0
