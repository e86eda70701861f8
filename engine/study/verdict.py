"""What a model's assessment comes to, in plain sentences."""

import numpy as np

from engine.core.text import counted, figure
from engine.study.applying import Prediction, Status
from engine.study.trained import TrainedModel

_MUCH_OUTSIDE = 0.25
_POOR_COVERAGE = 0.75


def verdict(model: TrainedModel) -> str:
    """One sentence on the free run over the test period."""
    found = model.assessment
    error, ridge, mean = (
        figure(errors.rmse, 3) for errors in (found.errors, found.ridge_errors, found.mean_errors)
    )
    source = "simulated data" if model.simulated else "data"
    sized = f"{error} {model.target_tag.unit}".strip()
    start = f"On {source} it has not seen, '{model.name}' predicts {model.target} with an RMSE of {sized}"
    link = "against" if found.beats_baselines else "which does not beat the baselines:"
    return f"{start}, {link} {ridge} for ridge regression and {mean} for the mean."


def warnings_of(model: TrainedModel) -> tuple[str, ...]:
    """The reasons to doubt the model, each with what to do about it."""
    found, name = model.assessment, f"'{model.name}'"
    outside = float(np.mean(found.outside[found.scored]))
    doubts = [
        (model.instability, f"{name} {model.instability}, so it cannot be chosen."),
        (
            not found.has_skill,
            f"{name} predicts the test period no better than the mean of {model.target} does. The inputs may "
            "lack what drives it, or the plant may have changed.",
        ),
        (
            outside > _MUCH_OUTSIDE,
            f"{outside:.0%} of the test rows lie outside the operation that {name} was trained on. More data "
            "would make its assessment firmer.",
        ),
        (
            found.coverage < _POOR_COVERAGE,
            f"The 90% intervals of {name} hold only {found.coverage:.0%} of the test rows, as happens when "
            "the plant drifts. Recalibrate it when you apply it.",
        ),
    ]
    return tuple(text for applies, text in doubts if applies)


def prediction_summary(model: TrainedModel, prediction: Prediction) -> str:
    """How many rows were predicted, and how many of them cannot be relied on."""
    missing, outside = prediction.count(Status.MISSING_INPUT), prediction.count(Status.OUTSIDE)
    source = ", trained on simulated data," if model.simulated else ""
    sentences = [f"'{model.name}'{source} predicted {counted(len(prediction.status) - missing, 'row')}."]
    if outside:
        sentences.append(f"Outside the operation it was trained on: {counted(outside, 'row')}.")
    if missing:
        sentences.append(f"Left empty for a missing input: {counted(missing, 'row')}.")
    return " ".join(sentences)
