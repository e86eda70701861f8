"""Where the level of a model's errors is going, and how surely.

The mean errors of blocks of rows are taken to be noise, plus a level that reverts, as with coal of changing
cargoes, plus one that walks, as with wear. A record seldom tells these apart for certain, so every mixture on
a grid counts by its restricted likelihood, and each forecasts by kriging.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Protocol, Self, cast

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.series import finite, scatter
from engine.models.drift import block_rows_for, can_tell_drift
from engine.models.dynamics import Dynamics
from engine.models.model import Member, MemberT, Model
from engine.models.transform import Transform

AHEAD = np.array([0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2])
"""How far the forecasts reach, in the data's own lengths. Further on, the data says nothing."""

_BLOCKS = 40  # Long enough to average the noise, and enough to tell whether their means last.
_FEWEST_BLOCK_ROWS, _FEWEST_BLOCKS = 8, 3
_MEMORIES = (1, 2, 4)  # In blocks. A level that takes longer to revert is not told from one that walks.
_ENDLESS = np.array(1000.0)  # The memory of a walk.
_REVERTING = (0, 0.5, 0.97)  # Shares of the step between two blocks, of what does not walk.
_WALKING = (0, 0, 0, 0, 0.3, 0.97)  # Shares of that step. Two plants in three are taken to have no walk.
_LEAST_GAIN = 0.01  # Of the squared error. For less, a model is not moved off its own rows.
_IN_USE = 1 / 3  # A model is mostly used for this share of its data's length, as for a week after three.
_LATEST_SHARE = 0.1  # Of the blocks. A jump that has lasted no longer may be a fault of the analyser.
_JUMP_STEPS = 3.5  # In standard deviations of the steps between blocks: one record in 100 ends so by chance.


@dataclass(frozen=True, eq=False)
class Level:
    """The mean error of a block at each distance `ahead` of these `blocks` of errors."""

    blocks: list[FloatArray]
    ahead: FloatArray
    means: FloatArray
    covariances: FloatArray

    @property
    def deviations(self) -> FloatArray:
        """Each error less the mean of its block."""
        return np.concatenate([block - block.mean() for block in self.blocks])

    @property
    def in_use(self) -> float:
        """The mean error to expect while the model is in use."""
        return float(np.interp(_IN_USE / 2, self.ahead, self.means))

    @cached_property
    def shift(self) -> float:
        """How much of that to follow: not a late jump, nor what is too small to matter."""
        means = np.array([block.mean() for block in self.blocks])
        steps, older = np.abs(np.diff(means)), len(means) - 1 - int(_LATEST_SHARE * len(means))
        ordinary = max(_JUMP_STEPS * scatter(steps[:older]), steps[:older].max())
        jumps = older + np.flatnonzero(steps[older:] > ordinary)
        # A late jump may begin a fault, or end one. So the side that is nearer to the usual level counts.
        sides = [self, *(level_ahead(np.concatenate(self.blocks[: jump + 1])) for jump in jumps[:1])]
        level = min(sides, key=lambda side: abs(side.in_use - np.median(means)))
        matters = level.in_use**2 > _LEAST_GAIN * (level.deviations.var() + level.covariances[0, 0])
        return level.in_use if matters else 0.0

    @property
    def moments(self) -> FloatArray:
        """The covariances about `shift`. They hold what is not followed, such as a jump at the very end."""
        return self.covariances + np.outer(self.means - self.shift, self.means - self.shift)


