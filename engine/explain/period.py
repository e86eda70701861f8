"""One period against ordinary operation at like load."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, block_means
from engine.core.blas import on_one_thread
from engine.core.constants import DAY_S, HOUR_S
from engine.core.errors import InputError
from engine.core.series import finite, median, rows_in
from engine.core.text import listed
from engine.data.log import Log, distinct
from engine.data.plant import PlantData
from engine.explain.comparison import Comparison
from engine.explain.ducts import needed_reagent, suspect, tags_of
from engine.explain.explanation import Cause, Difference, Explanation, Reason, Stage, Trend
from engine.explain.furnace import furnace_causes
from engine.explain.like_load import SLIGHT, LikeLoad
from engine.explain.limits import limit_reached, load_cause
from engine.explain.reactor import Parts, ReactorCauses
from engine.explain.rows import UNTIMED, UnitRows, clock_for, unit_rows
from engine.explain.slopes import Known
from engine.plant.clock import moment_text
from engine.plant.operation import Operating
from engine.plant.states import State
from engine.plant.tag import Quantity, Tag
from engine.scr.dose import pooled
from engine.scr.ducts import ducts_of

_NEAR_S, _NEAR_ROWS = 14 * DAY_S, 150  # On either side: many coals and crews, but one season and catalyst.
_FURTHER = 4  # Times that, for a load that is seldom run.
_WELL_COVERED, _LEAST_COVERED = 0.9, 0.5  # Of the period.
_UPSET = 3.5  # Standard deviations of the hourly means.
_CALM_SHARE, _CALM_DEVIATIONS = 0.6, 0.84  # That deviation is taken from the calmest hours, as if normal.
_APART = 0.25  # Of an outlet. Mill changes part the ducts by less.
_SET_ASIDE = {
    State.CALIBRATION: "was being calibrated",
    State.ZERO: "read nothing",
    State.FROZEN: "was frozen",
    State.DOUBTFUL: "had a peak that may be span gas",
}
_OF_THE_FURNACE = (Quantity.HEAT_RATE, Quantity.STEAM_TEMPERATURE, Quantity.UNBURNT_CARBON)
_OF_THE_SCR = (Quantity.NOX, Quantity.REAGENT_FLOW, Quantity.SLIP)
_NO_MEASUREMENTS = (Quantity.LABEL, Quantity.RUN_NUMBER, Quantity.COUNTER, Quantity.OPERATING_TIME)
_FAULTS = (Reason.REAGENT, Reason.CATALYST, Reason.COLD, Reason.ANALYSER)
_WORTH_A_NOTE = 0.02  # Of the period.
_RARE_LABEL = 0.15  # Of ordinary operation. One of four or five crews is on for longer.
_MOST_DIFFERED, _MOST_TRENDS = 8, 5


def usual_tag(plant: PlantData) -> Tag | None:
    """The one to explain where none is named: the stack's NOx, or else the target."""
    recipe = plant.recipe
    return recipe.description.stack.nox.tag or (recipe.tag(recipe.target) if recipe.target else None)


