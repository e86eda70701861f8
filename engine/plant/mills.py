"""When a mill is in service."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray
from engine.plant.measures import same_unit
from engine.plant.tag import Tag

_RUNNING = 0.1  # Of a mill's full flow or current. Below it the mill has stopped.


def running_floors(mills: Sequence[Tag], tops: Sequence[float]) -> FloatArray:
    """The reading above which each runs. The top of one that never ran is noise, so the others' count too."""
    alike = (
        [top for each, top in zip(mills, tops, strict=True) if same_unit(each.unit, m.unit)] for m in mills
    )
    return np.asarray(_RUNNING * np.maximum(tops, [np.mean(each) for each in alike]))
