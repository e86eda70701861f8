"""What the engineer asks of a test and of the curves. The limits are the advisor's."""

import math
import re
from dataclasses import dataclass

from engine.advisor.case import Case
from engine.core.errors import InputError
from engine.core.fingerprint import fingerprint
from engine.importing.numbers import parse_number

BREAKPOINTS = 6
"""As many as the smallest function block of a control system takes."""
BREAKPOINT_RANGE = (2, 21)
HOURS_RANGE = (1, 100)


@dataclass(frozen=True)
class TuningSettings:
    """With no `controls` named, those are moved that are not settled yet. With no `loads`, one is chosen.

    With `confirm`, the test only alternates between today's settings and the advised ones.
    """

    controls: tuple[str, ...] | None = None
    loads: tuple[float, ...] = ()
    hours: float = 8.0
    confirm: bool = False
    breakpoints: int = BREAKPOINTS

    def plan_fingerprint(self, case: Case) -> str:
        """A plan is not outdated by the test that followed it."""
        asked = self.controls, self.loads, self.hours, self.confirm
        more = *[case.settings.hold] * (case.settings.hold is not None), *case.money * self.confirm
        return fingerprint(
            case.unit.guarded_fingerprint, case.capped.limits, case.permit.limits, asked, *more
        )

    def curves_fingerprint(self, case: Case) -> str:
        more = *[self.breakpoints] * (self.breakpoints != BREAKPOINTS), *case.money
        return fingerprint(case.limits_fingerprint, *more) if more else case.limits_fingerprint


def parse_loads(text: str) -> tuple[float, ...]:
    """From '400; 550', '400, 550' or '400 550'."""
    loads = [parse_number(part) for part in re.split(r";|,?\s+", text.strip()) if part]
    if not all(load is not None and math.isfinite(load) for load in loads):
        raise InputError(
            f"'{text}' is not a list of loads. Type numbers with semicolons between them: 400; 550."
        )
    return tuple(load for load in loads if load is not None)
