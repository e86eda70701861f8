"""What a model's assessment comes to, in plain sentences."""

from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum

import numpy as np

from engine.core.errors import InputError
from engine.core.text import counted, figure, listed
from engine.evaluation.acceptance import Acceptance, acceptance_of, load_column
from engine.evaluation.envelope import Stray, fit_envelope
from engine.evaluation.metrics import errors_of
from engine.evaluation.skill import Grade
from engine.plant.tag import Quantity
from engine.study.choice import choose
from engine.study.kinds import kind_for
from engine.study.prediction import Prediction, Status
from engine.study.trained import TrainedModel

_MUCH_OUTSIDE = 0.25  # Past this share of the test rows, the errors tell more of extrapolation than of fit.
_POOR_COVERAGE = 0.75  # Well under 90%, since one test period's share is itself noisy.
_MOST_WANTED = 2  # Kinds of input to ask for at once. The first matter most.
_MOST_STRAYS = 3  # More would bury the one that matters.
# What drives combustion, each with the quantities that can stand for it.
_USUAL_INPUTS = {
    "the load": {Quantity.LOAD, Quantity.COAL_FLOW},
    "O2": {Quantity.OXYGEN},
    "the dampers": {Quantity.DAMPER, Quantity.OVERFIRE_AIR},
    "the mill flows": {Quantity.MILL},
    "the burner tilt": {Quantity.TILT},
}


class Service(StrEnum):
    STAND_IN = "stand_in"  # For the analyser, on its own.
    FOLLOW = "follow"  # Changes, while the analyser corrects its level.
    NOTICE_SHIFTS = "notice_shifts"


def services_of(model: TrainedModel) -> list[Service]:
    """What the model serves for. One of test points knows no time, and so gives none of these."""
    if model.of_no_use or model.process:
        return []
    return [each for each in Service if each is not Service.STAND_IN or _stands_in(model)]


def _stands_in(model: TrainedModel) -> bool | None:
    """None for a good model on which the acceptance check cannot be made."""
    with suppress(InputError):
        return model.skill.grade is Grade.GOOD and acceptance(model).passed
    return None


def acceptance(model: TrainedModel, load: int | None = None) -> Acceptance:
    """The check across the input in column `load`, or an `InputError` that says why it does not apply."""
    if model.of_no_use:
        raise InputError(f"'{model.name}' is of no use, so it cannot stand in for the {_sensor(model)}.")
    load = load_column(model.signals) if load is None else load
    return acceptance_of(model.assessment, model.signals, load)


def verdict(model: TrainedModel, *, followed: bool = False) -> str:
    """The grade, the one figure for the error on unseen data, and what the model serves for.

    A model whose project follows a folder runs beside its analyser, and is `followed`.
    """
    name, tag, sensor = f"'{model.name}'", model.target_tag, _sensor(model)
    title = f"{'simulated ' if model.simulated else ''}'{tag.title}'"
    if model.of_no_use:
        why = f"The {title} hardly moved" if _is_quiet(model) else f"These tags cannot explain {title}"
        return f"{why}, so {name} is of no use. {remedy(model)}"
    error, how, alone = amount_of(model, model.assessment.errors.mae), "", ""
    if followed and model.tracked:
        alone = f", erring by {error} without it"
        error, how = amount_of(model, model.tracked[0]), f", with the {sensor} read as it comes"
    told = [f"{name} is a {model.skill.grade} model of {title}: it errs by {error} on unseen data{how}."]
    uses = {
        True: f"It can stand in for the {sensor}{alone}, and notice shifts.",
        False: f"It notices shifts, but fails the check for standing in for the {sensor}.",
        None: f"It notices shifts. Whether it can stand in for the {sensor} is not checked.",
    }
    rough = f"It follows changes while the {sensor} corrects its level, and notices large shifts."
    if not model.process:
        told.append(uses[_stands_in(model)] if model.skill.grade is Grade.GOOD else rough)
    return " ".join([*told, remedy(model)] if wanted_tags(model) else told)


def _is_quiet(model: TrainedModel) -> bool:
    """Only for an emission, since a temperature never moves by much of its level."""
    return model.skill.quiet and model.target_tag.quantity.is_emission and not model.process


def amount_of(model: TrainedModel, value: float) -> str:
    return f"{figure(value, 3)} {model.target_tag.unit}".strip()


def _sensor(model: TrainedModel) -> str:
    return "analyser" if model.target_tag.quantity.is_analysed else "sensor"


def wanted_tags(model: TrainedModel) -> list[str]:
    """The kinds of input that drive combustion and that the model lacks, where more inputs would help."""
    needs_none = model.skill.grade is Grade.GOOD or model.skill.only_drifts or _is_quiet(model)
    if needs_none or model.process or not model.target_tag.quantity.is_emission:
        return []
    present = {tag.quantity for tag in (*model.input_tags, model.target_tag)}
    return [kind for kind, quantities in _USUAL_INPUTS.items() if not quantities & present]


def remedy(model: TrainedModel) -> str:
    """One sentence on how to get a better model."""
    if wanted := wanted_tags(model):
        unmarked = any(tag.quantity is Quantity.UNKNOWN for tag in model.input_tags)
        otherwise = ", or say which tags they are" if unmarked else ""
        return f"Export {listed(wanted[:_MOST_WANTED])} too{otherwise}."
    if model.process:
        return "Add runs or inputs."
    if _is_quiet(model):
        return "Export a period in which the load and the settings change more."
    return f"Export more of what drives it, or a longer period, and check the {_sensor(model)}."


def comparison_verdict(
    models: Sequence[TrainedModel], chosen: TrainedModel | None, *, followed: bool = False
) -> str:
    """How well a tag is modelled, and which model validates best, by those made from the newest data."""
    current = [model for model in models if model.data_fingerprint == models[-1].data_fingerprint]
    told = verdict(chosen or current[-1], followed=followed)
    if all(model.of_no_use for model in current):
        return told
    if sum(model.instability is None for model in current) > 1:
        told += f" {choose(current)[1]}"
    if any(model.assessment.beats_baselines for model in current):
        return told
    return f"{told} No model beats the baselines."


def warnings_of(model: TrainedModel) -> tuple[str, ...]:
    """The reasons to doubt the model, each with what to do about it."""
    found, name = model.assessment, f"'{model.name}'"
    if model.process:
        return ()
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
            found.errors.rmse >= found.mean_errors.rmse and not (model.of_no_use or model.skill.only_drifts),
            f"{name} predicts the test period no better than the mean does. The plant may have changed.",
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


def _test_blame(model: TrainedModel) -> str:
    """By the assessed fit's envelope, since the delivered one has seen the test rows."""
    found, inputs = model.assessment, model.signals.inputs
    envelope = fit_envelope(inputs[: model.periods.test_start], model.assessed.inputs)
    return _blame(model, envelope.most_to_blame(inputs[found.outside & found.scored])[:1])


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
    if model.of_no_use:
        sentences.append(f"It is of no use, so they cannot stand in for the {_sensor(model)}.")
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
    """How the prediction compares with the file's own measurements, unless it has none or is of no use."""
    errors = errors_of(prediction.measured, prediction.predicted)
    if not errors.rows or model.of_no_use:
        return ""
    inside = np.sum((prediction.low <= prediction.measured) & (prediction.measured <= prediction.high))
    size = amount_of(model, errors.mae)
    return f"It errs by {size} on the file's measurements, with {inside / errors.rows:.0%} in the interval."
