"""Reading experts' judgments from lists, filled questionnaires and matrices."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import isclose
from pathlib import Path

import numpy as np

from engine.audit.ahp.answers import Answer, by_key, read_ratios, reconciled
from engine.audit.ahp.matrix import check_size, priorities
from engine.audit.ahp.matrix_search import CODE, NamedMatrix, aliases, find_matrices, partners
from engine.audit.ahp.panel import Expert, Judgment, Panel
from engine.audit.ahp.questions import REQUIRED, filled_answers, is_questionnaire, name_on
from engine.audit.index import Group, IndexSystem
from engine.audit.tables import NO_OPTIONS, refuse_overlong_rows, sheet_name, without_units
from engine.core.errors import InputError
from engine.core.text import counted, quoted
from engine.importing.dataset import name_key
from engine.importing.options import ImportOptions
from engine.importing.small_tables import Table, headed, whole_sheets

_COLUMNS = ("expert", "criterion", "a", "b", "value")
_NO_PANEL = Panel()
_EXPERT = re.compile(
    r"(?:expert|respondent|evaluator|decision.?maker|\bdm|专家)"
    r"(?:\s*[:：]\s*\w+|[\s#_-]*(?:\d+|[一二三四五六七八九十甲乙丙丁])|[\s_-][a-z]\b)",
    re.IGNORECASE,
)
_MERGED = re.compile(
    r"merged|combined|aggregate|consolidated|geo(metric)? ?mean|average|all experts|汇总|平均|群决策",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Match:
    """What became of one matrix in a file."""

    where: str
    names: tuple[str, ...]
    group: str = ""
    expert: str = ""
    outcome: str = ""
    """Its consistency, or without an `expert` why it is left out."""

    @property
    def sentence(self) -> str:
        fate = (
            f"is read as '{self.group}' by {self.expert} ({self.outcome})"
            if self.expert
            else f"is left out: {self.outcome}"
        )
        return f"The matrix of {quoted(self.names, 3)} at {self.where} {fate}."


@dataclass(frozen=True)
class ImportedJudgments:
    panel: Panel
    notes: tuple[str, ...]
    experts: tuple[str, ...]
    """Whose judgments were read."""
    matches: tuple[Match, ...] = ()


@dataclass(frozen=True)
class _Entry:
    expert: str
    group: Group
    answer: Answer
    expert_weight: float | None = None
    unsigned: bool = False
    """From a questionnaire without a name. Everyone's copy starts with the same file name."""


def read_judgments(
    paths: Iterable[Path], index: IndexSystem, panel: Panel = _NO_PANEL, options: ImportOptions = NO_OPTIONS
) -> ImportedJudgments:
    """The panel with the files' experts added.

    An expert whom the panel already has keeps only the matrices on which the files say nothing.
    A file that names no expert gives its own name to one.
    """
    by_expert: dict[str, list[tuple[str, _Entry]]] = defaultdict(list)
    notes, matches = [], []
    for path in paths:
        entries, own_notes, own_matches = _read_file(path, index, options)
        own_notes += [match.sentence for match in own_matches if not match.expert]
        matches += own_matches
        if not entries:
            raise InputError(
                " ".join([f"'{path.name}' holds no judgments on this index system.", *own_notes])
            )
        notes += own_notes
        for entry in entries:
            by_expert[name_key(entry.expert)].append((path.name, entry))
    names = []
    for found in by_expert.values():
        sources, entries = dict.fromkeys(source for source, _ in found), [entry for _, entry in found]
        before = panel.find(entries[0].expert) or Expert(entries[0].expert)
        expert = _updated(before, entries)
        if replaced := _count_replaced(before, expert):
            if entries[0].unsigned:
                raise InputError(
                    f"{quoted(sources)} names no expert, and would replace the judgments of '{expert.name}'. "
                    "Write the expert's name into the questionnaire, and import it again."
                )
            notes.append(
                f"{quoted(sources)} replaced {counted(replaced, 'earlier judgment')} of {expert.name}."
            )
        panel = panel.with_expert(replace(expert, source=", ".join(sources)))
        names.append(expert.name)
    return ImportedJudgments(panel, tuple(notes), tuple(names), tuple(matches))


