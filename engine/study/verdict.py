"""What a model's assessment comes to, in plain sentences."""

from collections.abc import Sequence

import numpy as np

from engine.core.text import counted, figure
from engine.evaluation.errors import errors_of
from engine.networks.settings import NetworkSettings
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


def comparison_verdict(models: Sequence[TrainedModel], chosen: TrainedModel | None) -> str:
    """One sentence on all the models of a tag, by those made from the newest data."""
    current = [model for model in models if model.data_fingerprint == models[-1].data_fingerprint]
    told = verdict(chosen or current[-1])
    if any(model.assessment.beats_baselines for model in current):
        return told
    return f"No model beats the baselines. {told}"


def warnings_of(model: TrainedModel) -> tuple[str, ...]:
    """The reasons to doubt the model, each with what to do about it."""
    found, name = model.assessment, f"'{model.name}'"
    outside = float(np.mean(found.outside[found.scored]))
    wanted = model.settings.kind if isinstance(model.settings, NetworkSettings) else model.kind
    doubts = [
        (
            wanted is not model.kind,
            f"{name} is a linear model, because no {wanted.label} network held up. Its notes say why.",
        ),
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
    missing, outside = (
        int(prediction.rows_that_are(s).sum()) for s in (Status.MISSING_INPUT, Status.OUTSIDE)
    )
    source = ", trained on simulated data," if model.simulated else ""
    sentences = [f"'{model.name}'{source} predicted {counted(len(prediction.status) - missing, 'row')}."]
    if outside:
        sentences.append(f"Outside the operation it was trained on: {counted(outside, 'row')}.")
    if missing:
        sentences.append(f"Left empty for a missing input: {counted(missing, 'row')}.")
    return " ".join(sentences)


def prediction_accuracy(model: TrainedModel, prediction: Prediction) -> str:
    """How the prediction compares with the file's own measurements; nothing where it has none."""
    errors = errors_of(prediction.measured, prediction.predicted)
    if not errors.rows:
        return ""
    inside = np.sum((prediction.low <= prediction.measured) & (prediction.measured <= prediction.high))
    rmse = f"{figure(errors.rmse, 3)} {model.target_tag.unit}".strip()
    return (
        f"Against the file's measurements, the RMSE is {rmse} and the MAE {figure(errors.mae, 3)}, "
        f"with {inside / errors.rows:.0%} inside the interval."
    )
