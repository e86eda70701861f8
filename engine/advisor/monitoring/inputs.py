"""Inputs that cannot be trusted: sensors that stand still or disagree, and extrapolation."""

from dataclasses import dataclass, replace

import numpy as np

from engine.advisor.monitoring.events import (
    LONG,
    OVER_RECORD,
    QUIET,
    SHORT,
    Episode,
    Event,
    EventKind,
    Rows,
    Watch,
)
from engine.advisor.recording import Recording
from engine.core.arrays import BoolArray, FloatArray
from engine.core.series import bridged_runs, evenly, median, rows_in, scatter, trailing_medians
from engine.core.text import quoted
from engine.effects.unit import FAR_OUTSIDE
from engine.evaluation.envelope import Stray
from engine.evaluation.intervals import widened
from engine.importing.dataset import Flag
from engine.models.ridge import spreads
from engine.plant.states import State
from engine.plant.tag import Quantity, Tag
from engine.plant.wording import amount

_SHORTEST_LONE_FREEZE_S = 900.0  # A shorter hold hides nothing of note.
_LONGEST_PURGE_S = 3600.0  # Even a calibration is over by then.
_LACKING = (State.MISSING, State.CODE, State.SUBSTITUTED, State.DOUBTFUL)
_FIRING = (Quantity.LOAD, Quantity.COAL_FLOW, Quantity.FUEL_FLOW, Quantity.MILL, Quantity.AIR_FLOW)
_RIDGE = 1e-5  # Makes duplicate inputs harmless.
_WITNESS_SHARE = 0.5  # Of the closest tie. A looser input is not worth naming.
_FEWEST_PURGES = 3  # Two are no pattern.
_REDUNDANT_ERROR = 0.3  # Of its spread. The others predict a worse input too loosely to check it.
_SMALLEST_DISAGREEMENT = 0.25  # Of its spread. Less would hardly mislead a model.
_SIDES_DIFFER = 0.15  # Of its level. As the flame leans, one duct's NOx really parts from the other's.
_DEVIATIONS = 6.0  # High, since many inputs are tested on many hours.
_LIKE_SUSPECTS = 0.97  # The partial correlation from which two sensors cannot be told apart.

_SO_FAR_THAT_IT_IS_NEWS = 5.0  # A quarter of an input's range. It is told even while the model holds.
_ROWS_EXAMINED = 60  # Enough to tell which input is to blame.


def frozen_events(watch: Watch) -> list[Event]:
    """A brief hold counts only if it recurs, as an analyser's purge does.

    Analysers that share a sample line fail together, and are then told as one.
    """
    recording = watch.recording
    recipe, step_s = recording.prepared.recipe, recording.prepared.timeline.raw_step_s
    rows, events = Rows(recording.raw_positions, step_s), []
    found = {name: _unplanned(recording, name) for name in recording.frozen}
    analysers = [name for name in found if recipe.tag(name).quantity.is_analysed]
    analysers.sort(key=lambda name: name != watch.unit.target.name)
    shortest = rows_in(_SHORTEST_LONE_FREEZE_S, step_s)
    for name in dict.fromkeys([*analysers, *found]):
        episodes, beside = found[name], {}
        if len(episodes) < _FEWEST_PURGES or name not in analysers:
            episodes = [episode for episode in episodes if episode.rows >= shortest]
        for other in analysers[analysers.index(name) + 1 :] if name in analysers else ():
            beside[other] = {
                own for own in episodes for each in found[other] if _together(own, each, shortest)
            }
            found[other] = [
                each
                for each in found[other]
                if not any(_together(own, each, shortest) for own in beside[other])
            ]

        def tell(
            group: list[Episode], when: str, name: str = name, beside: dict[str, set[Episode]] = beside
        ) -> str:
            others = [recipe.title(other) for other, shared in beside.items() if shared.intersection(group)]
            also = f" {quoted(others)} failed with it." if others else ""
            return _freeze_message(watch, recipe.tag(name), group, when) + also

        events += rows.events(EventKind.FROZEN, name, episodes, tell)
    return events


def _together(first: Episode, second: Episode, slack: int) -> bool:
    return first.start - slack <= second.start and second.stop <= first.stop + slack