@on_one_thread()
def explain_period(
    plant: PlantData, name: str, start: float, end: float, known: Known, log: Log | None = None
) -> Explanation:
    """From one position up to another. Raises an `InputError` where there is nothing to compare."""
    tag, clock = plant.recipe.tag(name), clock_for(plant)
    named = [entry for entry in log.touching(start, end) if entry.name] if log else []
    own, inside = _compared(plant, tag, start, end, max([end, *(entry.end for entry in named)]))
    rows, end = own.rows, min(end, clock.position(clock.end))
    own, parts = _believed_parts(own, tag, inside, known)
    limited = limit_reached(own, tag)
    comparison, (causes, stages, notes) = limited.converted(own, inside, parts) if limited else (own, parts)
    shown, total = limited.tag if limited else tag, comparison.total
    ordinary, load = total.ordinary, load_cause(comparison, shown)
    if load and limited:
        causes, stages, ordinary = (
            [load, *causes],
            {load.stage: load.effect, **stages},
            ordinary - load.effect,
        )
    elif load and tag.quantity.is_emission:
        notes.append(f"{load.detail}.")

    def rank(cause: Cause) -> tuple[bool, float]:
        """A fault must be mended, so it stands before an ordinary cause of up to twice its size."""
        offsets = abs(total.mean - ordinary) > total.margin and cause.effect * (total.mean - ordinary) < 0
        return offsets, -abs(cause.effect) * (2 if cause.reason in _FAULTS else 1)

    causes.sort(key=rank)
    differed = _differed(comparison, tag, causes)
    telling = [tag for cause in causes[:1] for tag in (*cause.tags[:2], *cause.witnesses[:2])]
    telling += [cause.tags[0] for cause in causes] + [each.tag for each in differed]
    trends = [_trend(own, shown, limited.factor if limited else 1.0)]
    dosed = {each for cause in causes if cause.reason is Reason.REAGENT for each in cause.tags}
    for each in [*dict.fromkeys([tag, *telling])][1:_MOST_TRENDS]:
        trends.append(_trend(own, each, needed=needed_reagent(own, each) if each in dosed else None))
    notes += _notes(comparison, inside)
    # A label, such as a new coal, is a hint only where the tags explain little.
    if abs(total.mean - ordinary - sum(c.effect for c in causes)) > max(total.margin, abs(total.size)) / 2:
        names = distinct(entry.name for entry in named)
        notes += [*(f"The log calls this time '{each}'." for each in names), *_rare_labels(comparison)]
    return Explanation(
        tag=shown,
        start=start,
        end=end,
        dated=rows.clock.dated,
        hours=rows.hours(comparison.period),
        ordinary_hours=rows.hours(comparison.like.reference),
        mean=total.mean,
        ordinary=ordinary,
        margin=total.margin,
        causes=tuple(causes),
        stages=stages,
        differed=differed,
        trends=tuple(trends),
        notes=tuple(notes),
        has_load=rows.load_tag is not None,
    )


def _compared(
    plant: PlantData, tag: Tag, start: float, end: float, named_until: float
) -> tuple[Comparison, BoolArray]:
    """With the period's slots. The rest of a named period, such as a new coal, is ordinary only at need."""
    clock = clock_for(plant)
    if end <= start:
        raise InputError("The period ends before it begins. Put the earlier time first.")
    if end <= clock.positions[0] or start >= (last := clock.position(clock.end)):
        ends = (moment_text(each, clock.dated) for each in (clock.positions[0], clock.positions[-1]))
        raise InputError(f"The period lies outside the data, which runs from {' to '.join(ends)}.")
    near = max(clock.position(max(_NEAR_S, _NEAR_ROWS * clock.step_s)), min(end, last) - start)
    for reach, until in dict.fromkeys([(near, named_until), (near, end), (_FURTHER * near, end)]):
        rows = unit_rows(plant, (start - reach, end + reach))
        # A row counts if its middle lies in the period, or if the period lies within it.
        begins, lasting = rows.clock.positions, rows.clock.seconds / (1 if clock.dated else clock.step_s)
        inside = (begins + lasting / 2 >= start) & (begins + lasting / 2 < end)
        inside = inside if inside.any() else (begins + lasting > start) & (begins < end)
        values = rows.values(tag.name)
        read = _read(rows, tag, inside)
        # An upset seldom begins and ends just where the period does.
        away, around = np.maximum(start - begins, begins - end), clock.position(HOUR_S)
        near_by = (away >= around) & (away <= reach) & ((begins < start) | (begins >= until))
        ordinary = _without_upsets(rows, values, rows.in_use & near_by)
        comparison = Comparison(rows, values, inside, ordinary)
        covered = np.isfinite(comparison.like.usual(values)[read]).mean()
        if covered >= _WELL_COVERED:
            break
    if covered < _LEAST_COVERED:
        raise InputError(
            "There is too little ordinary operation at like load to compare this period with. "
            "Choose a shorter period, or import more of the weeks around it."
        )
    return comparison, inside


