"""One unit's new exports: each is checked against its record, and then all are merged into it at once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import BoolArray, sampled
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, silent
from engine.core.series import significant
from engine.core.text import counted, quoted
from engine.data.imports import Entry, Imports
from engine.data.plant import PlantData, entry_of, with_its_past, with_later
from engine.emissions.vital_tags import vital_tags, with_same_basis
from engine.importing.dataset import Dataset, name_key
from engine.importing.log import ALWAYS, Import, content_of
from engine.importing.merge import Tally
from engine.importing.odd_times import aligned, horizon, up_to
from engine.importing.options import Ambiguous, Join, Question
from engine.importing.tag_changes import KnownData
from engine.plant.clock import clock_of
from engine.plant.measures import ppm_per_unit
from engine.plant.timeline import has_time_axis, positions_of
from engine.project.allocation import is_like
from engine.study.study import Study
from engine.update.month_changes import month_changes

_SELDOM = 0.2  # A tag with readings on fewer of the rows, such as a coal analysis, may be empty in a file.
_SWAP_DAYS = 26  # A day that is read with day and month swapped leaves at least such a gap.
_TRIAL_ROWS = 5000  # They show all that can stand in the way of a file.
_NEIGHBOURS = 100  # The rows on either side that show how long a row lasts.


@dataclass(frozen=True, eq=False)
class Outcome:
    """Of the export with this `number`: it was taken, is `repeated`, or is held back by an `error`.

    A repeated one is `overruled` where later files have corrected it.
    """

    number: int
    files: tuple[str, ...]
    error: InputError | None = None
    repeated: bool = False
    overruled: bool = False


@dataclass(frozen=True, eq=False)
class Intake:
    """`entry` is None where the record is as it was. `notes` tell of the answers that were applied."""

    plant: PlantData
    entry: Entry | None
    outcomes: tuple[Outcome, ...]
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def intake(
    plant: PlantData,
    study: Study,
    exports: Sequence[tuple[int, Import]],
    progress: Progress = silent,
    *,
    again: bool = False,
) -> Intake:
    """The touched rows become the reporting period. Each export comes with its number, the oldest first."""
    given, plant = plant, with_its_past(plant)
    checks, outcomes, fit = _Checks(plant, [export for _, export in exports], again), [], dict[int, Import]()
    for place, (number, export) in enumerate(exports):
        progress(Update("Checking the files"))
        try:
            conformed, repeated = checks.passed(place)
        except InputError as error:
            outcomes.append(Outcome(number, export.summary.files, error))
            continue
        overruled = repeated and conformed is not None and checks.known.differs(conformed.dataset)
        outcomes.append(Outcome(number, export.summary.files, None, repeated, overruled))
        fit |= {place: conformed} if conformed and not repeated else {}
    progress(Update("Joining the files"))
    while fit:
        try:
            return _merged(plant, study, list(fit.values()), tuple(outcomes))
        except InputError as error:
            for place, reason in (_misfits(plant, fit) or {max(fit): error}).items():
                outcomes[place] = replace(outcomes[place], error=reason)
                del fit[place]
    return Intake(given, None, tuple(outcomes))


class _Checks:
    """Holds exports, in their order, against the record and against those that have passed."""

    def __init__(self, plant: PlantData, exports: list[Import], again: bool) -> None:
        record, load = plant.dataset, plant.recipe.description.load.tag
        self.known = KnownData(
            record,
            plant.permit.load or (load.name if load else ""),
            vital_tags(plant),
            _conversions(plant, exports),
        )
        self._exports, self._answers = exports, plant.options.known_tags
        self._seen = set() if again else set(plant.summary.contents)
        self._rescaled = {place for place, export in enumerate(exports) if self._seems_rescaled(export)}
        times = [export.dataset.time for export in exports if export.dataset.time is not None]
        self._horizon = None if record.time is None else horizon(record.time, times)
        self._passed: dict[int, Import] = {}
        self._spans = np.full((len(exports), 2), np.datetime64("NaT", "ms"))

    def passed(self, place: int) -> tuple[Import | None, bool]:
        """The export as the record needs it, None if it has no row left, and whether it came before."""
        read, record = self._exports[place], self.known.dataset
        contents = read.summary.contents or (content_of(read.dataset),)
        repeated = self._seen.issuperset(contents)
        if (export := read if self._horizon is None else up_to(self._horizon, read)) is None:
            return None, False
        if repeated and not self._holds(export.dataset):
            export, repeated = replace(export, older=ALWAYS), False  # Its rows have been removed.
        export = export if repeated else aligned(record, export)
        meant = place in self._rescaled or not self._rescaled
        export = self.known.conformed(export, self._answers, ask=not repeated, meant=meant)
        if read.options.rename or read.options.scale:
            # Under a new answer, a file that came before is news.
            contents += (content_of(export.dataset),)
            repeated = repeated and self._seen.issuperset(contents)
        if not repeated:
            self._check_plant(export)
            self.known.ask_about_the_unit(export)
            if (time := export.dataset.time) is not None:
                overlapped = (self._spans[:, 0] <= time[-1]) & (time[0] <= self._spans[:, 1])
                for earlier in (self._passed[each].dataset for each in np.flatnonzero(overlapped)[-1:]):
                    export = aligned(earlier, export)
                    KnownData(earlier, self.known.load).ask_about_the_unit(export)
                self._spans[place] = time[[0, -1]]
            self._passed[place], self._answers = export, export.options.known_tags
            self._seen.update(contents)
        return replace(export, summary=replace(export.summary, contents=contents)), repeated

    def _seems_rescaled(self, export: Import) -> bool:
        """Whether it is one of the files that the given factors answer for."""
        if export.options.scale:
            try:
                unanswered = replace(export.options, scale=None)
                self.known.conformed(replace(export, options=unanswered), self._answers)
            except InputError as error:
                return isinstance(error, Ambiguous) and error.question.option == "scale"
            return self.known.confirms(export)
        return False

    def _holds(self, later: Dataset) -> bool:
        """Whether the record has as many rows in that time, but for one that a moved stamp takes outside."""
        if self.known.dataset.time is None or later.time is None:
            return True
        rows = self.known.dataset.rows_during(later.time)
        coming = (self._spans[:, 0] <= later.time[0]) & (later.time[-1] <= self._spans[:, 1])
        return bool(rows.stop - rows.start >= max(len(later) - 1, 1) or coming.any())

    def _check_plant(self, export: Import) -> None:
        """Files of mostly other tags are another system's export only where they share the unit's time."""
        record, later = self.known.dataset, export.dataset
        if export.options.join or is_like(record, later):
            return
        if record.time is not None and later.time is not None:
            own = (each.dataset for each in self._exports if is_like(record, each.dataset))
            ends = np.concatenate([each.time[[0, -1]] for each in (record, *own) if each.time is not None])
            if ends.min() <= later.time[len(later) // 2] <= ends.max():
                return
        text = (
            "The files have other tags and times than the project, so they seem to be another plant's. "
            f"They have {quoted((each.name for each in later.columns), 4)}."
        )
        if not any(record.find(each.name) for each in later.columns):
            raise InputError(text)
        raise Ambiguous(Question(text, "join", {Join.TIME: "they are this unit's"}))


def _conversions(plant: PlantData, exports: list[Import]) -> dict[tuple[str, str], float]:
    """Between a gas's share and its mass in a volume, such as ppm and mg/Nm³."""
    found: dict[tuple[str, str], float] = {}
    for name, unit in {(each.name, each.unit) for export in exports for each in export.dataset.columns}:
        if (old := plant.dataset.find(name)) and (gas := plant.recipe.tag(old.name).quantity).is_emission:
            new, own = ppm_per_unit(unit, gas), ppm_per_unit(old.unit, gas)
            found |= {(old.name, unit): significant(new / own, 5)} if new and own else {}
    return found


