"""Which tags are the signals of one actuator: O2 with its probes, and each damper or tilt."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from engine.plant.measures import quantity_of_unit
from engine.plant.proposal.drafts import Draft
from engine.plant.proposal.names import JOINERS, split_unit
from engine.plant.proposal.places import ANY_SIDE, BEFORE_AIR_HEATER
from engine.plant.proposal.signals import ANY_SIGNAL, without_signal
from engine.plant.tag import Aspect, Place, Quantity, Signal

Group = list[Draft]

_OXYGEN = "O2"
_SAME_PLACE = 2.0  # Points of O2. Probes across one duct differ by less.
_DEVICE = r"\b(dampers?|dmpr?|dpr|drive|actuator|ctrl|control)\b|挡板|门|调节|执行器|执行机构"
_CORNER = (
    r"\b(corner|cnr|crnr) (no )?\w\b|\b\d 号?角|\b(left|right|front|rear|[ns][ew])\b|\b[ab] 侧|[左右]侧?"
)
# A controller of their own moves these, for the mill's temperature or the furnace's draught.
_AUTOMATIC = r"\b(mills?|pulv\w*|id fan|idf|seal\w*)\b|磨|引风机|密封"


def propose_actuators(drafts: Sequence[Draft]) -> None:
    """Where the tags of several units were left together, no actuator has signals of two."""
    settable = (
        each for each in drafts if each.tag.quantity.is_position or each.tag.quantity is Quantity.OXYGEN
    )
    marks = dict.fromkeys(each.name.mark for each in settable if each.name.mark)
    if len(marks) < 2:
        _propose_for_one_unit(drafts, "")
        return
    for mark in (*marks, ""):
        _propose_for_one_unit(
            [each for each in drafts if each.name.mark == mark], mark and f" of unit {mark}"
        )


def _propose_for_one_unit(drafts: Sequence[Draft], suffix: str) -> None:
    _propose_oxygen(drafts, _OXYGEN + suffix)
    moved = [each for each in drafts if _is_set_at_the_furnace(each)]
    groups = [group for alike in _by_stem(moved, 0) for group in _told_apart(alike)]
    for group in groups:
        _correct_signals(group)
    groups = _with_corners(groups)
    groups, tracked = _with_tracking(groups)
    titles = [_title(group) for group in groups]
    counts = Counter([*titles, _OXYGEN])
    for group, title in zip(groups, titles, strict=True):
        for draft in group:
            own = title + suffix if counts[title] == 1 else group[0].tag.name
            draft.propose(Aspect.ACTUATOR, plain=draft not in tracked, actuator=own)
            draft.propose(Aspect.PLACE, place=Place.FURNACE)


def _is_set_at_the_furnace(draft: Draft) -> bool:
    tag = draft.tag
    at_furnace = tag.quantity.is_position and tag.place in (Place.FURNACE, None)
    return at_furnace and not draft.name.says(_AUTOMATIC)


def _propose_oxygen(unit: Sequence[Draft], title: str) -> None:
    """The probes nearest the furnace are the ones that the air is trimmed to."""
    drafts = [each for each in unit if each.tag.quantity is Quantity.OXYGEN]
    _correct_signals([each for each in drafts if each.tag.place in (Place.FURNACE, None)])
    readings = [each for each in drafts if each.tag.signal is Signal.READING]
    by_nearness = (
        [each for each in readings if each.tag.place is Place.FURNACE],
        _alike([each for each in readings if each.tag.place is None]),
        [each for each in readings if each.is_open(Aspect.PLACE) and each.name.says(BEFORE_AIR_HEATER)],
        [each for each in readings if each.tag.place is Place.SCR_INLET],
    )
    probes = next(filter(None, by_nearness), [])
    places = {Place.FURNACE, None, *(each.tag.place for each in probes if each.tag.place is not Place.STACK)}
    others = [each for each in drafts if each not in readings and each.tag.place in places]
    at_furnace = len(probes) > 1 or _shows_a_furnace([each for each in unit if each not in probes])
    plain = len({_probe_stem(each) for each in probes}) == 1 and probes[0].tag.place is not Place.SCR_INLET
    # With nothing else of a furnace in the table, an O2 without a place is as likely a stack monitor's.
    plain &= at_furnace or any(
        each.tag.quantity.is_position or (each in probes and each.tag.place) for each in unit
    )
    for draft in (*probes, *others):
        draft.propose(Aspect.ACTUATOR, plain=plain or draft in others, actuator=title)
        if draft.tag.place is Place.STACK or (draft.tag.place is None and at_furnace):
            draft.propose(Aspect.PLACE, plain=not draft.tag.is_reading, place=Place.FURNACE)


def _shows_a_furnace(others: Group) -> bool:
    """A unit's only O2 may be the stack's. Not so beside a set-point, or where others name the stack."""
    tags = [each.tag for each in others]
    oxygen = any(t.quantity is Quantity.OXYGEN and (t.place is Place.STACK or not t.is_reading) for t in tags)
    return oxygen or (any(t.quantity.is_position for t in tags) and any(t.place is Place.STACK for t in tags))


def _probe_stem(draft: Draft) -> str:
    bare = re.sub(rf"{ANY_SIDE}|\b(\d+|[a-z]|probe)\b|号", " ", without_signal(draft.name.wordings[0]))
    return "".join(bare.split())


def _alike(drafts: Group) -> Group:
    """Of O2 readings without a place, those like a set of twins, or else like the lowest: air leaks in."""
    burning = [each for each in drafts if each.sample.median > 0]
    if not burning:
        return drafts
    twins = Counter(map(_probe_stem, burning))
    lowest = min(burning, key=lambda d: (-twins[_probe_stem(d)], not d.sample.is_lively, d.sample.median))
    near = [each for each in burning if abs(each.sample.median - lowest.sample.median) < _SAME_PLACE]
    return [each for each in drafts if each in near or _probe_stem(each) == _probe_stem(lowest)]


def _correct_signals(group: Group) -> None:
    """Beside a true reading, what is centred on zero is a bias, and what holds in steps is set."""
    readings = [each for each in group if each.tag.is_reading and not each.sample.is_centred_on_zero]
    if not readings or group[0].tag.quantity is Quantity.TILT:
        return
    lively = [each for each in readings if each.sample.is_lively]
    is_set = any(each.tag.signal in (Signal.SET_POINT, Signal.DEMAND) for each in group)
    for draft in group:
        # A probe that is logged coarsely, or has frozen, holds too. Its name is then like its twin's.
        twin = any(_probe_stem(each) == _probe_stem(draft) for each in lively)
        if draft.tag.signal is not Signal.BIAS and draft.sample.is_centred_on_zero:
            draft.propose(Aspect.SIGNAL, plain=False, signal=Signal.BIAS)
        elif draft.tag.is_reading and draft.sample.holds_in_steps and lively and not is_set:
            if draft.tag.quantity is not Quantity.OXYGEN:
                draft.propose(Aspect.SIGNAL, plain=False, signal=Signal.DEMAND)
            elif not twin:
                draft.propose(Aspect.SIGNAL, plain=False, signal=Signal.SET_POINT)


def _stem(draft: Draft, text: int, without: str = _DEVICE) -> tuple[str, ...]:
    """What is the same in the names of one actuator's signals. An air flow is apart from its damper."""
    bare = re.sub(without, " ", without_signal(draft.name.wordings[text]))
    parts = (part.lstrip("0") for part in re.findall(r"[a-z]+|\d+|\w", bare))
    return (*parts, "flow") if quantity_of_unit(draft.tag.unit) is Quantity.FLOW else tuple(parts)


