"""Whether a model's errors on new rows are its usual ones, a change of level, or a change of response.

Fuel wanders for hours and days, so errors are judged in blocks, against the same blocks of the held-out
history. A changed response is looked for within blocks, where that wandering hardly shows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, block_means
from engine.core.constants import HOUR_S
from engine.core.fingerprint import fingerprint
from engine.core.series import rows_in
from engine.core.text import counted, quoted
from engine.data.analysis.correlation import correlation
from engine.models.level import AHEAD, level_ahead
from engine.models.ridge import spreads
from engine.plant.tag import Quantity
from engine.plant.timeline import position_text
from engine.study.correction import Change, Correction
from engine.study.review import Action, Decision
from engine.study.trained import TrainedModel
from engine.study.verdict import amount_of

JUDGED_ROWS = 45_000
"""How far a review looks back, in a model's rows. A month of minutes, so that an export is judged whole."""

_SHORTEST_S = 12 * HOUR_S  # A difference that has not outlasted a shift may be one crew's, or one bunker's.
_STEEP_TIMES = 6  # That time, for CO. It climbs so steeply that a day with less air looks like a change.
_MEANS = 72  # In those hours. A boiler settles within one of them.
_GAIN_BLOCKS = 12  # In those hours. Within an hour the settings move NOx far more than the fuel does.
_MOST_DATES = 500  # To be tried for a change. In a month they lie an hour and a half apart.
_FEWEST_ROWS = 48  # Six blocks of the shortest length.
_BLOCKS, _SHORTEST_BLOCK = 14, 8  # Half days of a week: the load moves within one, and the coal hardly.
_HISTORY_BLOCKS = 10  # A level is judged on stretches of the history this long, which are nearly independent.
_DEVIATIONS = 4.0  # Of a mean error. It is asked at every new file, and judged by only ten stretches.
_DRIFTS = 2.5  # Of the level's own wandering, which already allows for how little a short history tells.
_LASTING = 8  # Times the shortest change. A briefer level is picked among many, and may be one cargo's.
_DRIFT_POINTS = 16  # At which that is worked out. Enough for coal that reverts within hours to average out.
_SMALLEST_SHIFT = 0.02  # Of the level: an analyser's own calibration is no better.
_SHARE_OF_SPREAD = 0.25  # For what no analyser reads. A temperature never moves by 2% of its level.
_EXPLAINED = 0.2  # Of the errors' variance within blocks, beyond what the inputs explained of the history's.
_WORSE = 1.05  # Times the usual scatter: what the inputs explain must also matter.
_FUEL_GAIN = 0.15  # Coal that wanders scales NOx, and with it every effect alike, by up to this share.
_MUCH_WORSE = 1.75  # Times the usual scatter, which needs no explanation.
_FAR_OFF = 5.0  # Times the usual error. Fuel does not drift so far within hours.
_RIDGE = 0.01  # Keeps inputs that move together from taking huge, opposite slopes.
_LAGS = (0, 1, 2, 4, 8, 16)  # Rows. A model of few rows may have the delays wrong too.
_NAMED_SHARE = 0.5  # Of the largest change of effect. A smaller one is not worth naming.
_CHECK = "Have the analyser's calibration checked first."


@dataclass(frozen=True, eq=False)
class Run:
    """A model's free run, on rows that have both values."""

    measured: FloatArray
    predicted: FloatArray
    inputs: FloatArray
    positions: FloatArray
    time_axis: bool

    def __len__(self) -> int:
        return len(self.measured)

    @property
    def misses(self) -> FloatArray:
        return self.measured - self.predicted

    @property
    def offset(self) -> float:
        """How far off most rows are. Bursts, as of CO, move the mean error without being a level."""
        return float(min(abs(self.misses.mean()), abs(np.median(self.misses))))

    def since(self, row: int, stop: int | None = None) -> "Run":
        return self.only(slice(row, stop))

    def only(self, rows: slice | BoolArray) -> "Run":
        arrays = self.measured, self.predicted, self.inputs, self.positions
        measured, predicted, inputs, positions = (values[rows] for values in arrays)
        return Run(measured, predicted, inputs, positions, self.time_axis)


