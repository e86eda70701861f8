"""Tags that an export gives under another name or on another scale than the data before it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property, partial

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, sampled, true_runs
from engine.core.errors import InputError
from engine.core.series import significant
from engine.core.text import figure, quoted
from engine.core.unit_sizes import scale
from engine.importing.dataset import Column, Dataset, name_key
from engine.importing.log import Import, Note, within
from engine.importing.merge import combine
from engine.importing.numbers import is_code, parse_number, rescaled
from engine.importing.options import Ambiguous, ImportOptions, Join, KnownTag, Question
from engine.importing.repeats import autumn_hours
from engine.importing.time.notation import HOUR_MS
from engine.importing.unit_marks import unit_mark

_FEWEST = 10  # Fewer values show neither a constant ratio nor how a tag moves.
_FEWEST_LEVELS = 3  # A tag with fewer different values stands still.
_PERCENTILES = np.array([1, 50, 99])  # A tag's low, usual and high readings, past any spikes.
_NEAR_NIL = 0.1  # Of a tag's high readings.
_MOSTLY = 0.9  # The share of the overlap in which a ratio must hold. The rest may be corrections.
_AGREEING = 0.5  # The share of equal values from which an export repeats a tag, and corrects the rest.
_RECENT_ROWS = 10_000  # They show how fast a tag moves today.
_SAME_READINGS = 2.0  # A likeness above that of any names.
_CLOSE = 0.01  # Two exports of one reading agree within this share, however they are rounded.
_MARGIN = 1.5  # By which a tag may leave its usual range and still be itself.
_ROUGHER = 3.0  # A dead analyser's noise, scaled up, moves at least so much faster than the plant does.
_IN_STEP = 0.2  # Rounding moves a corrected step by less than this share, another sensor's noise by more.
_FEWEST_STEPS = 4  # So many steps in proportion are no coincidence.
_NEAR = 0.05  # Of the range of most of its readings. Two units differ by more in some tag.
_FACTORS = (1e3, 3600.0, 1e4, 1e6)  # Between prefixes, and seconds and hours. No running plant moves so far.
_FACTORS_WITHOUT_UNIT = (60.0, 100.0, *_FACTORS)
_ALIKE = 0.6  # The share of their letters from which `difflib` takes two names for close.
_MOST_SINGLE_QUESTIONS = 3  # More renamed tags are one change in the historian, and get one question.


def pairs_in(typed: str | None) -> dict[str, str]:
    """The answers in 'NOx new=NOx; Flow new=Flow'. Raises a `ValueError` for anything else."""
    pairs = [part.rpartition("=") for part in (typed or "").split(";") if part.strip()]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise ValueError(typed)
    return {name_key(name): value.strip() for name, _, value in pairs}


def factors_in(typed: str | None) -> dict[str, float]:
    factors = {name: parse_number(value) or 0.0 for name, value in pairs_in(typed).items()}
    if not all(0 < factor < np.inf for factor in factors.values()):
        raise ValueError(typed)
    return factors


@dataclass(frozen=True)
class _Level:
    """The size of a tag's readings while they are not near nil, and of their steps as a share of it."""

    low: float
    usual: float
    high: float
    step: float

    @staticmethod
    def of(values: FloatArray) -> "_Level | None":
        sizes = np.abs(some := sampled(values))[~is_code(some)]
        if not (sizes := np.sort(sizes[sizes > 0])).size:
            return None
        sizes = sizes[sizes > _NEAR_NIL * sizes[int(_MOSTLY * len(sizes))]]
        low, usual, high = sizes[len(sizes) * _PERCENTILES // 100].tolist()
        last = values[-_RECENT_ROWS:]
        steps = np.abs(np.diff(last[np.abs(last) >= low]))
        return _Level(low, usual, high, float(steps.mean()) / usual if steps.size else 0.0)

    def holds(self, size: float) -> bool:
        return bool(self.holding(np.array(size)))

    def holding(self, values: FloatArray) -> BoolArray:
        return (self.low / _MARGIN <= np.abs(values)) & (np.abs(values) <= self.high * _MARGIN)

    def distance(self, size: float) -> float:
        return abs(float(np.log(size / self.usual)))


class AnswerInDoubt(Ambiguous):
    """The factor that was given for another file may be wrong for this one."""


class KnownData:
    """Data that later exports are held against.

    The tag `load` shows when the unit runs, and tonnes or verdicts rest on the `vital` ones. `conversions`
    give, by a tag and a unit of another kind, the factor from that unit to the tag's own.
    """

    def __init__(
        self,
        dataset: Dataset,
        load: str = "",
        vital: Collection[str] = (),
        conversions: Mapping[tuple[str, str], float] | None = None,
    ) -> None:
        self.dataset, self.load, self._vital, self._conversions = dataset, load, vital, conversions or {}
        self._columns = {name_key(column.name): column for column in dataset.columns}
        self._levels: dict[str, _Level | None] = {}

    def conformed(
        self, export: Import, answers: tuple[KnownTag, ...], *, ask: bool = True, meant: bool = True
    ) -> Import:
        """The export under the known names and scales, with the answers to remember in its options.

        Raises `Ambiguous` where a tag seems renamed or rescaled, and neither they nor its options settle it.
        Factors that were not `meant` for this file count only as remembered ones do.
        """
        rows, options = self._shared_rows(export.dataset), export.options
        columns, names = self._renamed(export, answers)
        if ask:
            self._ask_about_names(columns, rows, options)
        tags, scales = self._tags(columns, rows), {each.tag: each for each in answers if not each.name}
        given, scaled, applied = factors_in(options.scale), {}, []
        for whole in tags:
            name, known = whole.old.name, scales.pop(whole.old.name, None)
            answer = given.get(name_key(name))
            factor = answer if meant else None
            known = KnownTag(name, unit=whole.new.unit, factor=answer) if answer and not meant else known
            part, tag, seen = self._rescaled_part(whole, tags)
            if factor is None and known and known.unit == tag.new.unit and tag.needs(known.factor):
                factor = known.factor
            elif factor is not None and not tag.takes(factor):
                continue
            if factor is None:
                if known and (known.unit != tag.new.unit or tag.level is None):
                    scales[name] = known  # This file says nothing about the others.
                if ask and (factors := seen or tag.doubts(known)):
                    question = _scale_question(tag, factors, options.scale)
                    raise Ambiguous(question) if answer is None else AnswerInDoubt(question)
                continue
            scales[name] = KnownTag(name, unit=tag.new.unit, factor=factor)
            scaled[tag.new.name] = _scaled(whole.new, factor, tag.old.unit, part)
            applied += [(name, factor)] if factor != 1 else []
        notes = (Note("conformed", 1, f"'{n}' was multiplied by {by:g}, as answered.") for n, by in applied)
        return replace(
            export,
            dataset=replace(export.dataset, columns=tuple(scaled.get(c.name, c) for c in columns)),
            options=replace(options, known_tags=(*names, *scales.values())),
            summary=replace(export.summary, notes=(*export.summary.notes, *notes)),
            factors=tuple(applied),
        )

    def ask_about_the_unit(self, export: Import) -> None:
        """Another unit's export must not pass for a correction. One tag alone does, among known ones."""
        columns, rows = export.dataset.columns, self._shared_rows(export.dataset)
        if (time := export.dataset.time) is not None:
            rows = rows[:, ~within(time[rows[1]], export.older)]
        # A file's last row may have been written before its time was over.
        if export.options.join or rows.shape[1] < min(len(export.dataset), 2):
            return
        tags = self._tags(list(columns), rows)
        moving = (tag for tag in tags if tag.usual and (tag.usual.step or len(self.dataset) < _FEWEST_LEVELS))
        compared = [tag for tag in moving if len(tag.ratios)]
        if any(tag.old.name == self.load and tag.is_equal and tag.is_telling for tag in compared):
            return
        # Sisters that share a dispatch have nearly the same load, but never nearly the same of everything.
        if all(tag.agrees or tag.is_near for tag in compared):
            return
        unlike = (tag for tag in compared if not (tag.is_equal if tag.old.name == self.load else tag.agrees))
        other = [tag.old.name for tag in unlike if not tag.follows]
        if len(other) > max(len(compared) / 2, int(2 * len(tags) > len(columns))):
            names = quoted(other, 3)
            text = f"The files give {names} other values at the same times, as another unit's would."
            raise Ambiguous(Question(text, "join", {Join.TIME: "they correct this unit's data"}))

    def _tags(self, columns: list[Column], rows: IntArray) -> "list[_Tag]":
        known = ((self._columns.get(name_key(new.name)), new) for new in columns)
        return [_Tag(old, new, self._level(old), rows) for old, new in known if old]

    def _rescaled_part(self, tag: "_Tag", tags: "list[_Tag]") -> "tuple[BoolArray, _Tag, list[float]]":
        """The rows that may be on another scale, the tag on those, and the factors that they seem to need."""
        load = next((each for each in tags if each.old.name == self.load and each is not tag), None)
        part = np.ones(len(tag.values), bool)
        if tag.size is None and tag.usual and tag.level:
            return part, tag, list(filter(None, [self._conversions.get((tag.old.name, tag.new.unit))]))
        if not tag.rows.size and tag.is_usual.all():
            return part, tag, []
        runs = load.is_usual if load and load.level else part
        if not tag.usual or not (right := tag.is_usual & runs).any() or tag.slip:
            return part, tag, self._factors(tag, tags, load)
        # A scale seldom changes between two files.
        part, seen = ~part, list[float]()
        odd = runs & ~tag.is_usual & (np.abs(tag.values) > 0)
        if odd.any():
            odd &= np.any([tag.usual.holding(tag.values * each) for each in _both_ways(_FACTORS)], axis=0)
        for start, stop in zip(*true_runs(~right), strict=True) if odd.any() else ():
            if odd[start:stop].sum() >= (_FEWEST if start and stop < len(part) else 1):
                own = np.zeros(len(part), bool)
                own[start:stop] = True
                others = [each.on(own) for each in tags if each is not tag]
                if found := self._factors(tag.on(own), others, load and load.on(own), in_part=True):
                    part, seen = part | own, seen or found
        return (part, tag.on(part), seen) if seen else (~part, tag, self._factors(tag, tags, load))

    def _factors(
        self, tag: "_Tag", others: "list[_Tag]", load: "_Tag | None", in_part: bool = False
    ) -> list[float]:
        """A few such readings may be those of a mill that stands, or of a check of an analyser's zero."""
        factors, usual, level = tag.factors(others, load), tag.usual, tag.level
        if not (factors and usual and level) or tag.unit_changed or tag.ratio:
            return factors
        levels, is_vital = len(np.unique(tag.values[level.holding(tag.values)])), tag.old.name in self._vital
        if not in_part and tag.count >= _FEWEST:
            return factors if is_vital or levels >= _FEWEST_LEVELS or not usual.step else []
        before = level.holding(tag.old.values)
        if load and load.usual:
            before &= load.usual.holding(load.old.values)
        moves = levels >= _FEWEST_LEVELS and level.step <= _ROUGHER * usual.step
        is_steady = usual.step and usual.low > _NEAR_NIL * usual.high
        return factors if is_steady and (moves or is_vital) and not before.any() else []

    def confirms(self, export: Import) -> bool:
        """Whether the overlap shows a constant ratio in a tag for which the user gave a factor."""
        given = factors_in(export.options.scale)
        tags = self._tags(list(export.dataset.columns), self._shared_rows(export.dataset))
        return any(name_key(tag.old.name) in given and tag.ratio and not tag.agrees for tag in tags)

    def differs(self, export: Dataset) -> bool:
        """Whether some of the export's values are not the known ones."""
        rows, own = self._shared_rows(export)
        known = ((self._columns.get(name_key(new.name)), new) for new in export.columns)
        pairs = ((old.values[rows], new.values[own]) for old, new in known if old and old.unit == new.unit)
        return any((np.isfinite(new) & (old != new)).any() for old, new in pairs)

    def _renamed(self, export: Import, answers: tuple[KnownTag, ...]) -> tuple[list[Column], list[KnownTag]]:
        """An answer holds for as long as files lack the tag, or leave it empty, under its own name."""
        known = {name_key(each.name): each for each in answers if each.name}
        present = {name_key(column.name): column for column in export.dataset.columns}
        filled = {key for key, column in present.items() if column.says_anything}
        for name, tag in pairs_in(export.options.rename).items():
            if name in present and name != name_key(tag):
                if (old := self._columns.get(name_key(tag))) is None:
                    raise InputError(f"'{present[name].name}' cannot be '{tag}': there is no such tag.")
                known[name] = KnownTag(old.name, present[name].name)
        names = {each.name: each.tag for each in known.values() if name_key(each.tag) not in filled}
        vacated = {name_key(tag) for name, tag in names.items() if name_key(name) in present}
        kept = (column for column in export.dataset.columns if name_key(column.name) not in vacated)
        columns = [replace(c, name=names.get(c.name, c.name)) for c in kept]
        return columns, list(known.values())

    def _ask_about_names(self, columns: list[Column], rows: IntArray, options: ImportOptions) -> None:
        columns, answered = [each for each in columns if each.says_anything], pairs_in(options.rename)
        present = {name_key(column.name) for column in columns}
        new = [c for c in columns if name_key(c.name) not in self._columns.keys() | answered.keys()]
        gone = [column for key, column in self._columns.items() if key not in present]
        shared, pairs = len(present & self._columns.keys()), dict[str, str]()
        tags = [_Tag(old, column, self._level(old), rows) for column in new for old in gone]
        for tag in sorted(tags, key=lambda tag: -tag.likeness):
            # Where few tags have gone, a new one of the same kind is likely to be one of them.
            likely = tag.likeness >= _ALIKE or (tag.likeness and len(gone) <= max(shared, len(new)))
            if likely and tag.new.name not in pairs and tag.old.name not in pairs.values():
                pairs[tag.new.name] = tag.old.name
        # Another system's file may well have a tag or two that resemble this one's.
        if not pairs or (not shared and 2 * len(pairs) <= len(new)):
            return
        pairs = pairs if len(pairs) > _MOST_SINGLE_QUESTIONS else dict(list(pairs.items())[:1])
        answer = partial(_answer, options.rename)
        text = f"The files have {quoted(pairs)} in place of {quoted(pairs.values())}."
        same = "they are the same tags" if len(pairs) > 1 else "it is the same tag"
        other = "they are new tags" if len(pairs) > 1 else "it is a new tag"
        answers = {answer(pairs): same, answer({name: name for name in pairs}): other}
        raise Ambiguous(Question(text, "rename", answers))

    def _level(self, column: Column) -> _Level | None:
        if column.name not in self._levels:
            self._levels[column.name] = _Level.of(column.values)
        return self._levels[column.name]

    def _shared_rows(self, later: Dataset) -> IntArray:
        """The known rows, and those of `later`, that are sure to be of the same moments."""
        time = self.dataset.time
        if time is None or later.time is None or later.stamps_at_end != self.dataset.stamps_at_end:
            return np.empty((2, 0), np.int64)
        rows = np.searchsorted(self._rising, later.time).clip(max=len(time) - 1)
        own = np.flatnonzero(time[rows] == later.time)
        doubtful = autumn_hours(later.time[own], self.dataset.time_zone)
        own = own[~np.isin(later.time[own].astype(np.int64) // HOUR_MS, doubtful)]
        return np.array([rows[own], own])

    @cached_property
    def _rising(self) -> IntArray:
        assert self.dataset.time is not None
        return np.asarray(np.maximum.accumulate(self.dataset.time))


@dataclass(frozen=True, eq=False)
class _Tag:
    """A `new` column beside the `old` one, whose level is `usual`. `rows` are those that they share."""

    old: Column
    new: Column
    usual: _Level | None
    rows: IntArray

    @cached_property
    def size(self) -> float | None:
        """Of the new unit in the old one; None where they are of different kinds."""
        units = self.new.unit, self.old.unit
        return 1 if not all(units) or name_key(units[0]) == name_key(units[1]) else scale(*units)

    @cached_property
    def values(self) -> FloatArray:
        """The new readings in the old unit."""
        return np.where(is_code(self.new.values), np.nan, self.new.values) * (self.size or 1)

    @cached_property
    def level(self) -> _Level | None:
        return _Level.of(self.values)

    @cached_property
    def is_usual(self) -> BoolArray:
        return self.usual.holding(self.values) if self.usual else np.zeros(len(self.values), bool)

    @property
    def count(self) -> int:
        return int(np.isfinite(self.values).sum())

    @property
    def unit_changed(self) -> bool:
        return bool(self.old.unit) != bool(self.new.unit)

    def on(self, rows: BoolArray) -> "_Tag":
        return replace(self, new=replace(self.new, values=np.where(rows, self.new.values, np.nan)))

    @cached_property
    def overlap(self) -> FloatArray:
        """The old readings and the new ones, on the shared rows where neither is nil."""
        both = np.array([self.old.values[self.rows[0]], self.values[self.rows[1]]])
        return both[:, np.abs(both[0] * both[1]) > 0]

    @cached_property
    def ratios(self) -> FloatArray:
        return np.asarray(self.overlap[0] / self.overlap[1])

    @cached_property
    def ratio(self) -> float | None:
        """The one that holds throughout the overlap, unless that is only because the tag stands still."""
        if len(self.ratios) < _FEWEST or len(np.unique(self.new.values[self.rows[1]])) < _FEWEST_LEVELS:
            return None
        ratio = float(np.median(self.ratios))
        return ratio if ratio > 0 and np.mean(np.abs(self.ratios / ratio - 1) < _CLOSE) > _MOSTLY else None

    @property
    def agrees(self) -> bool:
        return bool(len(self.ratios) and np.mean(np.abs(self.ratios - 1) < _CLOSE) >= _AGREEING)

    @property
    def slip(self) -> float | None:
        """The ratio, where it may be one between units. Any other is that of a correction."""
        ratio, restated = self.ratio, self.unit_changed or self.size != 1
        return ratio if ratio and not self.agrees and (restated or _is_large(ratio)) else None

    @property
    def follows(self) -> bool:
        """Whether the new readings move in step with the old ones, as under another span or zero."""
        steps = np.diff(self.overlap)
        old, new = steps[:, steps.all(axis=0)]
        if len(old) < _FEWEST_STEPS or (slope := np.median(new / old)) <= 0:
            return False
        in_step = np.sum(np.abs(new / old / slope - 1) < _IN_STEP)
        return bool(in_step >= max(_AGREEING * steps.any(axis=0).sum(), _FEWEST_STEPS))

    @property
    def is_near(self) -> bool:
        """Whether the readings differ by little beside how far the tag moves."""
        old, new = self.overlap
        return bool(np.median(abs(new - old)) < _NEAR * np.ptp(np.quantile(old, [1 - _MOSTLY, _MOSTLY])))

    @property
    def is_equal(self) -> bool:
        return bool(np.isclose(self.ratios, 1).mean() > _MOSTLY)

    @property
    def is_telling(self) -> bool:
        """Whether the overlap holds more than a usual value, at which another unit may rest too."""
        levels = np.unique(self.overlap[1])
        return bool(
            len(levels) >= _FEWEST_LEVELS or np.isin(sampled(self.old.values), levels).mean() < _CLOSE
        )

    @property
    def returns(self) -> bool:
        """Whether the new readings have the level of the rest of the record, and those they replace not."""
        rest = _Level.of(np.delete(self.old.values, self.rows[0])) if len(self.ratios) else None
        if not (rest and self.level):
            return False
        return rest.holds(self.level.usual) and not rest.holds(np.median(np.abs(self.overlap[0])))

    @property
    def likeness(self) -> float:
        """How much speaks for the two being one tag: 0 where their units or sizes rule it out."""
        old, new, usual, level = self.old, self.new, self.usual, self.level
        if self.ratio and self.agrees:
            return _SAME_READINGS
        words = [(old.name, new.name), *([(old.description, new.description)] if old.description else [])]
        keys = [sorted(map(name_key, pair), key=len) for pair in words]
        alike = max(max(SequenceMatcher(None, a, b).ratio(), _ALIKE * bool(a and a in b)) for a, b in keys)
        fits = alike >= _ALIKE or (old.unit and new.unit) or (usual and level and usual.holds(level.usual))
        return max(alike, _CLOSE) if self.size and fits else 0.0

    def takes(self, factor: float) -> bool:
        """Whether the user's factor is meant for this file, among several that were given with it."""
        if factor == 1 or not self.size or not (self.usual and self.level):
            return True
        return not self.agrees and (self._is_nearer(factor) or not _is_large(factor))

    def needs(self, factor: float) -> bool:
        """Whether a remembered factor still applies."""
        if self.size is None:
            return True
        if factor == 1:
            return bool(self._fitting or self.factors([]))
        seen = self.factors([]) or [factor]  # The scale may have changed once more.
        same = any(1 / _MARGIN < each / factor < _MARGIN for each in seen)
        return same and not self.agrees and self._is_nearer(factor)

    def _is_nearer(self, factor: float) -> bool:
        usual, level = self.usual, self.level
        return bool(usual and level and usual.distance(level.usual * factor) < usual.distance(level.usual))

    def doubts(self, known: KnownTag | None) -> list[float]:
        """Under a small factor, readings that look right again may as well be an exceedance."""
        if known is None or known.unit != self.new.unit or self.agrees or not self.level:
            return []
        return [] if known.factor == 1 or _is_large(known.factor) else [known.factor]

    def factors(self, others: "list[_Tag]", load: "_Tag | None" = None) -> list[float]:
        """Those by which the new values seem to be out, the likeliest first."""
        usual, level, unit_changed = self.usual, self.level, self.unit_changed
        if self.size is None or not (usual and level) or self.agrees:
            return []
        # A standing unit's readings look usual when they are a thousand times too large.
        if not (self.slip if self.ratio else self._fitting) or (
            self.returns and not (load and load.has_fallen)
        ):
            return []
        if self.slip:
            return [significant(self.slip, 4)]
        if len(self.ratios) == self.count and not (unit_changed or _is_large(np.median(abs(self.ratios)))):
            return []
        # In an outage the other tags fall too.
        others = [tag for tag in others if tag is not self and tag.count]
        fallen = [tag for tag in others if tag.has_fallen]
        stands = self.has_fallen and 2 * len(fallen) >= len(others) > 0
        if load and load.count and not load._fitting:
            stands = self.has_fallen and load.has_fallen
        elif self.count < _FEWEST and self.has_fallen and not unit_changed:
            stands = stands or not others or not all(tag._fitting for tag in fallen)
        moves = level.step > 0 or not usual.step or self.count < _FEWEST_LEVELS
        if self.count < _FEWEST:
            return self._fitting if not stands and (unit_changed or moves) else []
        moves_alike = moves and level.step <= _ROUGHER * usual.step
        return self._fitting if moves_alike and (unit_changed or not stands) else []

    @cached_property
    def _fitting(self) -> list[float]:
        """The usual factors between units that would bring the new readings back to their level."""
        usual, level = self.usual, self.level
        if not (usual and level) or usual.holds(level.usual):
            return []
        sizes = _both_ways(_FACTORS_WITHOUT_UNIT if self.unit_changed else _FACTORS)
        fitting = (factor for factor in sizes if usual.holds(factor * level.usual))
        return sorted(fitting, key=lambda factor: usual.distance(factor * level.usual))

    @property
    def has_fallen(self) -> bool:
        if not self.usual or not self.count:
            return False
        return not self.level or self.level.usual < self.usual.low / _MARGIN


def _is_large(factor: float) -> bool:
    return max(factor, 1 / factor) >= _FACTORS_WITHOUT_UNIT[0]


def _both_ways(factors: tuple[float, ...]) -> list[float]:
    return [each for factor in factors for each in (factor, 1 / factor)]


def _scaled(column: Column, factor: float, unit: str, rows: BoolArray) -> Column:
    def scaled(values: FloatArray) -> FloatArray:
        return np.where(rows & ~(is_code(values) & (values < 0)), rescaled(values, factor), values)

    flagged = None if column.flagged is None else scaled(column.flagged)
    return replace(column, values=scaled(column.values), flagged=flagged, unit=unit)


def _answer(earlier: str | None, pairs: dict[str, str]) -> str:
    return "; ".join([*filter(None, [earlier]), *(f"{name}={value}" for name, value in pairs.items())])


def _scale_question(tag: _Tag, factors: list[float], earlier: str | None) -> Question:
    assert tag.level
    assert tag.usual
    name, unit = tag.old.name, tag.old.unit
    lost = f" has lost its unit, {unit}, and" if unit and not tag.new.unit else ""
    lost = f" is in {tag.new.unit}, not {unit}, and" if tag.size is None else lost
    old, new, when = tag.usual.usual, tag.level.usual, ""
    if len(tag.ratios):
        (old, new), when = np.median(tag.overlap, axis=1), " at the same times"
    text = (
        f"'{name}'{lost} may have changed its scale: the files have about {figure(new, 3)}, "
        f"and the earlier data about {figure(old, 3)}{when}."
    )
    answers = {_answer(earlier, {name: f"{factor:g}"}): f"multiply it by {factor:g}" for factor in factors}
    return Question(text, "scale", answers | {_answer(earlier, {name: "1"}): "the values are right"})


def _units_marked(part: Import) -> set[str]:
    """None without a clock, since only the time can set two units' rows side by side."""
    marks = (unit_mark(each.name) for each in part.dataset.columns if part.dataset.time is not None)
    return {mark.key for mark in marks if mark and mark.sure}


def reconciled(imported: Import) -> Import:
    """A first import of several files, each held against the one that states the most units."""
    if not imported.parts:
        return imported
    model = max(imported.parts, key=lambda part: sum(bool(each.unit) for each in part.dataset.columns))
    known, answers, parts = KnownData(model.dataset), imported.options.known_tags, []
    for part in imported.parts:
        if part is not model and not any(column.plant_unit for column in part.dataset.columns):
            # 'U2 NOX' beside 'U1 NOX' is another unit's tag, and no new name.
            own, others = _units_marked(part), _units_marked(model)
            part = known.conformed(part, answers, ask=not (own and others and own.isdisjoint(others)))
            answers = part.options.known_tags
        parts.append(part)
    if answers == imported.options.known_tags:
        return imported
    return replace(combine(*parts), options=replace(imported.options, known_tags=answers))
