"""What a model's assessment comes to, in plain sentences."""

from collections.abc import Sequence

import numpy as np

from engine.core.text import counted, figure
from engine.evaluation.envelope import Stray, fit_envelope
from engine.evaluation.metrics import errors_of
from engine.plant.tag import Quantity
from engine.study.choice import choose
from engine.study.kinds import kind_for
from engine.study.prediction import Prediction, Status
from engine.study.trained import TrainedModel

_MUCH_OUTSIDE = 0.25  # Past this share of the test rows, the errors tell more of extrapolation than of fit.
_POOR_COVERAGE = 0.75  # Well under 90%, since one test period's share is itself noisy.
_MOST_STRAYS = 3  # More would bury the one that matters.
# What drives combustion, each with the quantities that can stand for it.
_USUAL_INPUTS = {
    "load": {Quantity.LOAD, Quantity.COAL_FLOW},
    "O2": {Quantity.OXYGEN},
    "damper positions": {Quantity.DAMPER, Quantity.OVERFIRE_AIR},
    "mill flows": {Quantity.MILL},
    "burner tilt": {Quantity.TILT},
}


def verdict(model: TrainedModel) -> str:
    """One sentence on the free run over the test period."""
    found = model.assessment
    error, ridge, mean = (
        figure(errors.rmse, 3) for errors in (found.errors, found.ridge_errors, found.mean_errors)
    )
    source = "simulated data" if model.simulated else "data"
    sized = f"{error} {model.target_tag.unit}".strip()
    start = f"On {source} it has not seen, '{model.name}' predicts '{model.target_tag.title}'"
    link = "against" if found.beats_baselines else "which does not beat the baselines:"
    return f"{start} with an RMSE of {sized}, {link} {ridge} for a straight-line fit and {mean} for the mean."


def comparison_verdict(models: Sequence[TrainedModel], chosen: TrainedModel | None) -> str:
    """How well a tag is modelled, and which model validates best, by those made from the newest data."""
    current = [model for model in models if model.data_fingerprint == models[-1].data_fingerprint]
    told = verdict(chosen or current[-1])
    if sum(model.instability is None for model in current) > 1:
        told += f" {choose(current)[1]}"
    if any(model.assessment.beats_baselines for model in current):
        return told
    return f"No model beats the baselines. {told}"


def warnings_of(model: TrainedModel) -> tuple[str, ...]:
    """The reasons to doubt the model, each with what to do about it."""
    found, name = model.assessment, f"'{model.name}'"
    if model.process:
        weak = (
            f"{name} predicts the runs that were left out no better than their mean does. Add runs or inputs."
        )
        return () if found.has_skill else (weak,)
    outside = float(np.mean(found.outside[found.scored]))
    blame = _test_blame(model) if outside > _MUCH_OUTSIDE else ""
    wanted = kind_for(model.settings)
    doubts = [
        (
            wanted.code is not model.kind,
            f"{name} is a linear model, because no {wanted.label} {wanted.noun} held up. Its notes say why.",
        ),
        (model.instability, f"{name} {model.instability}, so it cannot be chosen."),
        (
            not found.has_skill,
            f"{name} predicts the test period no better than its mean does. The plant "
            f"may have changed. {input_suggestion(model)}",
        ),
        (
            outside > _MUCH_OUTSIDE,
            f"{outside:.0%} of the test rows lie outside the operation that {name} was trained on. "
            f"{blame} More data would make its assessment firmer.",
        ),
        (
            found.coverage < _POOR_COVERAGE,
            f"The 90% intervals of {name} hold only {found.coverage:.0%} of the test rows, as happens when "
            "the plant drifts. Recalibrate it when you apply it.",
        ),
    ]
    return tuple(text for applies, text in doubts if applies)


def input_suggestion(model: TrainedModel) -> str:
    """One sentence on what to add to a poor model, which names only kinds of input that it lacks."""
    present = {tag.quantity for tag in (*model.input_tags, model.target_tag)}
    lacking = [kind for kind, quantities in _USUAL_INPUTS.items() if not quantities & present]
    if not lacking:
        return (
            "The model has every usual kind of input, so check the analyser, look for a change of fuel, or "
            "train on a longer period."
        )
    return f"No input is marked as {' or '.join(lacking)}, so add such tags if the plant records them."


def _test_blame(model: TrainedModel) -> str:
    """By the assessed fit's envelope, since the delivered one has seen the test rows."""
    found, inputs = model.assessment, model.signals.inputs
    envelope = fit_envelope(inputs[: model.periods.test_start], model.assessed.inputs)
    return _blame(model, envelope.most_to_blame(inputs[found.outside & found.scored]))


def _blame(model: TrainedModel, strays: Sequence[Stray]) -> str:
    return " ".join(
        f"In {counted(stray.rows, 'row')}, {stray.clause(model.input_tags)}."
        for stray in strays[:_MOST_STRAYS]
    )


def prediction_summary(model: TrainedModel, prediction: Prediction) -> str:
    """How many rows were predicted, and how many of them cannot be relied on."""
    missing, outside = (
        int(prediction.rows_that_are(s).sum()) for s in (Status.MISSING_INPUT, Status.OUTSIDE)
    )
    source = ", trained on simulated data," if model.simulated else ""
    sentences = [f"'{model.name}'{source} predicted {counted(len(prediction.status) - missing, 'row')}."]
    if outside:
        sentences.append(f"Outside the operation it was trained on: {counted(outside, 'row')}.")
        sentences.append(
            _blame(model, prediction.strays)
            or "The cause is an outage, a row rule, or an input that spiked or was purged."
        )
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