def _misfits(plant: PlantData, exports: dict[int, Import]) -> dict[int, InputError]:
    """A trial on the last rows finds those that cannot be joined, without a copy of the record for each."""
    errors, rows = {}, len(plant.dataset)
    last = replace(plant, dataset=plant.dataset.between(max(rows - _TRIAL_ROWS, 0), rows))
    for place, export in exports.items():
        try:
            with_later(last, export)
        except InputError as error:
            errors[place] = error
    return errors


def _merged(earlier: PlantData, study: Study, exports: list[Import], outcomes: tuple[Outcome, ...]) -> Intake:
    plant = with_later(earlier, *exports, tally=(tally := Tally()))
    dataset, touched = plant.dataset, tally.touched
    new_tags = tuple(column.name for column in dataset.columns[len(earlier.dataset.columns) :])
    plant, rivals = with_same_basis(earlier, plant) if new_tags else (plant, [])
    said = (note.message for each in exports for note in each.summary.notes if note.kind == "conformed")
    notes, warnings = tuple(dict.fromkeys(said)), tuple(_doubts(earlier.dataset, dataset, exports, tally))
    if rivals:
        notes += (
            f"Tonnes and verdicts stay on their tags. To use {quoted(rivals)}, give its quantity in the "
            "Data tab or in a tag list.",
        )
    if not touched.any() and not new_tags:
        # The files are still remembered, so that they cannot undo a later correction.
        plant = replace(earlier, options=plant.options, summary=plant.summary)
        return Intake(plant, None, outcomes, notes, warnings)
    imports, absent = _with_tag_sets(plant, earlier.dataset, exports)
    tonnes, verdicts = month_changes(earlier, plant, study, dataset, touched) if touched.any() else ((), ())
    entry = replace(
        entry_of(tuple(file for each in exports for file in each.summary.files), dataset, touched),
        rows=len(dataset) - len(earlier.dataset),
        filled=dict(tally.filled),
        changed=dict(tally.changed),
        new_tags=new_tags,
        written_s=max(each.summary.written_s for each in exports),
        absent=absent,
        factors=tuple(dict.fromkeys(pair for each in exports for pair in each.factors)),
        tonnes=tonnes,
        verdicts=verdicts,
    )
    reporting = replace(plant.reporting, period=_period(dataset, touched))
    plant = replace(plant, imports=imports.with_entry(entry), reporting=reporting)
    return Intake(plant, entry, outcomes, notes, warnings)


