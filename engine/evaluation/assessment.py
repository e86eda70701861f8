"""A model's free run on the test period, beside the baselines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.data.signals import Periods, Signals
from engine.evaluation.envelope import fit_envelope
from engine.evaluation.intervals import cautious_half_width, coverage, drift_ahead, free_half_widths
from engine.evaluation.metrics import Errors, errors_of
from engine.models.level import moved_to_level
from engine.models.model import Member, Search
from engine.models.ridge import fit_ridge
from engine.models.simulation import member_runs

_BASELINE_SHARE = 0.99  # Under 1, so that a model which is the ridge regression does not win by rounding.


@dataclass(frozen=True, eq=False)
class Assessment:
    """Every array spans all three periods; every figure is of the test period alone.

    The model, the baselines `ridge` and `mean`, the interval, and the envelope from which `distance` is
    measured were all made without the test rows.
    """

    periods: Periods
    measured: FloatArray
    predicted: FloatArray
    ridge: FloatArray
    mean: float
    half_width: float
    distance: FloatArray
    drift: float = 0.0
    own_widths: FloatArray | None = None
    """Only for test points. Each is a test row, predicted with this half-width by a fit that left it out."""
    widths_ahead: FloatArray | None = None
    shift: float | FloatArray = 0.0
    """What `predicted` adds on the test rows, for the level that the rows before them pointed to."""

    @property
    def test(self) -> slice:
        return slice(self.periods.test_start, None)

    @cached_property
    def scored(self) -> BoolArray:
        """The test rows on which the model and the baselines can all be judged."""
        scored = np.isfinite(self.measured) & np.isfinite(self.predicted) & np.isfinite(self.ridge)
        scored[: self.periods.test_start] = False
        return scored

    @cached_property
    def errors(self) -> Errors:
        return errors_of(self.measured[self.scored], self.predicted[self.scored])

    @cached_property
    def ridge_errors(self) -> Errors:
        return errors_of(self.measured[self.scored], self.ridge[self.scored])

    @cached_property
    def mean_errors(self) -> Errors:
        return errors_of(self.measured[self.scored], np.full(self.scored.sum(), self.mean))

    @property
    def beats_baselines(self) -> bool:
        return self.errors.rmse < _BASELINE_SHARE * min(self.mean_errors.rmse, self.ridge_errors.rmse)

    @property
    def residuals(self) -> FloatArray:
        """Measured minus predicted."""
        return self.measured - self.predicted

    @property
    def half_widths(self) -> FloatArray:
        if self.own_widths is not None:
            return self.own_widths
        ahead = np.arange(len(self.distance)) / self.periods.test_start - 1
        return free_half_widths(self.widths_ahead, self.half_width, self.drift, self.distance, ahead)

    @property
    def outside(self) -> BoolArray:
        return self.distance > 1

    @property
    def coverage(self) -> float:
        return coverage(self.residuals[self.test], self.half_widths[self.test])


def assess(search: Search[Member], signals: Signals, periods: Periods) -> Assessment:
    """Judge what a search found on the rows before `periods.test_start` by the rows from there on."""
    seen = signals.between(0, periods.test_start)
    # A tag that the model can do without must not cost the baseline, and so the assessment, its rows.
    read = np.isfinite(signals.inputs[:, search.model.inputs]).all(axis=1, keepdims=True)
    filled = np.where(np.isnan(signals.inputs) & read, np.nanmean(seen.inputs, axis=0), signals.inputs)
    runs, held_out = member_runs(search.model, signals), seen.target - search.held_out
    predicted, settled = search.model.combine(runs), settled_target(seen, held_out)
    shift = (moved_to_level(search.model, runs, settled)[1] - predicted)[len(seen) :]
    predicted[len(seen) :] += shift
    return Assessment(
        periods,
        signals.target,
        predicted,
        fit_ridge(filled[: len(seen)], seen.target).predict(filled),
        float(np.nanmean(seen.target)),
        cautious_half_width(held_out, periods.validation_start),
        fit_envelope(seen.inputs, search.model.inputs).distance(signals.inputs),
        widths_ahead=drift_ahead(settled - predicted[: len(seen)], held_out, periods.validation_start)[0],
        shift=shift,
    )


def settled_target(signals: Signals, held_out: FloatArray) -> FloatArray:
    """Without the rows that have no held-out error, since a run's unknown start still shows on them."""
    return np.where(np.isnan(held_out), np.nan, signals.target)
