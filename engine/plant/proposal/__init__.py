"""The proposed description of a unit's tags. It is the only way from their names to what they are.

Each tag is first read alone, from its words, its unit and its readings. Sides, actuators and the choice among
several loads then follow from all of the tags together.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.importing.dataset import Column, Dataset
from engine.importing.unit_marks import end_words
from engine.plant.description import Description
from engine.plant.measures import is_amount
from engine.plant.operation import operating_share
from engine.plant.proposal.actuators import propose_actuators
from engine.plant.proposal.bases import propose_bases
from engine.plant.proposal.drafts import Draft
from engine.plant.proposal.names import guess_unit, names_of
from engine.plant.proposal.places import TREATMENT, guess_place, guess_sides
from engine.plant.proposal.quantities import TIME_RUN, guess_quantity
from engine.plant.proposal.samples import Sample
from engine.plant.proposal.signals import guess_signal
from engine.plant.tag import Aspect, Place, Quantity, Signal, Tag

_RANGE = ("valid_low", "valid_high")
# In percent, with room for a sensor's offset.
_PHYSICAL_RANGES = {Quantity.OXYGEN: (-1.0, 25.0), Quantity.HUMIDITY: (-5.0, 110.0)}
_RUN_NAME = r"\b(run|test|point|trial|case|no|nr|number|id|index)\b(?! of)|序号|编号|工况"
# What programs for the design of tests write beside the settings.
_RUN_NAME += r"|^((std|run) ?order|std|pt ?type|cent(er|re) ?pt|blocks?|blk|replicates?)$"
_RUN_NAME += r"|标准序|运行序|点类型|中心点|区组"
_LONGEST_TEST = 1000  # Rows. A longer table is hardly a test.
_UNTREATED_RATIO = 2.5  # No basis, and no mix-up of ppm and mg/Nm³, makes so much of one gas.
_SAME_LOAD = 0.01  # Of the usual load. Two meters that agree this well give the same results.
_WETTEST_GAS = 30.0  # Percent. Flue gas holds less water, and the weather is mostly more humid.


def proposed(dataset: Dataset, known: Sequence[Tag] = ()) -> tuple[Tag, ...]:
    """A tag for each column, and then the `known` tags that are no column, such as derived ones.

    A known tag keeps its unit, texts, role and valid range, and each aspect that the user has stated.
    """
    given = {tag.name: tag for tag in known}
    tags = _proposal(dataset, known)
    return tuple(_taking(tag, given.get(tag.name, tag), _RANGE) for tag in tags)


def revised(dataset: Dataset, old: Sequence[Tag], new: Sequence[Tag]) -> tuple[Tag, ...]:
    """The `new` tags, with what follows from the way in which they differ from the `old` ones.

    Only what is now proposed differently changes. So a correction leaves alone the tags that it has no
    bearing on, even if an earlier release, or less data, described them.
    """
    earlier, now = ({tag.name: tag for tag in _proposal(dataset, tags)} for tags in (old, new))
    saved = {tag.name: tag for tag in old}

    def followed(tag: Tag) -> Tag:
        after = now[tag.name]
        if tag.name not in saved:
            return _taking(after, tag, _RANGE)
        before, reopened = earlier[tag.name], set(saved[tag.name].stated) - set(tag.stated)
        changed = reopened | {each for each in Aspect if _of(before, each) != _of(after, each)}
        guessed = tuple(each for each in Aspect if each in (after if each in changed else tag).guessed)
        names = [name for aspect in changed for name in aspect.fields]
        had_default = all(getattr(tag, end) == getattr(before, end) for end in _RANGE)
        return replace(_taking(tag, after, [*names, *(_RANGE if had_default else ())]), guessed=guessed)

    return tuple(map(followed, new))


def _of(tag: Tag, aspect: Aspect) -> tuple[object, ...]:
    return aspect in tag.guessed, *(getattr(tag, name) for name in aspect.fields)


def _taking(tag: Tag, source: Tag, names: Sequence[str]) -> Tag:
    return replace(tag, **{name: getattr(source, name) for name in names})


def _proposal(dataset: Dataset, known: Sequence[Tag]) -> list[Tag]:
    """Every tag has its default valid range."""
    given, columns = {tag.name: tag for tag in known}, {column.name: column for column in dataset.columns}
    tags = [given.get(name) or _new_tag(column) for name, column in columns.items()]
    derived = [tag for tag in known if tag.name not in columns]
    drafts = _drafts([*tags, *derived], columns)
    for draft, tag in zip(drafts[len(tags) :], derived, strict=True):
        # Whoever derives a tag knows it better than its name tells.
        draft.tag = replace(
            tag, stated=tuple(each for each in Aspect if each in tag.stated or _is_told(tag, each))
        )
    _describe(drafts, drafts[: len(tags)])
    _propose_operating_time(drafts, dataset)
    stated = [tag.stated for tag in (*tags, *derived)]
    return [replace(_with_range(draft), stated=own) for draft, own in zip(drafts, stated, strict=True)]


def _new_tag(column: Column) -> Tag:
    return Tag(column.name, guess_unit(column.name, column.description, column.unit), column.description)


def _is_told(tag: Tag, aspect: Aspect) -> bool:
    return _of(tag, aspect) != _of(Tag(tag.name), aspect) and aspect not in tag.guessed


def _drafts(tags: Sequence[Tag], columns: dict[str, Column]) -> list[Draft]:
    """Each starts with nothing but what the user has stated."""
    blank = Column("", np.empty(0))
    own = [replace(columns.get(tag.name, blank), name=tag.name, description=tag.description) for tag in tags]
    drafts = []
    for tag, column, name in zip(tags, own, names_of(own), strict=True):
        unstated = [field for aspect in Aspect if aspect not in tag.stated for field in aspect.fields]
        drafts.append(Draft(_taking(tag, Tag(tag.name), [*unstated, "guessed"]), name, Sample(column.values)))
    return drafts


def _describe(drafts: Sequence[Draft], measured: Sequence[Draft]) -> None:
    """Only the `measured` tags can be the signals of an actuator: nobody sets a formula."""
    for draft in drafts:
        _propose_quantity(draft)
        draft.propose(Aspect.SIGNAL, signal=guess_signal(draft.name, draft.tag.quantity))
    if units := Description(tuple(draft.tag for draft in drafts)).unit_words:
        for draft in (each for each in drafts if not each.name.mark):
            draft.name = replace(draft.name, mark=min(end_words(draft.tag.name) & units, default=""))
    treated = any(map(_shows_treatment, drafts))
    for draft in drafts:
        place, plain = guess_place(draft.name, draft.tag.quantity, treated)
        draft.propose(Aspect.PLACE, plain=plain, place=place)
    if treated:
        _propose_inlet(_readings(measured, Quantity.NOX))
    propose_actuators(measured)
    _propose_stack_monitor(measured)
    sides = guess_sides([draft.tag for draft in drafts], [draft.name for draft in drafts])
    for draft, side in zip(drafts, sides, strict=True):
        draft.propose(Aspect.SIDE, side=side)
    propose_bases(drafts)
    _doubt_other_loads(_readings(drafts, Quantity.LOAD))


def _readings(drafts: Sequence[Draft], quantity: Quantity) -> list[Draft]:
    return [each for each in drafts if each.tag.quantity is quantity and each.tag.is_reading]


def _propose_inlet(analysers: Sequence[Draft]) -> None:
    """Where none is named so, one without a place that reads far above the outlets is the inlet."""
    after = [each for each in analysers if each.tag.place in (Place.SCR_OUTLET, Place.STACK)]
    if any(each.tag.place in (Place.SCR_INLET, Place.FURNACE) for each in analysers):
        return
    for draft in (each for each in analysers if each.tag.place is None):
        alike = [each.sample.median for each in after if each.tag.unit == draft.tag.unit]
        if alike and draft.sample.median > _UNTREATED_RATIO * max(alike) > 0:
            draft.propose(Aspect.PLACE, plain=False, place=Place.SCR_INLET)


def _propose_operating_time(drafts: Sequence[Draft], dataset: Dataset) -> None:
    """A column that behaves as the share of each row run is that, where a load at zero bears it out.

    Beside mere blanks it may as well count the valid readings. It is then a guessed counter, and asked about.
    """
    loads = [each.sample for each in _readings(drafts, Quantity.LOAD)]
    for draft in _readings(drafts, Quantity.COUNTER):
        if draft.name.says(TIME_RUN) and any(map(draft.sample.stops_with, loads)):
            draft.propose(Aspect.QUANTITY, plain=False, quantity=_as_operating_time(draft)[0])
    if _readings(drafts, Quantity.OPERATING_TIME):
        return
    gases = [each.sample for each in drafts if each.tag.quantity.is_emission]
    for draft in _readings(drafts, Quantity.UNKNOWN):
        sample = draft.sample
        if not sample.is_share_of_rows or not any(map(sample.stops_with, loads or gases)):
            continue
        top, step_s = np.array([np.nanmax(sample.values)]), _step_s(dataset)
        units = [draft.tag.unit] if draft.tag.unit else ["", "s"]
        if fitting := [unit for unit in units if operating_share(top, unit, step_s)[0] == 1]:
            shown = any(np.isfinite(load.values[sample.values == 0]).all() for load in loads)
            quantity = Quantity.OPERATING_TIME if shown else Quantity.COUNTER
            draft.propose(Aspect.QUANTITY, plain=False, quantity=quantity, unit=fitting[0])


def _step_s(dataset: Dataset) -> float | None:
    if dataset.time is None:
        return dataset.interval_s
    return float(np.median(np.diff(dataset.time) / np.timedelta64(1, "s")))


def _propose_quantity(draft: Draft) -> None:
    tag, name, sample = draft.tag, draft.name, draft.sample
    if tag.unit == "度" and guess_quantity(name)[0] is Quantity.TILT:
        # Chinese has one word for the degrees of heat and of an angle.
        draft.propose(Aspect.QUANTITY, quantity=Quantity.TILT, unit="°")
        return
    quantity, plain = guess_quantity(name, tag.unit)
    # A column called 'No' is more often a row number than nitric oxide, and an amount may be a running total.
    may_count = (
        quantity in (Quantity.UNKNOWN, Quantity.OPERATING_TIME) or name.says("^no$") or is_amount(tag.unit)
    )
    if (may_count and sample.counts) or (quantity.is_emission and is_amount(tag.unit) and sample.accumulates):
        quantity, plain = Quantity.COUNTER, True
    elif quantity is Quantity.OPERATING_TIME:
        quantity, plain = _as_operating_time(draft)
    elif quantity is Quantity.UNKNOWN and _numbers_runs(draft):
        quantity, plain = Quantity.RUN_NUMBER, False
    draft.propose(Aspect.QUANTITY, plain=plain, quantity=quantity)


def _as_operating_time(draft: Draft) -> tuple[Quantity, bool]:
    """It is a share of the row, or its minutes, hours, seconds or percent. Anything longer is a total."""
    tag, name, sample = draft.tag, draft.name, draft.sample
    longest = {"%": 100, "s": 3600}.get(tag.unit, 60)
    if len(sample.known) and not sample.lies_within(0, longest):
        return Quantity.COUNTER, True
    # All rows count here, since the unit may have stood for the whole of the training period.
    if tag.unit or not ((sample.values > 1) & (sample.values <= longest)).any():
        return Quantity.OPERATING_TIME, True
    draft.tag = replace(tag, unit="h" if name.says(r"\bhours?\b|stunden|小时") else "min")
    return Quantity.OPERATING_TIME, name.says(r"\b(hours?|minutes)\b|stunden|minuten|小时")


def _numbers_runs(draft: Draft) -> bool:
    if draft.tag.unit or len(draft.sample.values) > _LONGEST_TEST or not draft.name.says(_RUN_NAME):
        return False
    return draft.sample.is_whole and guess_signal(draft.name, Quantity.UNKNOWN) is Signal.READING


def _shows_treatment(draft: Draft) -> bool:
    quantity = draft.tag.quantity
    dosing = quantity in (Quantity.REAGENT_FLOW, Quantity.REAGENT_SYSTEM, Quantity.SLIP)
    inlet = quantity is Quantity.NOX and guess_place(draft.name, quantity, True)[0] is Place.SCR_INLET
    return dosing or inlet or draft.name.says(TREATMENT)


def _propose_stack_monitor(drafts: Sequence[Draft]) -> None:
    """Beside a flue-gas flow, and with no damper or mill, a bare temperature or humidity is the stack's."""
    quantities = {draft.tag.quantity for draft in drafts}
    if Quantity.FLUE_GAS_FLOW not in quantities or any(
        q.is_position or q is Quantity.MILL for q in quantities
    ):
        return
    for draft in (each for each in drafts if each.tag.place is None):
        if draft.name.says("^(humidity|湿度)$") and draft.sample.median < _WETTEST_GAS:
            draft.propose(Aspect.QUANTITY, plain=False, quantity=Quantity.MOISTURE)
        elif draft.name.says(r"^((flue|exhaust) ?gas |烟气)?(temp\w*|press\w*|温度|压力|静压)$"):
            draft.propose(Aspect.PLACE, plain=False, place=Place.STACK)


def _doubt_other_loads(loads: list[Draft]) -> None:
    """The unit's load is the gross one, in MW. Of two meters that agree, the first will do."""
    best = [each for each in loads if each.tag.unit == "MW"] or loads
    best = [each for each in best if not each.name.says(r"\bnet\b|净|上网|供电")] or best
    if best and all(
        each.sample.distance(best[0].sample) < _SAME_LOAD * best[0].sample.median for each in best[1:]
    ):
        best = best[:1]
    for draft in loads:
        if draft not in best or len(loads) > len(best) == 1:
            draft.propose(Aspect.QUANTITY, plain=draft in best)


def _with_range(draft: Draft) -> Tag:
    low, high = _PHYSICAL_RANGES.get(draft.tag.quantity, (None, None))
    fits = high is not None and draft.tag.signal is not Signal.BIAS and draft.sample.lies_within(0, high)
    return replace(draft.tag, valid_low=low if fits else None, valid_high=high if fits else None)