def _unplanned(recording: Recording, name: str) -> list[Episode]:
    """The outages, without the calibrations that the file marks and the readings that settle beside them."""
    prepared = recording.prepared
    marked, step_s = prepared.record.flags(name) == Flag.CALIBRATION, prepared.timeline.raw_step_s

    def is_planned(episode: Episode) -> bool:
        rows = int(marked[episode.start : episode.stop].sum())
        settling = rows_in(_SHORTEST_LONE_FREEZE_S, step_s)
        return 0 < rows <= rows_in(_LONGEST_PURGE_S, step_s) and episode.rows - rows <= settling

    return [episode for episode in _outages(recording, name) if not is_planned(episode)]


def _outages(recording: Recording, name: str) -> list[Episode]:
    """A failing analyser freezes, drops out, reads zero and flickers back by turns. That is one outage."""
    prepared, failed = recording.prepared, recording.frozen[name]
    if not prepared.recipe.tag(name).quantity.is_analysed:
        return [Episode(*run) for run in bridged_runs(failed, 1)]
    step_s, usual = prepared.timeline.raw_step_s, prepared.record.usual(name)
    lacking = prepared.record.readings(name).are(*_LACKING) & ~prepared.outage
    if np.isfinite(prepared.raw(name)).any() and not (usual and usual.every > 1):
        failed = failed.copy()
        for start, stop in bridged_runs(lacking, 0):
            failed[start:stop] |= (
                failed[max(start - 1, 0) : stop + 1].any()
                or stop - start >= rows_in(_LONGEST_PURGE_S, step_s) > 1
            )
    episodes: list[Episode] = []
    for start, stop in bridged_runs(failed, 1):
        last = episodes[-1] if episodes else None
        if last and start - last.stop <= min(last.rows + stop - start, rows_in(_LONGEST_PURGE_S, step_s)):
            episodes[-1] = Episode(last.start, stop)
        else:
            episodes.append(Episode(start, stop))
    return episodes


def _freeze_message(watch: Watch, tag: Tag, group: list[Episode], when: str) -> str:
    recording = watch.recording
    effect = (
        "The model stands in for it."
        if tag.name == watch.unit.target.name and not watch.unit.unexplained
        else "NOx is not judged meanwhile."
    )
    if len(group) > 1:
        brief = not recording.prepared.timeline.raw_step_s or (
            group[0].rows <= rows_in(_LONGEST_PURGE_S, recording.prepared.timeline.raw_step_s)
        )
        cause = " That looks like the analyser's purge." if brief and tag.quantity.is_analysed else ""
        return f"'{tag.title}' stopped measuring {when}.{cause} {effect}"
    values = recording.prepared.raw(tag.name)[group[0].start : group[0].stop]
    still = np.ptp(values) == 0
    state = f"stood still at {amount(values[0], tag, 4)}" if still else "gave no true reading"
    return f"'{tag.title}' {state} {when}. Have the sensor checked. {effect}"


@dataclass(frozen=True, eq=False)
class Disagreement:
    """An input that the other inputs contradict, and the rows on which they do."""

    event: Event
    rows: BoolArray


