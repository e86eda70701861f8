"""The steady outputs as a function of the controls, in given conditions."""

from dataclasses import dataclass

import numpy as np

from engine.advisor.unit import Unit
from engine.core.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class Surface:
    """`points` are (moments, inputs): the present alone, or several moments of a load band.

    `offsets` are how far each output has lately measured above its model. `settings` are always
    (candidates, controls), with NaN for a control that is left as it is.
    """

    unit: Unit
    points: FloatArray
    response: FloatArray
    offsets: FloatArray

    @property
    def present(self) -> FloatArray:
        """Where the controls stand."""
        return np.asarray(self.points[:, list(self.unit.controls)].mean(axis=0))

    @property
    def unmoved(self) -> FloatArray:
        return np.full(len(self.unit.controls), np.nan)

    def inputs(self, settings: FloatArray) -> FloatArray:
        """A row for each candidate at each moment, with the controls' followers moved too."""
        steps = np.nan_to_num(settings[:, None] - self.points[:, list(self.unit.controls)])
        return np.asarray((self.points + steps @ self.response).reshape(-1, self.points.shape[1]))

    def modelled(self, settings: FloatArray) -> FloatArray:
        """(outputs, candidates, moments), without the offsets."""
        return self.unit.steady(self.inputs(settings)).reshape(len(self.offsets), len(settings), -1)

    def outputs(self, settings: FloatArray) -> FloatArray:
        """(outputs, candidates): what would be measured, NOx first."""
        values = self.modelled(settings).mean(axis=2) + self.offsets[:, None]
        floors = [0.0 if model.target_tag.quantity.is_emission else -np.inf for model in self.unit.models]
        return np.asarray(np.maximum(values, np.array(floors)[:, None]))

    def members(self, settings: FloatArray) -> FloatArray:
        """(members, candidates): NOx by each member of the committee."""
        states = self.unit.nox.delivered.member_steady_states(self.inputs(settings))
        return np.asarray(states.reshape(len(states), len(settings), -1).mean(axis=2))

    def distance(self, settings: FloatArray) -> FloatArray:
        """Over 1 for a candidate that lies outside the joint envelope at most of the moments."""
        distances = self.unit.distance(self.inputs(settings)).reshape(len(settings), -1)
        return np.asarray(np.median(distances, axis=1))
