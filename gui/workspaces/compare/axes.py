"""Axes that count rows, in the plant's time where the step is known."""

from engine.core.arrays import FloatArray

_SECONDS = {"h": 3600, "min": 60, "s": 1}


def elapsed(rows: FloatArray, step_s: float | None) -> tuple[FloatArray, str]:
    """Ascending numbers of rows as times, and their unit."""
    if step_s is None:
        return rows, "rows"
    unit = next((unit for unit, size in _SECONDS.items() if rows[-1] * step_s >= 3 * size), "s")
    return rows * step_s / _SECONDS[unit], unit