def disagreements(watch: Watch, inputs: FloatArray) -> list[Disagreement]:
    """Each input that the others predict well is compared with their prediction.

    With P the inverse covariance, the error of input j is `(P x)ⱼ / Pⱼⱼ`. One bad sensor upsets its
    neighbours' errors too. The one to blame, whose mending would explain most, has the top `(P x)ⱼ² / Pⱼⱼ`.
    """
    unit = watch.unit
    history = watch.blocks(unit.history)
    history = history[np.isfinite(history).all(axis=1)]
    if len(history) < LONG or len(unit.tags) < 2:
        return []
    mean, spread = history.mean(axis=0), spreads(history)
    usual = (history - mean) / spread
    precision = np.linalg.inv(usual.T @ usual / len(usual) + _RIDGE * np.eye(len(mean)))
    weights = precision / np.diag(precision)
    errors = (watch.blocks(inputs) - mean) / spread @ weights
    lasting = np.column_stack([trailing_medians(column, SHORT) for column in errors.T])
    blame = np.nan_to_num(lasting) ** 2 * np.diag(precision)
    found = []
    for column in _checkable(watch, usual @ weights):
        before = trailing_medians(usual @ weights[:, column], SHORT)
        threshold = max(
            _SMALLEST_DISAGREEMENT, _DEVIATIONS * scatter(before), OVER_RECORD * np.nanmax(np.abs(before))
        )
        if unit.tags[column].side and unit.tags[column].quantity is Quantity.NOX:
            threshold = max(threshold, _SIDES_DIFFER * abs(mean[column]) / spread[column])
        episodes = []
        for start, stop in bridged_runs(np.abs(lasting[:, column]) > threshold, QUIET):
            if np.argmax(blame[start:stop].sum(axis=0)) == column:
                size = median(lasting[start:stop, column]) * spread[column]
                episodes.append(watch.in_rows(Episode(max(start - SHORT // 2, 0), stop, size)))
        ties = np.abs(precision[column]) / np.sqrt(precision[column, column] * np.diag(precision))

        def tell(group: list[Episode], when: str, column: int = column, ties: FloatArray = ties) -> str:
            return _disagreement_message(unit.tags, column, ties, group, when)

        events = watch.rows.events(EventKind.SENSOR, unit.tags[column].name, episodes, tell)
        found += [Disagreement(event, watch.mask(episodes)) for event in events]
    return found


def _checkable(watch: Watch, errors: FloatArray) -> list[int]:
    """A control that leaves its usual place has been moved, unless it is one of several O2 probes.

    Operators also choose which mills carry the coal, so only its total can contradict one. Nor do
    controls that have left their load curves contradict the load, where nothing else tells the firing.
    """
    unit = watch.unit
    probes = unit.of_quantity(Quantity.OXYGEN)
    moved = set(unit.controls) - set(probes if len(probes) > 1 else [])
    moved |= set() if unit.of_quantity(Quantity.COAL_FLOW) else set(unit.of_quantity(Quantity.MILL))
    moved |= set(firing if len(firing := unit.of_quantity(*_FIRING)) == 1 else [])
    redundant = (errors.std(axis=0) < _REDUNDANT_ERROR) & (errors.std(axis=0) > 0)
    return [column for column in np.flatnonzero(redundant).tolist() if column not in moved]


def _disagreement_message(
    tags: tuple[Tag, ...], column: int, ties: FloatArray, group: list[Episode], when: str
) -> str:
    tag, size = tags[column], median(np.array([episode.size for episode in group]))
    others = [other for other in np.argsort(-ties).tolist() if other != column]
    witnesses = [tags[other].title for other in others if ties[other] > _WITNESS_SHARE * ties[others[0]]]
    alike = [tags[other].title for other in others if ties[other] > _LIKE_SUSPECTS]
    doubt = f" The fault may equally lie with {quoted(alike, 4)}." if alike else ""
    return (
        f"'{tag.title}' read {amount(abs(size), tag, 2)} {'higher' if size > 0 else 'lower'} than "
        f"{quoted(witnesses, 4)} suggest {when}.{doubt} Have the sensor checked."
    )


def outside_events(watch: Watch, inputs: FloatArray, distance: FloatArray) -> list[Event]:
    """One event for each input that is most to blame.

    Any week sets a small record or two. While the analyser bears the model out, or it errs no more than it
    did just before, that is no event.
    """
    recording, lasting = watch.recording, watch.lasting(distance)
    misses = watch.lasting(recording.signals.target - recording.expected)
    widths = widened(watch.unit.nox.half_width, lasting)
    by_column: dict[int, list[Episode]] = {}
    strays: dict[int, Stray] = {}
    for start, stop in bridged_runs(lasting > FAR_OUTSIDE, QUIET):
        own, before = misses[start:stop], median(misses[max(start - QUIET, 0) : start])
        holds = np.fmin(np.abs(own), np.abs(own - before)) <= widths[start:stop]
        if holds.mean() > 0.5 and np.nanmax(lasting[start:stop]) < _SO_FAR_THAT_IT_IS_NEWS:
            continue
        episode = watch.in_rows(Episode(max(start - SHORT // 2, 0), stop))
        rows = episode.start + evenly(
            np.flatnonzero(distance[episode.start : episode.stop] > 1), _ROWS_EXAMINED
        )
        for stray in watch.unit.nox.envelope.most_to_blame(inputs[rows])[:1]:
            strays[stray.column] = stray
            by_column.setdefault(stray.column, []).append(Episode(episode.start, episode.stop, stray.value))
    events = []
    for column, episodes in by_column.items():

        def tell(group: list[Episode], when: str, stray: Stray = strays[column]) -> str:
            longest = max(group, key=lambda episode: episode.rows)
            return _message(watch, replace(stray, value=longest.size), when)

        events += watch.rows.events(EventKind.OUTSIDE, watch.unit.tags[column].name, episodes, tell)
    return events


def _message(watch: Watch, stray: Stray, when: str) -> str:
    return (
        f"The unit ran outside the training data {when}: {stray.clause(watch.unit.tags)}. "
        "If this is normal now, train again with this data."
    )
