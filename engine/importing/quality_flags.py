"""Quality flags: where they stand, the values that they speak for, and which of them are good."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from string import ascii_uppercase

import numpy as np

from engine.core.arrays import BoolArray, ByteArray, IntArray
from engine.core.text import counted, listed, quoted
from engine.core.unit_sizes import size_of
from engine.importing.cell_text import UNIT, is_flag
from engine.importing.columns import FLAGGED, RawColumn, any_row, chosen_column
from engine.importing.dataset import Flag, name_key
from engine.importing.log import ImportLog
from engine.importing.options import Ambiguous, ImportOptions, Question
from engine.importing.tags import flag_of
from engine.importing.words import BAD, GOOD, READINGS, SWITCH_STATES, WORDS, meanings

_MOST_FLAGS = 30  # A column with more distinct numbers is a measurement.
_SHORT_NUMBER = re.compile(r"-?\d[\w.]{0,6}")  # Conventions clash on these. A long one is OPC's alone.
_IDLE = 0.03  # Of the top load: above a meter's offset, and below any load that a unit can hold.
_CAUSES = {
    "over range": "the reading is over range",
    "stopped": "the unit is stopped",
    "fault": "no reading for another reason",
}

_Flags = tuple[RawColumn, list[RawColumn], dict[str, str]]
"""A column of flags, the values that it speaks for, and what its flags mean if a convention says so."""


def flag_columns(columns: list[RawColumn], chosen: int | None, source: str) -> list[RawColumn]:
    """The columns of flags, or the `chosen` one."""
    if chosen is not None:
        return [chosen_column(columns, chosen, "--quality-column", source)] if chosen else []
    return [column for column in columns if _holds_flags(column, columns) or _are_codes(column, columns)]


def _holds_flags(column: RawColumn, columns: list[RawColumn]) -> bool:
    """Whether a column holds flags rather than a tag, such as 'Coal quality' or 'Mill A status'."""
    name = column.heading.name
    is_named = bool(WORDS.flag.search(name))
    if not is_named and (not column.words or column.numbers().any()):
        return False
    uses = column.label_counts()
    if not uses or len(uses) > _MOST_FLAGS or np.nansum(column.values % 1):
        blank_beside_its_tag = not uses and bool(_named_by(column, columns))
        return is_named and (not _subject(name) or blank_beside_its_tag) and not column.numbers().any()
    known = meanings(uses, name)
    if not known and all(flag.lower() in SWITCH_STATES for flag in uses):
        return False
    subjects = ["", *(_subject(c.heading.name) for c in _named_by(column, columns) if c.numbers().any())]
    if is_named and _subject(name) in subjects:
        return bool(known or column.words) or len(uses) < max(sum(uses.values()), 3)  # Codes repeat.
    is_remark = bool(WORDS.remark.fullmatch(column.heading.label))
    dead = all(map(WORDS.status.fullmatch, uses)) and (column.filled().all() or not is_remark)
    if WORDS.tag.fullmatch(name) or WORDS.label_name.search(name) or (dead and not is_named):
        return False
    # Under another name, the flags must be unmistakable. A mill too has a 'Fault', and a shift is 'D' or 'N'.
    plain = any(WORDS.plain_flag.fullmatch(flag) and (is_named or flag != "N") for flag in known)
    plain |= {"N", "C"} <= known.keys() or (bool(known) and is_remark)
    return plain or any(map(WORDS.sure_flag.fullmatch, uses))


def _are_codes(column: RawColumn, columns: list[RawColumn]) -> bool:
    """Whether a few short codes come and go after a value, under a name that says nothing else of them."""
    if not column.words or column.numbers().any() or WORDS.no_flag.search(column.heading.name):
        return False
    uses = column.word_counts()
    few = 1 < len(uses) + (not column.filled().all()) < min(len(column.codes), _MOST_FLAGS)
    coded = all(map(WORDS.code.fullmatch, uses)) and not all(map(WORDS.no_code.fullmatch, uses))
    return few and coded and any(c.index < column.index and c.numbers().any() for c in columns)


def is_factor(column: RawColumn) -> bool:
    """Whether it says A, B and so on, as a table of test runs does for its coals or its burners."""
    letters = "".join(sorted(column.word_counts()))
    return (
        len(letters) > 1
        and ascii_uppercase.startswith(letters)
        and not WORDS.flag.search(column.heading.name)
    )


def _subject(name: str, words: re.Pattern[str] = WORDS.figure) -> str:
    """What is left of 'NOx corrected' or 'NOx data quality' without these words: 'nox'."""
    return re.sub(r"[\W_]+", " ", words.sub(" ", name)).strip().casefold()


def _named_by(flags: RawColumn, columns: list[RawColumn]) -> list[RawColumn]:
    """The column that `flags` is named after. If that is a pollutant, all of its figures."""
    subject, figure = _subject(flags.heading.name), _subject(flags.heading.name, WORDS.flag)
    values = {c: _subject(c.heading.name) for c in columns if c is not flags and subject}
    values = {c: own for c, own in values.items() if not WORDS.flag.search(c.heading.name)}
    exact = [c for c in values if figure != subject and _subject(c.heading.name, WORDS.flag) == figure]
    same = [c for c, own in values.items() if own == subject]
    near = [c for c in values if not same or same[0].index < c.index < flags.index]
    return exact or same + [c for c in near if values[c].startswith(f"{subject} ")]


def _beside(flags: RawColumn, unnamed: list[RawColumn], values: list[RawColumn]) -> list[RawColumn]:
    """The values of a column of flags that names none. At an end of the table, it speaks for the row."""
    values = [c for c in values if c.filled().any() and not WORDS.label.fullmatch(c.heading.name)] or values
    places = np.searchsorted([c.index for c in values], [c.index for c in unnamed]).tolist()
    if set(places) <= {0, len(values)}:
        return values
    place = places[unnamed.index(flags)]
    nearest = values[place if places[0] == 0 and places[-1] < len(values) else max(place - 1, 0)]
    run = values[max((p for p in places if p < place), default=0) : place]
    return [nearest, *(c for c in run if _subject(c.heading.name) == _subject(nearest.heading.name))]


def with_flag_columns(
    values: list[RawColumn], flags: list[RawColumn], options: ImportOptions, log: ImportLog
) -> list[RawColumn]:
    """The values, with each that has a bad flag in a column of `flags` replaced by a word that says why."""
    named = {column: _named_by(column, values) for column in flags}
    unnamed = [column for column in flags if not named[column]]
    # A dead analyser's only code may need its neighbours' codes to show the convention.
    together = meanings({flag for column in flags for flag in column.label_counts()}) if values[1:] else {}
    found = []
    for column in flags if values else ():
        own = named[column] or _beside(column, unnamed, values)
        known = (meanings(column.label_counts(rows), column.heading.name) for rows in _telling_rows(own))
        # Under another name, B, C and D may as well be silos, so the user is asked.
        sure = named[column] or options.quality_column or _holds_flags(column, [*values, *flags])
        found.append((column, own, next(filter(None, known), together) if sure else {}))
        log.chose(quality_column=column.index + 1)
    return _marked(values, found, options, log)


def _telling_rows(values: list[RawColumn]) -> Iterator[BoolArray | bool]:
    """All rows, then those with a number, then those with more than a zero."""
    yield True
    yield any_row(column.numbers() for column in values)
    yield any_row(np.abs(column.values) > 0 for column in values)


def with_flags_in_cells(values: list[RawColumn], options: ImportOptions, log: ImportLog) -> list[RawColumn]:
    """The same for flags that are written after the values, as in '310.5(N)' and '0.0 F'."""
    suffixes = {c: c.take(np.flatnonzero(c.numbers())).word_counts() for c in values if c.words}
    has_normal = any("N" in words for words in suffixes.values())
    found, bare = [], {}
    for column, words in suffixes.items():
        flags = [word for word in words if is_flag(word) and name_key(word) != name_key(column.heading.unit)]
        # One letter after nearly every value may be the unit, as C and F are.
        lone = len(words) == 1 and 2 * sum(words.values()) > column.numbers().sum() and "N" not in words
        unit = lone and UNIT.fullmatch(next(iter(words)))
        if not flags or (unit and (not meanings(flags) or WORDS.temperature.search(column.heading.name))):
            continue
        rows = column.numbers() & column.says(flags.__contains__)
        bare[column] = replace(column, codes=np.where(rows, -1, column.codes))
        own = replace(column, values=np.full(len(rows), np.nan), codes=np.where(rows, column.codes, -1))
        own = replace(own, words=tuple(word.strip("()") for word in own.words))
        doubtful = unit and not has_normal and rows.sum() == column.numbers().sum()
        known = {} if doubtful else meanings(own.word_counts())
        found.append((own, [bare[column]], known))
    return _marked([bare.get(column, column) for column in values], found, options, log)


def _marked(
    values: list[RawColumn], found: list[_Flags], options: ImportOptions, log: ImportLog
) -> list[RawColumn]:
    answer, told = _answer(options)
    marked, judged = {column: column for column in values}, set[RawColumn]()
    answered = answer & {"none", *(name_key(flag) for f, _, known in found if not known for flag in f.words)}
    unclear: dict[str, Counter[str]] = {}
    unexplained: list[tuple[RawColumn, str]] = []
    for flags, own, known in sorted(found, key=lambda flags: not flags[2]):
        codes, labels = flags.labels()
        uses = flags.label_counts()
        # An answer that was given for other codes overrules no convention.
        meant = answer <= set(map(name_key, uses)) or any(
            meanings({*uses, *answer}).get(flag) in READINGS for flag in answer
        )
        is_convention = bool(known)
        applies = not known or (meant and not answered)
        good = {flag for flag in uses if applies and name_key(flag) in answer}
        if not good and not known:
            # A second column says nothing more if it has one code for all that the first calls good.
            if len(flags.label_counts(any_row(marked[c].numbers() for c in own))) <= judged.issuperset(own):
                continue
            if not answer or not (answered or WORDS.flag.search(flags.heading.name)):
                unclear.setdefault(flags.heading.name, Counter()).update(uses)
                continue
        if not good or len(good) < len(answer):
            good |= {flag for flag in uses if known.get(flag) in READINGS}
        known = _meant_alone(uses, good) | known | {f: told[name_key(f)] for f in uses if name_key(f) in told}
        # Nobody calls a start-up or the top of the range good, yet their values are readings.
        good |= {f for f in known if READINGS.get(known[f], Flag.NONE) > Flag.MEASURED and not is_convention}
        unexplained += [(flags, f) for f in _without_readings(flags, {*uses} - {*known, *good}, own, values)]
        log.chose(good_quality=",".join(sorted(good)))
        verdict = f"{quoted(sorted(good))} marks a good value" if good else "every flag marks a bad value"
        message = f"'{flags.heading.name}' holds quality flags: {verdict} (--good-quality)."
        log.note("quality", bool(uses), message, warning=not good and bool((codes >= 0).all()))
        why = {flag: f" ({cause})" for flag, cause in known.items() if cause not in (GOOD, BAD, flag.lower())}
        reasons = [FLAGGED + label + why.get(label, "") for label in labels]
        bad = np.array([*(label not in good for label in labels), False])[codes]
        said = np.array([*(flag_of(known.get(f, ""), f in good) for f in labels), 0], np.uint8)[codes]
        for column in own if said.any() else ():
            marked[column] = _flagged(marked[column], said, bad, codes, reasons)
        judged.update(own)
    if unclear:
        counts = sum(unclear.values(), Counter()).most_common(_MOST_FLAGS)
        answers = {flag: f"{flag} ({count:,}×)" for flag, count in counts}
        flagged = f"{listed(answers.values(), _MOST_FLAGS)} in {quoted(unclear)} of {log.source}"
        text = f"It is unclear which of the flags {flagged} mark good values."
        raise Ambiguous(Question(text, "good_quality", answers, several=True))
    if unexplained:
        raise _which_cause(*unexplained[0], options, log.source)
    return list(marked.values())


def _answer(options: ImportOptions) -> tuple[set[str], dict[str, str]]:
    """The good flags of 'V,O=over range', and the causes that it gives to others."""
    parts = {name_key(part) for part in re.split("[,，]", options.good_quality or "")} - {""}
    ends = {name_key(f"={cause}"): cause for cause in _CAUSES}
    told = {part: end for part in parts for end in ends if part.endswith(end)}
    return parts - told.keys(), {part.removesuffix(end): ends[end] for part, end in told.items()}


def _without_readings(
    flags: RawColumn, unknown: set[str], own: list[RawColumn], values: list[RawColumn]
) -> list[str]:
    """The unknown flags that mostly stand beside blanks or zeros, where no load shows a stop.

    A number beside a bad flag is evidence of its own. Without one, the flag alone can tell of a breach.
    """
    # A yes or a no, and a historian's word for a lost signal, have no more to say.
    unknown = {f for f in unknown if not (WORDS.yes_or_no.fullmatch(f) or WORDS.status.fullmatch(f))}
    if not unknown or not (own := [column for column in own if column.numbers().any()]):
        return []
    empty = any_row(~c.numbers() for c in own) | ~any_row(np.abs(c.values) > 0 for c in own)
    loads = [c.values for c in values if size_of(c.heading.unit).dimension == "energy/time"]
    runs = any_row(~(load <= _IDLE * np.fmax.reduce(load)) for load in loads) if loads else True
    running, lacking = flags.label_counts(runs), flags.label_counts(empty & runs)
    return [flag for flag in sorted(unknown) if 2 * lacking.get(flag, 0) > running.get(flag, 0)]


def _which_cause(flags: RawColumn, flag: str, options: ImportOptions, source: str) -> Ambiguous:
    """Each answer keeps the earlier ones."""
    rows = counted(flags.label_counts()[flag], "row")
    text = f"It is unclear what the flag '{flag}' in '{flags.heading.name}' of {source} means."
    earlier = f"{options.good_quality}," if options.good_quality else ""
    answers = {f"{earlier}{flag}={cause}": meaning for cause, meaning in _CAUSES.items()}
    return Ambiguous(Question(f"{text} It marks {rows}, mostly without a reading.", "good_quality", answers))


def _meant_alone(flags: Iterable[str], good: set[str]) -> dict[str, str]:
    """Beside unknown codes, a known word keeps its meaning, and so does any code for over range.

    A letter keeps it only beside the `good` letters of its convention: F is as often a fault as a stop.
    """
    alone = {flag: meaning for flag in flags for meaning in meanings([flag]).values()}
    foreign = {f for f in alone if re.fullmatch("[A-Za-z]{1,2}", f) and not meanings({f, *good})}
    foreign |= set(filter(_SHORT_NUMBER.fullmatch, alone))
    return {
        flag: meaning
        for flag, meaning in alone.items()
        if flag not in foreign or flag_of(meaning, False) == Flag.OVER_RANGE
    }


def _flagged(
    old: RawColumn, said: ByteArray, bad: BoolArray, codes: IntArray, reasons: list[str]
) -> RawColumn:
    """The column with its `bad` rows set aside. An earlier reason stands, and 'measured' adds to nothing."""
    flags = np.zeros(len(said), np.uint8) if old.flags is None else old.flags
    free = ~old.says(lambda word: word.startswith(FLAGGED))
    rows = bad & free
    return replace(
        old,
        values=np.where(rows, np.nan, old.values),
        codes=np.where(rows, codes + len(old.words), old.codes).astype(np.int32),
        words=(*old.words, *reasons),
        flags=np.where(free & ((said > Flag.MEASURED) | (flags == Flag.NONE)), said, flags),
        flagged=np.where(rows, old.values, np.nan if old.flagged is None else old.flagged),
    )