def _doubts(earlier: Dataset, whole: Dataset, exports: list[Import], tally: Tally) -> Iterator[str]:
    if tally.kept:
        files = quoted((file for place in tally.kept for file in exports[place].summary.files), 3)
        tags = sum(tally.kept.values(), Counter[str]())
        yield (
            f"The record keeps {counted(tags.total(), 'reading')} of {quoted(tags, 4)} where {files} "
            "had older values, codes such as -9999, or rows of zeros."
        )
    if earlier.time is not None and whole.time is not None:
        pauses = np.diff(whole.time[whole.time >= earlier.time[-1]]) // np.timedelta64(1, "D")
        if (days := int(pauses.max(initial=0))) >= _SWAP_DAYS:
            yield f"The new rows leave {days} days without data. If their dates are wrong, remove them."


def _with_tag_sets(
    plant: PlantData, earlier: Dataset, exports: list[Import]
) -> tuple[Imports, tuple[str, ...]]:
    """With the kinds of export by now, and the tags that one of these is the first of its kind to lack."""
    columns = {name_key(column.name): column for column in plant.dataset.columns}
    kinds = [set(tags) for tags in plant.imports.tag_sets] or [{column.name for column in earlier.columns}]
    seldom = {each.name for each in earlier.columns if np.isfinite(sampled(each.values)).mean() < _SELDOM}
    absent: set[str] = set()
    for later in (export.dataset for export in exports):
        own = ((columns[key], each) for each in later.columns if (key := name_key(each.name)) in columns)
        present = {old.name for old, new in own if old.name in seldom or new.says_anything}
        usual = max(kinds, key=lambda tags: len(tags & present) / len(tags | present))
        rows = slice(len(plant.dataset) - len(later), None)
        if later.time is not None and plant.dataset.time is not None:
            rows = plant.dataset.rows_during(later.time)
        gone = (each for each in columns.values() if each.name in usual - present and usual & present)
        lacking = {each.name for each in gone if not each.take(rows).says_anything}
        if present and (lacking or not present <= usual):
            kinds.append(present)
        if present in kinds:
            kinds = [tags for tags in kinds if not tags < present]
        absent |= lacking
    imports = replace(plant.imports, tag_sets=tuple(tuple(sorted(tags)) for tags in kinds))
    return imports, tuple(each.name for each in columns.values() if each.name in absent)


def _period(dataset: Dataset, touched: BoolArray) -> tuple[float, float] | None:
    """From where the first of these rows begins to where the row after the last does."""
    if not (rows := np.flatnonzero(touched)).size:
        return None
    ends = np.array([rows[0], rows[-1] + 1])
    if dataset.stamps_at_end and has_time_axis(dataset):
        first = max(int(rows[0]) - _NEIGHBOURS, 0)
        clock = clock_of(dataset.between(first, int(rows[-1]) + _NEIGHBOURS))
        start, end = np.append(clock.positions, np.inf)[clock.slots_of(ends - first)].tolist()
    else:
        start, end = np.append(positions_of(dataset), np.inf)[ends].tolist()
    return start, end
