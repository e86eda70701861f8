"""What the user tells of a unit's SCR."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ScrSettings:
    """`lowest_celsius` is the maker's lowest gas temperature for dosing. None is the usual one."""

    lowest_celsius: float | None = None