def _updated(expert: Expert, entries: list[_Entry]) -> Expert:
    for group in {entry.group.key: entry.group for entry in entries}.values():
        check_size(len(group.items), f"'{group.name}'")
        values = by_key(reconciled(entry.answer for entry in entries if entry.group.key == group.key), group)
        outdated = set(expert.judgments_in(group))
        kept = (judgment for judgment in expert.judgments if judgment not in outdated)
        expert = replace(
            expert, judgments=(*kept, *(Judgment(*pair, value) for pair, value in values.items()))
        )
    weights = {entry.expert_weight for entry in entries if entry.expert_weight is not None}
    if len(weights) > 1:
        raise InputError(f"'{expert.name}' has more than one 'expert_weight'. Give each expert one.")
    return replace(expert, weight=weights.pop()) if weights else expert


def _count_replaced(before: Expert, after: Expert) -> int:
    pairs = ((old, after.judgment(old.a, old.b)) for old in before.judgments)
    return sum(new is None or not isclose(new.value, old.value) for old, new in pairs)


def _read_file(
    path: Path, index: IndexSystem, options: ImportOptions
) -> tuple[list[_Entry], list[str], list[Match]]:
    """Every sheet may be a questionnaire or a list, or hold matrices."""
    sheets = whole_sheets(path, options)
    entries: list[_Entry] = []
    notes, lists, matrices, idle = [], [], [], []
    tables = [(sheet, headed(sheet, options, (*_COLUMNS, *REQUIRED))) for sheet in sheets]
    forms = [(sheet, table) for sheet, table in tables if is_questionnaire(table)]
    for sheet, table in forms:
        answers, own_notes = filled_answers(table, index)
        name = name_on({sheet.sheet: [list(row) for row in sheet.rows]})
        nameless = sheet.sheet if forms[1:] else path.stem
        entries += (_Entry(name or nameless, *answer, unsigned=not name) for answer in answers)
        notes += own_notes
    for sheet, table in (own for own in tables if own not in forms):
        a, b, value = (table.column(name) for name in _COLUMNS[2:])
        if a is not None and b is not None and value is not None:
            lists.append((sheet, without_units(table, a), (a, b, value)))
        elif found := find_matrices(sheet):
            matrices += found
        elif not forms:
            idle.append(sheet.sheet)
    if not (forms or lists or matrices):
        raise InputError(
            f"'{path.name}' is not a filled questionnaire, a matrix of criteria or indicators, or a list "
            f"with the columns {quoted(_COLUMNS)}."
        )
    groups = {name_key(group.name) for group in index.groups}
    by_group = all(name_key(sheet.sheet) in groups for sheet, _, _ in lists[1:])
    for sheet, table, columns in lists:
        own, own_notes = _listed(
            table,
            columns,
            path.stem if by_group else sheet_name(sheet) or f"{path.stem}, {sheet.sheet}",
            index,
        )
        entries += own
        notes += own_notes
    own, matches = _matched(matrices, path.stem, index)
    notes += [note for matrix in matrices for note in matrix.notes]
    if idle:
        notes.append(f"No judgments were found on the sheet {quoted(idle)} of '{path.name}'.")
    return entries + own, notes, matches


def _group_of(matrix: NamedMatrix, index: IndexSystem) -> tuple[Group, list[str]] | None:
    """The group that the matrix compares, and its own spelling of the names.

    Items that are only numbered are in the group's order. Its title, or else its size, says which group.
    """
    for group in index.groups if matrix.named else ():
        found = partners(matrix.names, group.names)
        if len(set(found.values())) == len(matrix.names):
            return group, [group.names[own] for own in found.values()]
    if not all(map(CODE.fullmatch, matrix.names)):
        return None
    sized = [group for group in index.groups if len(group.items) == len(matrix.names)]
    titles = {alias for title in (*matrix.titles, matrix.sheet) for alias in aliases(title)}
    fitting = [
        group for group in sized if aliases(group.name) & titles or (not group.key and "goal" in titles)
    ]
    fitting = fitting or ([] if matrix.named else sized)
    return (fitting[0], list(fitting[0].names)) if len(fitting) == 1 else None


def _mismatch(matrix: NamedMatrix, index: IndexSystem) -> str:
    known = {alias for item in index.outline for alias in aliases(item.name)}
    if not matrix.named:
        return "its items have no names, and no title says what it compares"
    if unknown := [name for name in matrix.names if not aliases(name) & known]:
        return f"the index system has no {quoted(unknown, 3)}"
    return "the index system does not compare these with each other"