def _by_stem(drafts: Group, text: int) -> list[Group]:
    groups = defaultdict(list)
    for draft in drafts:
        groups[draft.tag.quantity, _stem(draft, text)].append(draft)
    return list(groups.values())


def _told_apart(group: Group) -> list[Group]:
    """Four dampers may share one description. Their names then tell them apart."""
    descriptions = [each.name.wordings[0] for each in group]
    return [group] if len(set(descriptions)) == len(group) else _by_stem(group, -1)


def _has_reading(group: Group) -> bool:
    return any(each.tag.is_reading for each in group)


def _is_only_read(group: Group) -> bool:
    return all(each.tag.is_reading for each in group)


def _with_corners(groups: list[Group]) -> list[Group]:
    """One demand may drive a level's dampers at all corners, each with a position of its own."""
    joined = list(groups)
    for level in (group for group in groups if not any(each.tag.signal is Signal.READING for each in group)):
        wanted = _stem(level[0], 0)
        for group in [each for each in joined if each is not level and _is_only_read(each)]:
            if _stem(group[0], 0, f"{_CORNER}|{_DEVICE}") == wanted:
                level += group
                joined.remove(group)
    return joined


def _with_tracking(groups: list[Group]) -> tuple[list[Group], Group]:
    """A demand that no name pairs joins the position that tracks it best. Those demands come second."""
    demands = [(each, group) for group in groups if not _has_reading(group) for each in group]
    pairs = [
        (reading[0].sample.distance(demand.sample), group, reading)
        for demand, group in demands
        for reading in filter(_is_only_read, groups)
        if demand.tag.signal is not Signal.BIAS and reading[0].sample.tracks(demand.sample)
    ]
    joined, tracked = list(groups), []
    for place in np.argsort([distance for distance, _, _ in pairs]):
        _, group, reading = pairs[place]
        if group in joined and _is_only_read(reading):
            reading += group
            tracked += group
            joined.remove(group)
    return joined, tracked


def _title(group: Group) -> str:
    """The first tag's own words, without those for its signal: 'SOFA 2 DMPR' of 'SOFA 2 DMPR POS (%)'."""
    name = group[0].name
    text = title = split_unit(name.texts[0])[0]
    for match in re.finditer(ANY_SIGNAL, name.wordings[0]):
        spelt = r"[\W_]*".join(match[0].split())
        title = re.sub(rf"(?is)(.*){spelt}", r"\1", title, count=1)
    title = re.sub(r"([\s_.-])[\s_.-]+", r"\1", re.sub(r"[(\[]\s*[)\]]", "", title))
    return title.strip(f"{JOINERS}?") or text