def _read(rows: UnitRows, tag: Tag, inside: BoolArray) -> BoolArray:
    """The period's slots with a reading, of which there must be some."""
    if tag == rows.load_tag:
        raise InputError(f"'{tag.title}' is the load, at which other tags are compared. Choose another tag.")
    if not rows.clock.logged[inside].any():
        raise InputError("The data has no rows in this period. Import an export that covers it.")
    if not rows.running[inside].any():
        states = rows.stack.record.operation.states[rows.clock.rows[inside]]
        state = "off" if (states == Operating.OFF).all() else "starting or stopping"
        raise InputError(f"The unit was {state} in this period, so no ordinary operation compares with it.")
    read = inside & np.isfinite(np.fmin(rows.values(tag.name), _set_aside(rows, tag)))
    if not read.any():
        raise InputError(f"'{tag.title}' has no valid reading in this period. Choose another period.")
    return read


def _without_upsets(rows: UnitRows, values: FloatArray, near: BoolArray) -> BoolArray:
    """Without the hours in which the ducts' outlets lay apart, and those in which the tag stood far out."""
    size = rows_in(HOUR_S, rows.clock.step_s)

    def calm(series: FloatArray, least: float = 0.0) -> BoolArray:
        hours = block_means(np.where(near, series, np.nan), size)
        misses = np.abs(hours - median(hours))
        usual = np.quantile(np.append(finite(misses), 0), _CALM_SHARE) / _CALM_DEVIATIONS
        return near & ~np.repeat(misses > max(_UPSET * usual, least), size)[: len(near)]

    outlets = [rows.values(duct.outlet.tag.name) for duct in rows.described.ducts if duct.outlet.tag]
    for outlet in outlets[1:]:
        near = calm(outlet - outlets[0], _APART * median(outlet))
    return calm(LikeLoad(rows, near).excess(values)) & np.isfinite(values)


def _set_aside(rows: UnitRows, tag: Tag) -> FloatArray:
    """The readings that a trend shows although the record does not believe them."""
    if not (tag.quantity.is_emission and tag.is_reading):
        return np.full(len(rows.clock), np.nan)
    found = rows.stack.readings(tag.name).recorded
    return np.where(rows.running & found.are(*_SET_ASIDE), found.raw, np.nan)


def _believed_parts(valid: Comparison, tag: Tag, inside: BoolArray, known: Known) -> tuple[Comparison, Parts]:
    """Readings that were set aside are left out, unless they are most of the period or all of its excess.

    Then they count, and the analyser is given what the ducts' outlets do not bear out.
    """
    rows, set_aside = valid.rows, _set_aside(valid.rows, tag)
    if not (aside := inside & np.isfinite(set_aside)).any():
        return valid, _parts(valid, tag, known)

    def filled(values: FloatArray) -> Comparison:
        return Comparison(rows, np.where(aside, values, valid.values), inside, valid.like.reference)

    states = rows.stack.readings(tag.name).recorded.states[aside]
    fault = f"{listed(_SET_ASIDE[State(each)] for each in np.unique(states))} for {rows.duration(aside)}"
    outlets = [duct.outlet for duct in ducts_of(rows.stack).ducts if duct.outlet]
    outlets = outlets if tag == rows.described.stack.nox.tag and all(o.tag != tag for o in outlets) else []
    level, shown = pooled(outlets, np.nan * set_aside), filled(set_aside)
    witnessed = filled(level * median(valid.values / np.where(level > 0, level, np.nan)))
    is_witnessed = np.isfinite(witnessed.values[aside]).mean() > 0.5
    if len(valid.period) > aside.sum():
        is_left_out = valid.total.is_unusual or not shown.total.is_unusual
    else:
        is_left_out = valid.total.is_clear and not is_witnessed
    if is_left_out:
        causes, stages, notes = _parts(valid, tag, known)
        return valid, (causes, stages, [*notes, f"The analyser {fault}, which is left out."])
    if not is_witnessed:
        effect = shown.mean(shown.like.excess(shown.values) * aside)
        return shown, ([suspect(tag, effect, detail=f"It {fault}, so the true value is not known")], {}, [])
    causes, stages, notes = _parts(witnessed, tag, known)
    misread = suspect(tag, shown.total.size - witnessed.total.size, tags_of(outlets), f"It {fault}")
    if causes and abs(misread.effect) <= shown.total.margin:
        return shown, (causes, stages, [*notes, f"The analyser {fault}, but the outlets bear it out."])
    stages |= {Stage.ANALYSER: stages.get(Stage.ANALYSER, 0) + misread.effect} if stages else {}
    return shown, ([*causes, misread], stages, notes)


