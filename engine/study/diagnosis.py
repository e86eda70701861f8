"""What a trained model's test period and structure show, beyond its errors."""

from dataclasses import dataclass

import numpy as np

from engine.data.relations import correlation_matrix
from engine.data.tags import Quantity, Tag
from engine.data.units import ppm_per_unit
from engine.evaluation.acceptance import Acceptance, check_acceptance
from engine.evaluation.insight import (
    Response,
    StepResponse,
    importance,
    operating_points,
    response,
    step_response,
)
from engine.study.trained import TrainedModel


@dataclass(frozen=True, eq=False)
class Influence:
    """What the delivered fit has learnt about one input. `share` is its importance."""

    tag: Tag
    share: float
    response: Response
    step: StepResponse


def influences(model: TrainedModel) -> list[Influence]:
    """Of each input that the model reads, the most important first."""
    fit = model.delivered
    points = operating_points(fit, model.signals.inputs)
    shares = importance(fit, points)
    return [
        Influence(
            model.input_tags[column],
            float(shares[column]),
            response(fit, points, column),
            step_response(fit, points, column),
        )
        for column in sorted(fit.inputs, key=lambda column: -shares[column])
    ]


def load_column(model: TrainedModel) -> int:
    """The input that tells the load or, where none does, the one that moves most closely with the target."""
    quantities = [tag.quantity for tag in model.input_tags]
    for quantity in (Quantity.LOAD, Quantity.COAL_FLOW):
        if quantity in quantities:
            return quantities.index(quantity)
    with_target = correlation_matrix([model.signals.target, *model.signals.inputs.T])[0, 1:]
    return int(np.argmax(np.nan_to_num(np.abs(with_target))))


def acceptance_of(model: TrainedModel, load: int) -> Acceptance:
    """The acceptance check on the test period's free run, across the range of the input in column `load`."""
    found, tag = model.assessment, model.target_tag
    levels = model.signals.inputs[found.test, load]
    to_ppm = ppm_per_unit(tag.unit, tag.quantity)
    return check_acceptance(found.measured[found.test], found.predicted[found.test], levels, to_ppm)