def _matched(matrices: list[NamedMatrix], stem: str, index: IndexSystem) -> tuple[list[_Entry], list[Match]]:
    """Where a group is compared more than once, titles, sheets or else the order tell the experts apart."""
    homes = {matrix: home for matrix in matrices if (home := _group_of(matrix, index))}
    own = {m: home for m, home in homes.items() if not any(map(_MERGED.search, (*m.titles, m.sheet)))}
    judged = {group for group, _ in own.values()}
    own |= {matrix: home for matrix, home in homes.items() if home[0] not in judged}
    sheets_of = Counter(group for group, _ in {(group, matrix.source) for matrix, (group, _) in own.items()})
    entries, matches = [], []
    signed = {m: found[0] for m in own for title in reversed(m.titles) if (found := _EXPERT.search(title))}
    titled: dict[str, str] = {}
    earlier: dict[tuple[str, Group], list[NamedMatrix]] = defaultdict(list)
    for matrix in matrices:
        sheet = matrix.source
        if matrix not in own:
            reason = "it merges the experts' own matrices" if matrix in homes else _mismatch(matrix, index)
            matches.append(Match(matrix.where, matrix.names, outcome=reason))
            continue
        group, names = own[matrix]
        # With one expert, every file may carry the title of the same form.
        if len(set(signed.values())) > 1 and matrix in signed:
            titled[sheet] = signed[matrix]
        per_sheet = max(sheets_of.values()) > 1
        in_name = _EXPERT.search(matrix.sheet)
        expert = titled.get(sheet) or (
            (in_name[0] if in_name else matrix.sheet or sheet) if per_sheet else stem
        )
        before = earlier[expert, group]
        if any(
            old.names == matrix.names and np.allclose(old.matrix, matrix.matrix, rtol=0.05, equal_nan=True)
            for old in before
        ):
            matches.append(Match(matrix.where, matrix.names, outcome="it repeats an earlier one"))
            continue
        before.append(matrix)
        expert = f"{expert} ({len(before)})" if before[1:] else expert
        result, spelled = priorities(matrix.matrix), dict(zip(matrix.names, names, strict=True))
        cells = (
            replace(cell, a=spelled[cell.a], b=spelled[cell.b]) for cell in matrix.answers if cell.a != cell.b
        )
        entries += [_Entry(expert, group, cell) for cell in cells]
        matches.append(
            Match(matrix.where, matrix.names, group.name, expert, result.cr_text if result else "unfinished")
        )
    return entries, matches


def _listed(
    table: Table, columns: tuple[int, int, int], nameless: str, index: IndexSystem
) -> tuple[list[_Entry], list[str]]:
    refuse_overlong_rows(table)
    a, b, value = columns
    who, under = table.column("expert", "experts", "name"), table.column("criterion", "criteria")
    say = table.column("expert_weight", "expert weight")
    ratios, notes = read_ratios(table, ((row, value) for row in range(len(table.rows))))
    entries, expert = [], nameless
    for row, cells in enumerate(table.rows):
        # A name written once, or a merged cell, stands for the rows below it.
        expert = expert if who is None else cells[who] or expert
        if (row, value) not in ratios:
            continue
        where = f"row {table.row_numbers[row]} of {table.source}"
        group, (first, second) = _home(
            (cells[a], cells[b]), "" if under is None else cells[under], index, where
        )
        weight = None if say is None else table.number(row, say, fractions=True)
        if say is not None and cells[say] and weight is None:
            raise InputError(f"'{cells[say]}' in {table.where(row, say)} is not a weight. Give a number.")
        entries.append(_Entry(expert, group, Answer(first, second, ratios[row, value], where), weight))
    return entries, notes


def _home(names: tuple[str, ...], criterion: str, index: IndexSystem, where: str) -> tuple[Group, list[str]]:
    """The group that holds all the names, and its own spelling of them."""
    groups = [group for group in index.groups[1:] if name_key(group.name) == name_key(criterion)]
    if not all(names):
        raise InputError(f"In {where}, a name is missing. Give both 'a' and 'b'.")
    # Anything else that is written for a criterion, such as "Goal", can only mean the top level.
    for group in groups or (index.groups[:1] if criterion else index.groups):
        spelled = {name_key(name): name for name in group.names}
        if all(name_key(name) in spelled for name in names):
            return group, [spelled[name_key(name)] for name in names]
    known = {name_key(name) for group in index.groups for name in group.names}
    if unknown := [name for name in names if name_key(name) not in known]:
        raise InputError(
            f"In {where}, the index system has no criterion or indicator {quoted(unknown)}. "
            "Spell it as the index system does."
        )
    place = (
        f"all indicators of '{criterion}'" if criterion else "all criteria, nor indicators of one criterion"
    )
    raise InputError(f"In {where}, {quoted(names)} are not {place}. Check the names and the criterion.")