def _parts(comparison: Comparison, tag: Tag, known: Known) -> Parts:
    rows, causes = comparison.rows, list[Cause]()
    if rows.described.ducts and tag.is_reading and tag.quantity in (Quantity.NOX, Quantity.REAGENT_FLOW):
        reactor = ReactorCauses(comparison, ducts_of(rows.stack), known)
        if tag.quantity is Quantity.REAGENT_FLOW:
            return reactor.at_reagent(tag)
        if not rows.described.is_untreated(tag):
            return reactor.at_outlet(tag)
        causes += reactor.at_inlet(tag)
    is_emitted = tag.is_reading and tag.quantity.is_emission
    if not (is_emitted or tag.role.is_output or tag.quantity in _OF_THE_FURNACE):
        return [], {}, []
    stages = {cause.stage: cause.effect for cause in causes}
    stages[Stage.FURNACE] = comparison.total.size - sum(stages.values())
    causes += furnace_causes(comparison, [tag], comparison.values, known)
    return causes, stages if rows.described.is_untreated(tag) else {}, []


def _differed(comparison: Comparison, own: Tag, causes: Sequence[Cause]) -> tuple[Difference, ...]:
    rows, named = comparison.rows, {own, *(tag for cause in causes for tag in cause.tags)}
    if rows.described.is_untreated(own):  # These only follow the furnace's NOx.
        named |= {tag for tag in rows.described.tags if tag.quantity in _OF_THE_SCR}
    named |= {tag for control in rows.controls for tag in control.tags if tag not in control.read}
    others = (
        t
        for t in rows.described.tags
        if t not in {rows.load_tag, *named} and t.quantity not in _NO_MEASUREMENTS
    )
    shifts = {tag: comparison.shift(rows.values(tag.name)) for tag in others}
    unusual = (tag for tag in shifts if shifts[tag].stands_out)
    large = (t for t in unusual if abs(shifts[t].size) > SLIGHT * np.nanstd(rows.values(t.name)))
    ranked = sorted(large, key=lambda tag: -shifts[tag].score)
    return tuple(Difference(tag, shifts[tag].mean, shifts[tag].ordinary) for tag in ranked[:_MOST_DIFFERED])


def _trend(
    comparison: Comparison, tag: Tag, factor: FloatArray | float = 1.0, needed: FloatArray | None = None
) -> Trend:
    """With as much again on either side, and at least two hours."""
    clock, (first, last) = comparison.rows.clock, comparison.period[[0, -1]]
    more = max(last - first, rows_in(2 * HOUR_S, clock.step_s))
    around, values = slice(max(first - more, 0), last + more + 1), comparison.rows.values(tag.name) * factor
    shown = np.fmin(values, _set_aside(comparison.rows, tag) * factor)
    ordinary = comparison.like.usual(values) if needed is None else needed
    return Trend(tag, clock.positions[around], shown[around], ordinary[around], needed is not None)


def _notes(comparison: Comparison, inside: BoolArray) -> Iterator[str]:
    rows, like = comparison.rows, comparison.like
    if rows.load_tag is None:
        yield "No tag gives the load, so no allowance is made for it. Choose the load's tag."
    if not rows.timed:
        yield UNTIMED
    for left_out, why in (
        (~rows.running & rows.clock.logged, "The unit was off, starting or stopping"),
        (
            np.isfinite(comparison.values) & ~like.covered,
            "There is too little ordinary operation at like load",
        ),
    ):
        if (slots := inside & left_out).sum() > _WORTH_A_NOTE * inside.sum():
            yield f"{why} for {rows.duration(slots)}, which is left out."


def _rare_labels(comparison: Comparison) -> Iterator[str]:
    for label in comparison.rows.stack.dataset.labels:
        codes = comparison.rows.clock.placed(label.values)
        word = median(codes[comparison.period])
        shares = [np.mean(codes[each] == word) for each in (comparison.period, comparison.like.reference)]
        if shares[0] > 0.5 and shares[1] < _RARE_LABEL:
            yield f"'{label.name}' was '{label.words[int(word)]}', which is seldom so."