@dataclass(frozen=True, eq=False)
class _Usual:
    """The latest held-out history. A change counts once it has lasted for the `shortest` number of rows."""

    misses: FloatArray
    predicted: FloatArray
    inputs: FloatArray
    shortest: int
    has_zero: bool  # That of a temperature is arbitrary, so no factor applies to it.

    @classmethod
    def of(cls, model: TrainedModel) -> Self:
        misses, measured = (
            model.usual_misses,
            (model.correction or Correction()).applied(model.signals.target),
        )
        seen = np.flatnonzero(np.isfinite(misses))[-JUDGED_ROWS:]
        shortest = min(rows_in(_SHORTEST_S, model.step_s), len(seen) // _HISTORY_BLOCKS)
        return cls(
            misses[seen],
            (measured - misses)[seen],
            model.signals.inputs[seen],
            max(shortest, _FEWEST_ROWS),
            model.target_tag.quantity not in (Quantity.TEMPERATURE, Quantity.STEAM_TEMPERATURE),
        )

    @property
    def error(self) -> float:
        return float(np.abs(self.misses).mean())

    def block(self, rows: int) -> int:
        return max(min(rows // _BLOCKS, self.shortest), _SHORTEST_BLOCK)

    def widest(self, rows: int, block: int) -> float:
        """The most scatter that is usual in so many rows: a little over that of the worst such stretch.

        The history holds few long ones, so it is at least the average plus its standard error.
        """
        stretches = np.array_split(self.misses, max(len(self.misses) // rows, 1))
        tenths = [_scatter(each, block) for each in np.array_split(self.misses, _HISTORY_BLOCKS)]
        error = np.std(tenths) * np.sqrt((1 + len(stretches)) / _HISTORY_BLOCKS)
        worst = max(_scatter(each, block) for each in stretches)
        return max(_WORSE * worst, _scatter(self.misses, block) + float(error))


def diagnose(model: TrainedModel, rows: Run) -> Decision:
    """`rows` are those since the model's last decision on which it can be judged."""
    name, title, identity = f"'{model.name}'", model.target_tag.title, fingerprint(model.delivered)

    def decided(action: Action, reason: str, change: Change | None = None) -> Decision:
        return Decision(model.target, identity, action, reason, change)

    if model.of_no_use:
        unknown = f"{name} is of no use, so it is not known whether '{title}' has changed."
        if len(rows) >= min(len(model.learnt_positions), JUDGED_ROWS / 2):
            return decided(Action.RETRAIN, f"{unknown} Retrain it, as there are many more rows now.")
        return decided(Action.KEEP, f"{unknown} Train again once you have more tags or rows.")
    if len(rows) < _FEWEST_ROWS:
        return decided(
            Action.KEEP,
            f"{name} is not checked: it has only {counted(len(rows), 'new row')} with sound inputs "
            f"and a measured '{title}'. Keep it until there are more.",
        )
    usual = _Usual.of(model)

    def errs(first: int = 0) -> str:
        times = np.abs(rows.misses[first:]).mean() / (model.assessment.errors.mae + 1e-300)
        return f"errs {times:.1f} times as much on the {'latest' if first else 'new'} rows as in its test"

    turn = _turning_point(rows, usual)
    found = _misfit(model, rows.since(turn), usual) or (turn and _misfit(model, rows, usual))
    if found:
        cause, has_changed = found
        change = Change(model.target, float(rows.positions[turn]), rows.time_axis)
        when = f" The plant changed {'about' if turn else 'at or before'} {change.date}." * has_changed
        reason = f"Retrain {name}: its free run {errs(turn * has_changed)}.{when} {cause}"
        if abs(rows.misses[turn:].mean()) > _FAR_OFF * usual.error:
            reason += f" Its level has moved too. {_CHECK}"
        return decided(Action.RETRAIN, reason, change if has_changed else None)
    latest = _present_level(rows, usual)
    shift = float(latest.misses.mean())
    smallest = _SMALLEST_SHIFT * float(np.abs(latest.predicted).mean())
    if not model.target_tag.quantity.is_emission:
        smallest = min(smallest, _SHARE_OF_SPREAD * float(usual.predicted.std()))
    chance = _level_error(usual.misses, len(latest), len(usual.misses))
    deviations = _DRIFTS if len(latest) >= _LASTING * usual.shortest else _DEVIATIONS
    drift = deviations * _drift(usual.misses, len(latest))
    if latest.offset > max(smallest, _DEVIATIONS * chance, drift) and len(latest) >= usual.shortest:
        onset = _onset(rows.misses[: -len(latest)], shift)
        change = Change(
            model.target, float(rows.positions[onset]), rows.time_axis, _correction(latest, usual)
        )
        reason = (
            f"Recalibrate {name}: its free run {errs(onset)}. '{title}' has run "
            f"{amount_of(model, abs(shift))} {'higher' if shift > 0 else 'lower'} since {change.date}, "
            f"but responds as before. {_CHECK}"
        )
        return decided(Action.RECALIBRATE, reason, change)
    level = _level_text(model, rows, latest, usual, smallest)
    return decided(Action.KEEP, f"Keep {name}: its free run {errs()}. {level}")


def _level_text(model: TrainedModel, rows: Run, latest: Run, usual: _Usual, smallest: float) -> str:
    """Why the level of the `latest` rows needs no correction. A shift under `smallest` is none."""
    shift, far = latest.offset, max(smallest, _FAR_OFF * usual.error)
    # The last hours may be well off, and still within what the history has drifted by.
    hours = rows.since(-usual.shortest).offset
    is_odd = hours > max(smallest, _DEVIATIONS / 2 * _level_error(usual.misses, usual.shortest))
    passed = np.abs(rows.misses[: -len(latest)]).sum() / len(rows)
    if shift > far:
        off = amount_of(model, shift)
        return f"Its level is off by {off}, but too briefly to act on. Have the analyser checked."
    told = "Its level holds on average"
    if (shift > smallest or is_odd) and (len(latest) == len(rows) or max(passed, hours) <= far):
        off = amount_of(model, shift if shift > smallest else hours)
        told = f"Its level is off by {off}, which may be drift that passes"
    elif max(passed, hours * is_odd) > max(smallest, _MUCH_WORSE * usual.error):
        told = f"Its level was off until {position_text(latest.positions[0], rows.time_axis)[:16]}"
    return f"{told}, and no change of response shows."


def is_one_response(model: TrainedModel, rows: Run, date: float) -> bool:
    """Whether the same other slopes would mend the model before and after this date (Chow, 1960).

    Then it is the model that was wanting, and the plant has not changed.
    """
    inputs = _filled(rows.inputs)
    x = (inputs - inputs.mean(axis=0)) / spreads(inputs)
    x = np.hstack([x[(np.arange(len(x)) - lag).clip(0)] for lag in _LAGS])
    slopes = np.linalg.solve(x.T @ x + _RIDGE * np.eye(x.shape[1]), x.T @ rows.misses)
    mended = replace(rows, predicted=rows.predicted + x @ slopes + rows.misses.mean())
    turn = int(rows.positions.searchsorted(date))
    return not any(diagnose(model, part).change for part in (mended.since(0, turn), mended.since(turn)))


def _misfit(model: TrainedModel, rows: Run, usual: _Usual) -> tuple[str, bool] | None:
    """A model that errs only beyond its data has more to learn, and the history still holds."""
    if not (found := _other_response(model, rows, usual)):
        return None
    known = rows.only(model.envelope.distance(_filled(rows.inputs)) <= 1)
    if len(known) < max(len(rows) / 2, usual.shortest) or _other_response(model, known, usual):
        return found
    return "The unit has been run in ways that it has not seen.", False


def _other_response(model: TrainedModel, rows: Run, usual: _Usual) -> tuple[str, bool] | None:
    """A sentence on any errors that no correction of the level mends, and whether the plant has changed."""
    is_steep = model.target_tag.quantity is Quantity.CO
    if len(rows) < usual.shortest * (_STEEP_TIMES if is_steep else 1):
        return None
    block, (left, factor) = usual.block(len(rows)), _corrected_misses(rows, usual)
    # An input that tells the fuel, such as the coal flow, keeps the level right while all effects scale.
    if abs(gain := _gain(left, rows.predicted, block)) < _FUEL_GAIN:
        left = left - gain * rows.predicted
    # A factor that fits the level may spoil the moves, and the plant is not to blame for that.
    spread = min(_scatter(left, block) / factor, _scatter(rows.misses, block))
    if spread <= usual.widest(len(rows), block):
        return None
    explained, effects = _explained(left, rows.inputs, block)
    if explained - max(_explained(usual.misses, usual.inputs, block)[0], 0) > _EXPLAINED:
        moved = (c for c in np.argsort(-effects) if effects[c] > _NAMED_SHARE * effects.max())
        inputs = quoted((model.input_tags[column].title for column in moved), 3)
        title = model.target_tag.title
        return f"'{title}' now responds differently to {inputs}, which no correction mends.", True
    if spread > _MUCH_WORSE * usual.widest(len(rows), block):
        worse = spread / (_scatter(usual.misses, block) + 1e-300)
        return f"Even with its level corrected, its errors scatter {worse:.1f} times as much.", not is_steep
    return None


def _turning_point(rows: Run, usual: _Usual) -> int:
    """The row from which a regression on the inputs explains most of the errors (Quandt, 1958).

    Each mean counts less the share of the one before that usually lasts, so that wandering fuel does not.
    """
    size = max(usual.shortest // _MEANS, 1)
    past, misses, inputs = (
        block_means(values[: len(values) // size * size], size)
        for values in (usual.misses, rows.misses, _filled(rows.inputs))
    )
    lasting = max(np.nan_to_num(correlation(past[1:], past[:-1])), 0)
    terms = np.column_stack([(inputs - inputs.mean(axis=0)) / spreads(inputs), np.ones(len(inputs))])
    x, y = (values[1:] - lasting * values[:-1] for values in (terms, misses))
    y = np.append(misses[0] * np.sqrt(1 - lasting**2), y)
    starts = np.arange(0, max(len(x) - usual.shortest // size // 2, 1), len(x) // _MOST_DATES + 1)
    parts = list(zip(np.split(x, starts[1:]), np.split(y[1:], starts[1:]), strict=True))[::-1]
    grams = np.cumsum([own.T @ own for own, _ in parts], axis=0)[::-1]
    sums = np.cumsum([own.T @ errors for own, errors in parts], axis=0)[::-1]
    # The first mean after a change has all of it, since the one before had none.
    first = terms[starts] * np.where(starts, 1, np.sqrt(1 - lasting**2))[:, None]
    grams, sums = grams + first[:, None] * first[..., None], sums + first * y[starts, None]
    slopes = np.linalg.solve(grams + _RIDGE * np.eye(terms.shape[1]), sums[..., None])[..., 0]
    return size * int(starts[np.argmax(np.sum(slopes * sums, axis=1))])


def _level_error(history: FloatArray, *lengths: int) -> float:
    """The standard error of the difference between the mean errors of two stretches of these lengths."""
    size = max(min(*lengths, len(history) // _HISTORY_BLOCKS), 1)
    totals = np.cumsum(np.append(0, history - history.mean()))
    spread = np.sqrt(
        np.mean(((totals[size:] - totals[:-size]) / size) ** 2) / (1 - size / (len(history) + 1))
    )
    return float(spread * np.sqrt(sum(size / length for length in lengths)))


def _drift(history: FloatArray, rows: int) -> float:
    """The standard deviation of the mean error of so many rows after the history, from its drift alone."""
    ahead = np.linspace(0, rows, _DRIFT_POINTS) / len(history)
    return float(np.sqrt(level_ahead(history, ahead.clip(max=AHEAD[-1])).covariances.mean()))


def _corrected_misses(rows: Run, usual: _Usual) -> tuple[FloatArray, float]:
    """The errors that correcting each level leaves, and the most by which a factor has enlarged them.

    The steps between earlier levels stay in, since a control that now acts otherwise may have made them.
    """
    parts: list[FloatArray] = []
    factor = 1.0
    for level in _levels(rows, usual):
        if parts and len(level) < usual.shortest:
            parts.append(level.misses)
            continue
        correction = _correction(level, usual)
        parts.append(level.measured - correction.applied(level.predicted) + bool(parts) * level.misses.mean())
        factor = max(factor, correction.factor)
    return np.concatenate(parts[::-1]), factor


def _present_level(rows: Run, usual: _Usual) -> Run:
    """The rows since the last step. A level that stays off, but keeps moving, is that of the last hours."""
    latest, hours = next(_levels(rows, usual)), rows.since(-usual.shortest)
    shift = float(hours.misses.mean())
    if len(latest) >= len(hours) or abs(shift) <= _FAR_OFF * usual.error:
        return latest
    is_still_off = latest.misses.mean() / shift > 0.5
    return hours if is_still_off and len(rows) - _onset(rows.misses, shift) >= len(hours) else latest


def _onset(misses: FloatArray, shift: float) -> int:
    """The row from which the errors are nearer to this level than to none, whatever smaller steps follow."""
    return int(np.argmin(np.cumsum(np.append(0, misses / shift - 0.5))))


def _levels(rows: Run, usual: _Usual) -> Iterator[Run]:
    """The stretches between steps, latest first. Earlier ones that are too short to count stay whole."""
    waiting, is_latest = [rows], True
    while waiting:
        part = waiting.pop()
        if (is_latest or len(part) > usual.shortest) and (split := _step(part, usual)):
            waiting += [part.since(0, split), part.since(split)]
        else:
            is_latest = False
            yield part


def _step(rows: Run, usual: _Usual) -> int:
    """The row of the largest step in the errors, or 0 if one offset or one factor leaves none.

    Under a factor the errors follow the load, so that each of its moves would pass for a step.
    """
    splits = np.arange(_SHORTEST_BLOCK, len(rows) - _SHORTEST_BLOCK + 1)
    if not len(splits):
        return 0
    found = []
    for correction in _corrections(rows, usual):
        left = rows.measured - correction.applied(rows.predicted)
        split = int(splits[np.argmax(np.cumsum(left)[splits - 1] ** 2 / (splits * (len(rows) - splits)))])
        step = left[split:].mean() - left[:split].mean()
        if abs(step) <= _DEVIATIONS * _level_error(usual.misses, split, len(rows) - split):
            return 0
        found.append((left.var(), split))
    return min(found)[1]


def _corrections(rows: Run, usual: _Usual) -> list[Correction]:
    """The offset that mends the mean error, and then the factor, where one applies."""
    measured, predicted, until = rows.measured.mean(), rows.predicted.mean(), float(rows.positions[-1])
    offset = Correction(offset=float(rows.misses.mean()), until=until)
    if not usual.has_zero or min(measured, predicted) <= 0:
        return [offset]
    return [offset, Correction(factor=float(measured / predicted), until=until)]


def _correction(rows: Run, usual: _Usual) -> Correction:
    """The one of them that is nearer to the plant's gain."""
    block = max(usual.shortest // _GAIN_BLOCKS, _SHORTEST_BLOCK)
    gain = _gain(rows.misses, rows.predicted, block) - _gain(usual.misses, usual.predicted, block)
    return min(_corrections(rows, usual), key=lambda each: abs(gain - (each.factor - 1)))


def _gain(misses: FloatArray, predicted: FloatArray, block: int) -> float:
    """By how much of each change of the model the plant has changed more, within blocks."""
    x, y = _centred(predicted, block), _centred(misses, block)
    return float(np.sum(x * y) / (np.sum(x**2) + 1e-300))


def _filled(inputs: FloatArray) -> FloatArray:
    known = np.isfinite(inputs)
    return np.where(known, inputs, np.where(known, inputs, 0).sum(axis=0) / known.sum(axis=0).clip(1))


def _centred(values: FloatArray, block: int) -> FloatArray:
    """(blocks, rows, ...), each block less its mean. Rows past the last whole block are left out."""
    block = min(block, len(values))
    blocks = values[: len(values) // block * block].reshape(-1, block, *values.shape[1:])
    return np.asarray(blocks - blocks.mean(axis=1, keepdims=True))


def _scatter(errors: FloatArray, block: int) -> float:
    """Within blocks. The worst tenth, which may hold a step or an upset, count as the next."""
    sizes = np.abs(_centred(errors, block)).mean(axis=1)
    return float(np.minimum(sizes, np.quantile(sizes, 0.9, method="lower")).mean())


def _explained(errors: FloatArray, inputs: FloatArray, block: int) -> tuple[float, FloatArray]:
    """The share of the errors within blocks that other blocks' slopes explain, and each input's effect."""
    x, y = _centred(_filled(inputs), block), _centred(errors, block)
    x = x / np.where(x.std(axis=(0, 1)) > 1e-9, x.std(axis=(0, 1)), np.inf)
    grams, sums = x.swapaxes(1, 2) @ x, np.einsum("bri,br->bi", x, y)
    gram = grams.sum(axis=0) + _RIDGE * y.size * np.eye(x.shape[2])
    slopes = np.linalg.solve(gram - grams, (sums.sum(axis=0) - sums)[..., None])
    left = y - (x @ slopes)[..., 0]
    return 1 - float(np.sum(left**2) / (np.sum(y**2) + 1e-300)), np.abs(slopes.mean(axis=0)[:, 0])
