"""A finished model, with all that is needed to judge it and to apply it to new files."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.series import finite
from engine.data.pipeline import LearntRecipe
from engine.data.plant import PlantData
from engine.data.signals import Periods, Signals
from engine.evaluation.assessment import Assessment
from engine.evaluation.envelope import Envelope
from engine.evaluation.intervals import cautious_half_width, free_half_widths
from engine.evaluation.recalibration import recent_offsets
from engine.evaluation.skill import Grade, Skill, skill_of
from engine.greybox.equation import Equation
from engine.importing.dataset import Column, Dataset
from engine.models.model import AnyModel, Kind
from engine.plant.tag import Tag
from engine.plant.timeline import has_time_axis, positions_of
from engine.points.process import PointsFit, Process
from engine.study.correction import Correction
from engine.study.kinds import KINDS, Delivered, Description, Fit, Settings, kind_for


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """Two fits of one structure.

    The assessed fit, in `fit`, never saw the test rows and supplies every reported error. The `delivered` one
    is refitted on all rows and supplies predictions, advice and export; `envelope` and `half_width`, of the
    90% interval, belong to it. `signals` are the rows both were made from, so that a model can still be
    studied once the project's data has changed. `instability` says why it must not run free, if so.
    The delivered fit of a recalibrated model includes its `correction`.
    """

    name: str
    recipe: LearntRecipe
    signals: Signals
    fit: Fit
    assessment: Assessment
    delivered: Delivered
    envelope: Envelope
    half_width: float
    notes: tuple[str, ...]
    instability: str | None
    training_s: float
    simulated: bool
    data_fingerprint: str
    correction: Correction | None = None
    drift: float | None = field(default=None, kw_only=True)
    """What the interval of format 2 grows by in time. A model of format 1 has None."""
    widths_ahead: FloatArray | None = field(default=None, kw_only=True)
    """The free run's half-width ever further from its data. Older models keep their own intervals."""
    level_moments: FloatArray | None = field(default=None, kw_only=True)
    """How the plant's level may stray from the model's there, which says how far a warm-up is believed."""
    own_error: float = field(default=0.0, kw_only=True)
    """The delivered fit's mean error on its own rows, if it was moved far for the coming level; else 0."""
    extent: tuple[float, float] | None = field(default=None, kw_only=True)
    """The positions of its first and last raw row, which formats 1 and 2 did not keep."""

    @property
    def settings(self) -> Settings:
        return self.fit.settings

    @property
    def assessed(self) -> AnyModel:
        return self.fit.search.model

    @property
    def kind(self) -> Kind:
        """Of the result, which is the linear kind where the search fell back to it."""
        return self.delivered.kind

    @property
    def kind_label(self) -> str:
        return KINDS[self.kind].label

    @property
    def description(self) -> Description:
        return kind_for(self.settings).describe(self.fit, self.delivered)

    @property
    def target(self) -> str:
        return self.target_tag.name

    @property
    def target_tag(self) -> Tag:
        return self.signals.target_tag

    @property
    def input_tags(self) -> tuple[Tag, ...]:
        return self.signals.input_tags

    @property
    def step_s(self) -> float | None:
        return self.signals.step_s

    @property
    def time_axis(self) -> bool:
        return has_time_axis(self._clocked)

    @property
    def positions(self) -> FloatArray:
        """Of the rows of `signals`, in the data that it was trained on."""
        return positions_of(self._clocked) * (1 if self.time_axis else self.recipe.raw_rows_each)

    def extent_in(self, dataset: Dataset) -> tuple[float, float]:
        """The positions of its first and last raw row, in a record that has grown since."""
        if (time_axis := has_time_axis(dataset)) == self.time_axis and self.extent:
            return self.extent
        if not (time_axis and self.time_axis):
            return 0.0, round(len(self.signals) * self.recipe.raw_rows_each) - 1.0
        first, last = self.positions[[0, -1]].tolist()
        return first, last + (self.recipe.raw_rows_each - 1) * (self.recipe.raw_step_s or 0)

    @property
    def _clocked(self) -> Dataset:
        return Dataset((Column(self.target, self.signals.target),), self.signals.time)

    @property
    def periods(self) -> Periods:
        return self.assessment.periods

    @property
    def hidden_nodes(self) -> int:
        """Of the largest committee member; 0 for a model that is no network."""
        return self.description.hidden_nodes

    @property
    def equation(self) -> Equation | None:
        """The delivered equation of a grey box."""
        return self.description.equation

    def titles(self, names: Iterable[str]) -> list[str]:
        """Of tags that the model knows."""
        return [self.recipe.recipe.title(name) for name in names]

    @property
    def process(self) -> Process | None:
        """The delivered fit of a model of test points."""
        return self.fit.search.model.members[0] if isinstance(self.fit, PointsFit) else None

    @property
    def never_negative(self) -> bool:
        """Whether predictions stop at zero: the target is an emission that has never read less."""
        return self.target_tag.quantity.is_emission and not np.any(self.signals.target < 0)

    def floored(self, values: FloatArray) -> FloatArray:
        return np.maximum(values, 0.0) if self.never_negative else values

    @property
    def held_out_residuals(self) -> FloatArray:
        """Measured minus predicted on each row, by a fit that had not seen it; NaN where there is none."""
        test = self.assessment.predicted[self.assessment.test] - self.assessment.shift
        return self.signals.target - np.append(self.fit.search.held_out, test)

    def ahead(self, signals: Signals) -> FloatArray:
        """How far these rows lie from its data, in that data's lengths. Without a clock, they follow it."""
        if self.signals.time is None or signals.time is None:
            return np.arange(len(signals)) / len(self.signals)
        first, last = self.signals.time.min(), self.signals.time.max()
        return np.asarray(np.maximum(signals.time - last, first - signals.time) / (last - first))

    def half_widths(self, signals: Signals, distance: FloatArray) -> FloatArray:
        """Of a free run on these rows, so far from the envelope."""
        ahead = self.ahead(signals)
        return free_half_widths(self.widths_ahead, self.half_width, self.drift or 0.0, distance, ahead)

    @cached_property
    def skill(self) -> Skill:
        measured, start = self.signals.target, self.periods.test_start
        return skill_of(measured, self.held_out_residuals, start, in_time=not self.process)

    @property
    def of_no_use(self) -> bool:
        """Nothing may rest on the predictions of such a model."""
        return self.skill.grade is Grade.NO_USE

    @cached_property
    def tracked(self) -> tuple[float, float] | None:
        """The test period's MAE, and the 90% half-width, with the analyser read as it comes."""
        misses = self.held_out_residuals - recent_offsets(self.held_out_residuals, self.step_s)
        if self.process or not len(test := finite(misses[self.assessment.test])):
            return None
        return float(np.abs(test).mean()), cautious_half_width(misses, self.periods.test_start)

    @property
    def usual_misses(self) -> FloatArray:
        """Those residuals, as large as they would be at the level to which it is recalibrated."""
        return self.held_out_residuals * (self.correction.factor if self.correction else 1)

    @property
    def learnt_positions(self) -> FloatArray:
        return self.positions[np.isfinite(self.signals.target)]

    def out_of_date(self, plant: PlantData | None) -> bool:
        """Whether the data, the inputs or their preparation have changed since the model was trained."""
        return plant is None or not plant.is_as_trained(self.target, self.data_fingerprint)
