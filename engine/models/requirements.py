"""What every kind of model asks of its rows: that there are enough, and whether the target saturates."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.text import counted, quoted
from engine.data.signals import Signals
from engine.plant.thresholds import FEWEST_ROWS

FEWEST_ROWS_IN = {"training": FEWEST_ROWS, "validation": FEWEST_ROWS // 3, "test": FEWEST_ROWS // 3}
"""By period. The later two only have to give an error, not coefficients."""

_OFTEN_MISSING = 0.1
"""An input that lacks this share of its rows is named as a cause."""
_FEWEST_VALUES = 20
"""A target with no more different values piles up at every one of them."""
_PILE_ROWS, _PILE_SHARE = 10, 0.005
"""Fewer rows than either at the highest value may be chance."""
_PILE_HEIGHT, _NEIGHBOURS = 3, 5
"""Rounding repeats every value, so a pile must be this many times as high as at the next few."""


def require_rows(period: str, rows: int, signals: Signals, inputs: Sequence[int]) -> None:
    """Refuse a period with too few usable `rows`, naming those of the `inputs` that are often missing."""
    if rows >= FEWEST_ROWS_IN[period]:
        return
    missing = np.isnan(signals.inputs[:, inputs]).mean(axis=0)
    patchy = [
        signals.input_tags[inputs[at]].name for at in np.argsort(-missing) if missing[at] > _OFTEN_MISSING
    ]
    remedy = f"Untick inputs that are often missing: {quoted(patchy)}" if patchy else "Load more data"
    raise InputError(
        f"The {period} period has {counted(rows, 'usable row')}, and needs at least "
        f"{FEWEST_ROWS_IN[period]} with '{signals.target_tag.title}' and every input. {remedy}."
    )


def ceiling_of(target: FloatArray) -> float | None:
    """Where the target piles up and which it never passes, like a tank's brim or an analyser's range."""
    values, counts = np.unique(target[np.isfinite(target)], return_counts=True)
    if len(values) <= _FEWEST_VALUES:
        return None
    pile = max(_PILE_ROWS, _PILE_SHARE * counts.sum(), _PILE_HEIGHT * counts[-1 - _NEIGHBOURS : -1].max())
    return float(values[-1]) if counts[-1] >= pile else None
