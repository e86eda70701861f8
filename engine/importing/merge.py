"""One table from several recordings: the tags of one file, or several files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, silent
from engine.core.text import counted, quoted
from engine.importing.dataset import Column, Dataset, name_key
from engine.importing.log import Import, ImportLog, ImportSummary
from engine.importing.options import Ambiguous, ImportOptions, Join, Question, check_size
from engine.importing.time.order import Recording, as_recording, shifted, wall_clock

_FEWEST_SHARED_VALUES = 10  # Files that touch in a row or two say nothing about being two units.
_SAME = 1e-9  # The relative difference that storing a number can make.
_ROUNDED = 1e-3  # The relative difference that exporting fewer digits can make.


def side_by_side(recordings: list[Recording], log: ImportLog, progress: Progress) -> Recording:
    """Tags with clocks of their own, on one clock that has all their times."""
    if len(recordings) == 1:
        return recordings[0]
    tags = sum(len(recording.columns) for recording in recordings)
    keys = _all_keys(recordings)
    check_size(f"Spread out with a column per tag, {log.source}", len(keys), tags)
    columns = []
    for recording in recordings:
        progress(Update(f"Lining up the tags of {log.file}"))
        rows = np.searchsorted(keys, _keys(recording))
        columns += [replace(c, values=_placed(c.values, rows, len(keys))) for c in recording.columns]
    gaps = sum((len(keys) - len(recording)) * len(recording.columns) for recording in recordings)
    message = f"The tags were not all logged at the same times, which leaves {counted(gaps, 'cell')} empty."
    log.note("own_clocks", gaps, message)
    return replace(recordings[0], columns=tuple(columns), keys=keys)


def join_files(
    files: list[tuple[str, Recording]], options: ImportOptions, log: ImportLog, progress: Progress
) -> Dataset:
    """One data set of recordings, each given with its name for messages, matched by tag name."""
    recordings = [recording for _, recording in files]
    intervals = {recording.interval_s for recording in recordings}
    clockless = [name for name, recording in files if recording.keys is None]
    if clockless and len(clockless) < len(files):
        raise InputError(
            f"There is no clock in {clockless[0]}, unlike the other files, so they cannot be put in order. "
            "Import them separately, or read them all without a clock (--time-column none)."
        )
    if len(files) == 1:
        whole = recordings[0]
    elif clockless or options.join == Join.APPEND or any((np.diff(_keys(r)) <= 0).any() for r in recordings):
        whole = _appended(_matched(files, log, must_share=True), progress)
    else:
        whole = _on_one_clock(_matched(files, log, must_share=False), options, log, progress)
    for column in whole.columns:
        column.values.flags.writeable = False
    if whole.keys is not None:
        return Dataset(whole.columns, wall_clock(whole.keys), whole.breaks)
    interval_s = options.interval_s or (intervals.pop() if len(intervals) == 1 else None)
    return Dataset(whole.columns, None, whole.breaks, interval_s=interval_s)


def combine(earlier: Import, later: Import, progress: Progress = silent) -> Import:
    """Data that was imported before together with new files, as if all had been read at once."""
    log = ImportLog()
    old, new = as_recording(earlier.dataset), as_recording(later.dataset)
    files = [("the project's data", old), (quoted(later.summary.files), new)]
    dataset = join_files(files, later.options, log, progress)
    summary = ImportSummary(
        earlier.summary.files + later.summary.files,
        (*earlier.summary.notes, *later.summary.notes, *ImportLog.summary([log]).notes),
        earlier.summary.missing + later.summary.missing,
    )
    simulated = earlier.dataset.simulated or later.dataset.simulated
    return Import(replace(dataset, simulated=simulated), later.options, summary)


def _matched(files: list[tuple[str, Recording]], log: ImportLog, must_share: bool) -> list[Recording]:
    """The recordings with each tag spelt, and given a unit and a description, in one way."""
    tags: dict[str, Column] = {}
    keyed = []
    for source, recording in files:
        # Within one file, 'Co' and 'CO' are two tags.
        alike = Counter(name_key(column.name) for column in recording.columns)
        own = {c.name if alike[name_key(c.name)] > 1 else name_key(c.name): c for c in recording.columns}
        if must_share and tags and tags.keys().isdisjoint(own):
            raise InputError(
                f"No tag of {source} is in the files before it, and without a common clock their rows cannot "
                f"be matched. It has {quoted((column.name for column in recording.columns), most=4)}."
            )
        for key, column in own.items():
            known = tags.get(key, column)
            if known.unit and column.unit and name_key(known.unit) != name_key(column.unit):
                raise InputError(
                    f"'{column.name}' is in {column.unit} in {source}, but in {known.unit} in an earlier "
                    "file. Export them in the same unit."
                )
            unit, description = known.unit or column.unit, known.description or column.description
            tags[key] = replace(known, unit=unit, description=description)
        keyed.append(own)
    partial = [tag.name for key, tag in tags.items() if not all(key in own for own in keyed)]
    log.note("partial_tags", len(partial), f"Only some of the files have {quoted(partial)}.")
    return [
        replace(recording, columns=tuple(replace(tags[key], values=c.values) for key, c in own.items()))
        for own, (_, recording) in zip(keyed, files, strict=True)
    ]


def _appended(recordings: list[Recording], progress: Progress) -> Recording:
    *starts, total = accumulate(map(len, recordings), initial=0)
    rows = np.split(np.arange(total), starts[1:])
    columns, _ = _filled(recordings, rows, total, progress)
    breaks = [start + row for start, r in zip(starts, recordings, strict=True) for row in (0, *r.breaks)]
    keys = None if recordings[0].keys is None else np.concatenate([_keys(r) for r in recordings])
    return Recording(columns, keys, tuple(breaks[1:]))


def _on_one_clock(
    recordings: list[Recording], options: ImportOptions, log: ImportLog, progress: Progress
) -> Recording:
    recordings = _in_one_zone(recordings, log)
    keys = _all_keys(recordings)
    rows = [np.searchsorted(keys, _keys(recording)) for recording in recordings]
    columns, overlap = _filled(recordings, rows, len(keys), progress)
    if options.join is None and 2 * overlap["far apart"] > overlap["shared"] >= _FEWEST_SHARED_VALUES:
        text = "The files give the same tags different values at the same times, as two units would."
        apart, first = "keep them as separate recordings", "the first file's values count"
        raise Ambiguous(Question(text, "join", {Join.APPEND: apart, Join.TIME: first}))
    same, differing = overlap["shared"] - overlap["differing"], overlap["differing"]
    log.note("overlap", same, f"The files overlap: {counted(same, 'repeated value')} were kept once.")
    message = f"The files disagree on {counted(differing, 'value')}. Those of the file named first were kept."
    log.note("conflicts", differing, message, warning=True)
    # A file that overlaps another carries the same recording on.
    breaks = {int(own[0]) for own in rows if not any(other[0] < own[0] <= other[-1] for other in rows)}
    breaks |= {int(own[row]) for own, r in zip(rows, recordings, strict=True) for row in r.breaks}
    return Recording(columns, keys, tuple(sorted(breaks - {0})))


def _in_one_zone(recordings: list[Recording], log: ImportLog) -> list[Recording]:
    """Move files that state another time zone to the first one's. An hour's difference may be summer time."""
    first, moved = recordings[0], []
    for recording in recordings:
        if first.utc_offset_min is not None and recording.utc_offset_min is not None:
            minutes = first.utc_offset_min - recording.utc_offset_min
            other_tags = {c.name for c in first.columns}.isdisjoint(c.name for c in recording.columns)
            if minutes and (other_tags or abs(minutes) != 60):
                message = f"Moved the times of a file in another time zone by {minutes:+} minutes."
                log.note("time_zone", len(recording), message)
                recording = replace(recording, keys=shifted(_keys(recording), minutes))
        moved.append(recording)
    return moved


def _filled(
    recordings: Sequence[Recording], rows: Sequence[IntArray], total: int, progress: Progress
) -> tuple[tuple[Column, ...], Counter[str]]:
    """Each tag with the recordings' values in their `rows`, the first winning, and how they overlap."""
    check_size("The files together", total, len({c.name for r in recordings for c in r.columns}))
    tags: dict[str, Column] = {}
    overlap: Counter[str] = Counter()
    for recording, own in zip(recordings, rows, strict=True):
        for column in recording.columns:
            progress(Update("Joining the files"))
            if column.name not in tags:
                tags[column.name] = replace(column, values=_placed(column.values, own, total))
                continue
            values = tags[column.name].values
            before = values[own]
            shared = ~np.isnan(before) & ~np.isnan(column.values)
            old, new = before[shared], column.values[shared]
            overlap["shared"] += len(old)
            overlap["differing"] += int((~np.isclose(old, new, rtol=_SAME, atol=0)).sum())
            overlap["far apart"] += int((~np.isclose(old, new, rtol=_ROUNDED, atol=0)).sum())
            values[own] = np.where(np.isnan(before), column.values, before)
    return tuple(tags.values()), overlap


def _keys(recording: Recording) -> IntArray:
    assert recording.keys is not None
    return recording.keys


def _all_keys(recordings: Sequence[Recording]) -> IntArray:
    keys = np.sort(np.concatenate([_keys(recording) for recording in recordings]))
    return np.extract(np.diff(keys, prepend=keys[0] - 1), keys)


def _placed(values: FloatArray, rows: IntArray, total: int) -> FloatArray:
    placed = np.full(total, np.nan)
    placed[rows] = values
    return placed
