"""Whether prepared rows can carry a model at all."""

import numpy as np

from engine.core.errors import InputError
from engine.core.text import counted, quoted
from engine.data.signals import Periods, Signals

FEWEST_ROWS = {"training": 30, "validation": 10, "test": 10}


def check_sufficient(signals: Signals, periods: Periods) -> None:
    """Refuse rows that are too few or never change, naming the tag or period at fault."""
    target, needed = signals.target_tag.name, sum(FEWEST_ROWS.values())
    if not signals.input_tags:
        raise InputError(f"'{target}' has no inputs. Make at least one tag a control or a disturbance.")
    if len(signals) < needed:
        raise InputError(
            f"The data has only {counted(len(signals), 'row')}, and a model needs at least {needed} to be "
            "trained and tested. Load a longer period, or resample to a shorter step."
        )
    present = np.column_stack([np.isfinite(signals.target), np.isfinite(signals.inputs)])
    names = np.array([target, *(tag.name for tag in signals.input_tags)])
    borders = [0, periods.validation_start, periods.test_start, len(signals)]
    for (period, fewest), start, stop in zip(FEWEST_ROWS.items(), borders, borders[1:], strict=False):
        complete = int(present[start:stop].all(axis=1).sum())
        if complete >= fewest:
            continue
        problem = f"The {period} period has {counted(complete, 'usable row')}, and needs at least {fewest}."
        if stop - start < fewest:
            raise InputError(f"{problem} Move its borders in the Data tab, or load more data.")
        counts = present[start:stop].sum(axis=0)
        sparse = counts <= max(counts.min(), fewest - 1)
        remedy = "Move the period's borders" if sparse[0] else "Leave out such an input"
        raise InputError(
            f"{problem} Most values are missing, frozen or cleaned away in {quoted(names[sparse])}. "
            f"{remedy}, look at the cleaning in the Data tab, or load more data."
        )
    training = signals.between(0, periods.validation_start)
    complete_rows = present[: len(training)].all(axis=1)
    if np.ptp(training.target[complete_rows]) == 0:
        raise InputError(unchanging(target))
    if not np.ptp(training.inputs[complete_rows], axis=0).any():
        raise InputError(
            f"No input changes in the training period, so nothing can explain '{target}'. "
            "Choose other inputs or load more data."
        )


def unchanging(target: str) -> str:
    return (
        f"'{target}' never changes in the training period, so there is nothing to model. "
        "Choose another target or load more data."
    )