def level_ahead(residuals: FloatArray, ahead: FloatArray = AHEAD) -> Level:
    known = finite(residuals)
    blocks = np.array_split(known, np.clip(len(known) // _FEWEST_BLOCK_ROWS, _FEWEST_BLOCKS, _BLOCKS))
    means, count = np.array([block.mean() for block in blocks]), len(blocks) - 1
    times = np.append(np.arange(len(blocks)), len(blocks) * (1 + ahead))
    lags = np.abs(times[:, None] - times)
    memory, reverting, walking = np.array(list(product(_MEMORIES, _REVERTING, _WALKING))).T[..., None, None]
    steady = reverting * _variogram(lags, memory) + (1 - reverting) * (lags > 0)
    variograms = walking * _variogram(lags, _ENDLESS) + (1 - walking) * steady
    # A walk has no mean, so all is said of differences from the first block.
    covariances = variograms[:, 1:, :1] + variograms[:, :1, 1:] - variograms[:, 1:, 1:]
    past, across, seen = covariances[:, :count, :count], covariances[:, :count, count:], means[1:] - means[0]
    inverses = np.linalg.inv(past)
    weights, scales = inverses @ across, seen @ inverses @ seen / count + 1e-300
    misfits = np.linalg.slogdet(past)[1] + count * np.log(scales)
    odds = np.exp((misfits.min() - misfits) / 2)
    odds /= odds.sum()
    forecasts = means[0] + seen @ weights
    unknown = scales[:, None, None] * (covariances[:, count:, count:] - across.swapaxes(1, 2) @ weights)
    disagreement = np.cov(forecasts.T, aweights=odds, ddof=0)
    return Level(blocks, ahead, odds @ forecasts, np.tensordot(odds, unknown, 1) + disagreement)


class _Movable(Member, Protocol):
    @property
    def transform(self) -> Transform | None: ...

    def shifted(self, by: float) -> Self:
        """With so much added to its output, before the `transform` is undone."""


def moved_to_level(
    model: Model[MemberT], runs: FloatArray, measured: FloatArray
) -> tuple[Model[MemberT], FloatArray]:
    """The model at the level that its errors on the leading, `measured` rows point to, and its run there.

    `runs` are its members'. Each is moved on its own scale, so that a logarithm's level is a factor.
    """
    members, moved = list(cast(tuple[_Movable, ...], model.members)), runs.copy()
    for transform in dict.fromkeys(member.transform for member in members):
        alike = [number for number, member in enumerate(members) if member.transform == transform]
        # Only an equation states its response. A slow one's misses last long enough to pass for drift.
        response = max(getattr(members[number], "dynamics", Dynamics()).response_rows for number in alike)
        if response and not can_tell_drift(block_rows_for(len(measured)), response):
            continue
        run = np.average(runs[alike, : len(measured)], 0, np.take(model.shares, alike))
        errors = measured - run
        if transform:  # A reading of zero must not decide the level of a logarithm.
            errors = transform.inner(np.maximum(measured, np.nanmin(run) / 2)) - transform.inner(run)
        if shift := level_ahead(errors).shift:
            for number in alike:
                members[number], own = members[number].shifted(shift), runs[number]
                moved[number] = transform.outer(transform.inner(own) + shift) if transform else own + shift
    if np.array_equal(moved, runs, equal_nan=True):
        return model, model.combine(runs)
    return replace(model, members=cast(tuple[MemberT, ...], tuple(members))), model.combine(moved)


def shared_level(moments: FloatArray, start: float, later: FloatArray) -> tuple[float, FloatArray]:
    """The level's variance so far ahead as `start`, and its covariance with that so much `later` again."""
    start = min(start, AHEAD[-2])
    lasting = np.interp(start, AHEAD, moments[-1]) - moments[-1, 0]
    return float(np.interp(start, AHEAD, np.diag(moments))), np.interp(later, AHEAD, moments[0]) + lasting


def _variogram(lags: FloatArray, memory: FloatArray) -> FloatArray:
    """Of the block means of an Ornstein-Uhlenbeck process, in units of that between neighbours."""
    variance = 2 * memory * (1 + memory * np.expm1(-1 / memory))
    shared = (2 * memory * np.sinh(0.5 / memory)) ** 2
    differences = (variance - shared * np.exp(-lags / memory)) * (lags > 0)
    return np.asarray(differences / (variance - shared * np.exp(-1 / memory)))
