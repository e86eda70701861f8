"""Finding every judgment matrix on a sheet, beside working, legends and other matrices."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from itertools import combinations, product, takewhile
from math import isclose

from engine.audit.ahp.answers import Answer, judgment_in, read_ratios, reconciled
from engine.audit.ahp.conventions import nearest_on_scale
from engine.audit.ahp.matrix import blank_matrix, check_size, with_cell
from engine.audit.tables import is_blank, sheet_name, unstarred
from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.text import quoted
from engine.importing.cell_text import SUMMARY
from engine.importing.dataset import name_key
from engine.importing.small_tables import Table

# What spreadsheets for AHP put beside and below a matrix.
_WORKING = re.compile(
    r".*(weight|priorit|eigen|normali[sz]ed|geo(metric)? ?mean|lambda|λ|consistency|product"
    r"|root|权重|乘积|特征).*"
    r"|(rank|note|comment|remark).*|w_?i?|aw|c\.?[ir]\.?|r\.?i\.?",
    re.IGNORECASE,
)
_CODE_AND_NAME = re.compile(
    r"(.+?)\s*[(（\[](.+)[)）\]]|([A-Za-z]{0,3}\d+(?:[.-]\d+)*)[.:、)\s-]*(\D.*)|(.*\D)[\s-]([A-Z]\d+)"
    r"|(.*[^\x00-\x7f])([A-Z]\d+)"
)
CODE = re.compile(r"[A-Za-z]{0,2}\d+")
# A title stands at most this many rows above its matrix.
_TITLE_WITHIN = 3
# Two spellings of a name in the same place are one item from this likeness on.
_ALIKE = 0.75
# Looser than a judgment must be, so that a slip is found and named.
_ROUGHLY = 0.1


@lru_cache(maxsize=4096)
def aliases(label: str) -> frozenset[str]:
    """What an item may be called: 'Air (C1)' and 'C1 Air' answer to 'Air' and to 'C1' too."""
    parts = _CODE_AND_NAME.fullmatch(label)
    return frozenset(map(name_key, filter(None, (unstarred(label), *(parts.groups() if parts else ())))))


def is_same_item(one: str, other: str) -> bool:
    """Sharing a part is not enough: 'Fuel (kg)' is not 'Ash (kg)'."""
    keys = {name_key(unstarred(one)), name_key(unstarred(other))}
    shared = aliases(one) & aliases(other)
    return bool(shared & keys) or len(shared) > 1


def partners(labels: Sequence[str], others: Sequence[str]) -> dict[int, int]:
    """For each label, the position of the one other that is spelled alike, or else is the same item."""
    found, keys = {}, [name_key(other) for other in others]
    for at, label in enumerate(labels):
        sharing = [own for own, other in enumerate(others) if is_same_item(label, other)]
        if name_key(label) in keys or len(sharing) == 1:
            found[at] = keys.index(name_key(label)) if name_key(label) in keys else sharing[0]
    return found


@dataclass(frozen=True, eq=False)
class NamedMatrix:
    """A matrix as it was found. With a `fault` it gives no judgments."""

    names: tuple[str, ...]
    where: str
    source: str
    sheet: str = ""
    """The name that the user gave its sheet, if any."""
    titles: tuple[str, ...] = ()
    """What stands in its corner and above it, the nearest first."""
    answers: tuple[Answer, ...] = ()
    notes: tuple[str, ...] = ()
    fault: str = ""
    named: bool = True

    @cached_property
    def matrix(self) -> FloatArray:
        if self.fault:
            raise InputError(self.fault)
        matrix = blank_matrix(len(self.names))
        for (a, b), value in reconciled(self.answers).items():
            matrix = with_cell(matrix, self.names.index(a), self.names.index(b), value)
        return matrix


@dataclass(frozen=True)
class _Block:
    names: tuple[str, ...]
    rows: tuple[int, ...]
    columns: tuple[int, ...]
    top: int
    left: int
    """The corner, which lies outside the sheet where the matrix has no names."""
    fault: str = ""
    named: bool = True

    @property
    def cells(self) -> set[tuple[int, int]]:
        return set(product(self.rows, self.columns))


def find_matrices(sheet: Table) -> list[NamedMatrix]:
    """From the top down. Normalised copies and other working are passed over."""
    found = _matrices(sheet)
    if found and not any(matrix.fault for matrix in found):
        return found
    # Empty rows and columns mostly part one matrix from the next, but may also run through one.
    closed = _matrices(_closed_up(sheet))
    return (
        closed
        if len(closed) >= len(found) and (not found or not any(matrix.fault for matrix in closed))
        else found
    )


def _closed_up(sheet: Table) -> Table:
    rows = [at for at, texts in enumerate(sheet.rows) if any(texts)]
    columns = [at for at, texts in enumerate(zip(*sheet.rows, strict=True)) if any(texts)]
    return replace(
        sheet,
        header=("",) * len(columns),
        rows=tuple(tuple(sheet.rows[row][at] for at in columns) for row in rows),
        cells=tuple(tuple(sheet.cells[row][at] for at in columns) for row in rows),
        row_numbers=tuple(sheet.row_numbers[row] for row in rows),
        column_letters=tuple(sheet.column_letters[at] for at in columns),
        merged={},
    )


def _matrices(sheet: Table) -> list[NamedMatrix]:
    blocks: list[_Block] = []
    taken: set[tuple[int, int]] = set()
    filled = [(row, at) for row, texts in enumerate(sheet.rows) for at, text in enumerate(texts) if text]
    for find in (_by_names, _by_diagonal):
        for row, column in filled:
            if (row, column) not in taken and (block := find(sheet, row, column)) and not block.cells & taken:
                taken |= block.cells | set(product([block.top], block.columns))
                blocks.append(block)
        # What looks like working may be a matrix under a header that lacks its corner, as R writes it.
        blocks = [block for block in blocks if not _is_working(sheet, block)]
        taken = {cell for block in blocks for cell in product((block.top, *block.rows), block.columns)}
    blocks.sort(key=lambda block: (min(block.rows), min(block.columns)))
    return [_read(sheet, _with_full_names(sheet, block)) for block in blocks]


def _with_full_names(sheet: Table, block: _Block) -> _Block:
    """Rows that are numbered or coded may have their names one column further left."""
    if block.left < 1 or not block.named or not all(map(CODE.fullmatch, block.names)):
        return block
    names = [sheet.rows[row][block.left - 1] for row in block.rows]
    if len(set(names)) < len(names) or not all(map(_is_name, names)):
        return block
    pairs = zip(names, block.names, strict=True)
    return replace(block, names=tuple(name if code.isdigit() else f"{name} ({code})" for name, code in pairs))


def first_matrix(sheets: Sequence[Table]) -> tuple[NamedMatrix, list[NamedMatrix]]:
    """The first matrix on the sheets, and all the others."""
    found = [matrix for sheet in sheets for matrix in find_matrices(sheet)]
    if not found:
        raise InputError(
            f"There is no judgment matrix in {sheets[0].source}. It needs the items' names in its first row "
            "and column, or 1 all along its diagonal."
        )
    return found[0], found[1:]


def _is_name(text: str) -> bool:
    return not is_blank(text) and judgment_in(text) is None


def _is_aside(name: str) -> bool:
    return bool(_WORKING.fullmatch(name) or SUMMARY.fullmatch(name))


def _is_sum(texts: Sequence[str]) -> bool:
    """Whether the first cell is the sum of the others."""
    total, *parts = (judgment_in(text) or 0 for text in texts)
    return total > 0 and isclose(total, sum(parts), rel_tol=_ROUGHLY / 10)


def _by_names(sheet: Table, top: int, start: int) -> _Block | None:
    """The matrix whose names run to the right from this cell, and down the column before it."""
    left, header = start - 1, sheet.rows[top]
    if not start or top + 2 >= len(sheet.rows):
        return None
    numbered = header[start : start + 2] == ("1", "2") and judgment_in(header[left]) is None
    if not (_is_name(header[start]) or numbered) or (
        _is_name(sheet.rows[top + 1][start]) and _is_name(sheet.rows[top + 2][start])
    ):
        return None
    across = list(takewhile(bool, header[start:]))
    down = list(takewhile(bool, (row[left] for row in sheet.rows[top + 1 : top + 2 + len(across)])))
    if numbered:
        across = [text for at, text in enumerate(across, 1) if text == str(at)]
        down = down[: len(across)] if down[: len(across)] == across else []
    # A copy may follow at once, to the right or below.
    keys = list(map(name_key, across))
    across = across[: next((at for at in range(2, len(keys)) if keys[at : at + 2] == keys[:2]), None)]
    pairs: dict[int, int] = {}
    for row, column in partners(down, across).items():
        if numbered or _is_name(down[row]):
            pairs.setdefault(column, row)
    if len(pairs) < 2 or (0 not in pairs and 0 not in pairs.values() and 2 * len(pairs) <= len(across)):
        return None
    for at in range(min(len(across), len(down))):
        one, other = name_key(across[at]), name_key(down[at])
        alike = (
            one.startswith(other.rstrip("."))
            or other.startswith(one.rstrip("."))
            or SequenceMatcher(None, one, other).ratio() >= _ALIKE
        )
        inside = at < max(pairs) and all(column == row for column, row in pairs.items())
        if (
            at not in pairs
            and at not in pairs.values()
            and (alike or inside)
            and sheet.rows[top + 1 + at][start + at] == "1"
        ):
            pairs[at] = at
    order = sorted(pairs)
    # Sums may stand both beside and below the matrix, under one name. Unlike an item they do not meet in a 1.
    while len(order) > 2 and sheet.rows[top + 1 + pairs[order[-1]]][start + order[-1]] != "1":
        *items, last = order
        columns = ([sheet.rows[top + 1 + pairs[own]][start + at] for own in (last, *items)] for at in items)
        if not all(map(_is_sum, columns)):
            break
        order, across, down = items, across[:last], down[: pairs[last]]
    block = _Block(
        tuple(max(across[at], down[pairs[at]], key=len) for at in order),
        tuple(top + 1 + pairs[at] for at in order),
        tuple(start + at for at in order),
        top,
        left,
    )
    return replace(block, fault=_stray_text(sheet, block, across, down))


def _stray_text(sheet: Table, block: _Block, across: list[str], down: list[str]) -> str:
    """The complaint about a row or column of judgments that has no partner, or a row that has slipped."""

    def is_stray(name: str, cells: list[str]) -> bool:
        values = [judgment_in(cell) for cell in cells if not is_blank(cell)]
        on_scale = all(
            value and isclose(value, nearest_on_scale(value), rel_tol=_ROUGHLY / 2)
            for value in values
            if value != 0
        )
        return bool(values) and on_scale and not _is_aside(name)

    def holds_sums(column: int) -> bool:
        return all(_is_sum([sheet.rows[row][at] for at in (column, *block.columns)]) for row in block.rows)

    after, below = max(block.columns) + 1, max(block.rows) + 1
    columns = [
        name
        for at, name in enumerate(across, block.left + 1)
        if at not in block.columns
        and at <= after
        and is_stray(name, [sheet.rows[row][at] for row in block.rows])
        and not holds_sums(at)
    ]
    rows = [
        name
        for at, name in enumerate(down, block.top + 1)
        if at not in block.rows
        and at <= below
        and is_stray(name, list(sheet.rows[at][block.left + 1 : after + len(columns)]))
    ]
    for line, names in (("column", columns), ("row", rows)):
        if twice := [name for name in names if name_key(name) in map(name_key, block.names)]:
            return f"The matrix in {sheet.source} has two {line}s for '{twice[0]}'. Keep one."
    if columns or rows:
        sides = (("column", "row", columns), ("row", "column", rows))
        faults = ", and ".join(
            f"a {line} but no {other} for {quoted(names)}" for line, other, names in sides if names
        )
        return (
            f"The matrix in {sheet.source} has {faults}. Give its first row and its first column "
            "the same names."
        )
    # An unquoted decimal comma makes a row longer, and leaves a 0 in it.
    beside = sheet.separator == "," and after < len(sheet.header) and not sheet.rows[block.top][after]
    if slipped := [
        row for row in block.rows if beside and sheet.rows[row][after].isdigit() and "0" in sheet.rows[row]
    ]:
        return (
            f"The number in {sheet.where(slipped[0], after)} has no name above it. "
            f"Each row takes {len(block.names)} judgments: check this one, or name the column."
        )
    return ""


def _by_diagonal(sheet: Table, top: int, left: int) -> _Block | None:
    """The square with this corner that has 1 on its diagonal, and mostly reciprocals on either side."""
    rows, size = sheet.rows, 0

    def value(row: int, column: int) -> float | None:
        return judgment_in(rows[top + row][left + column])

    while top + size < len(rows) and left + size < len(rows[0]) and value(size, size) == 1:
        rim = [rows[top + a][left + b] for at in range(size) for a, b in ((at, size), (size, at))]
        if size and (all(map(is_blank, rim)) or any(map(_is_name, rim))):
            break
        size += 1
    pairs = [(value(a, b), value(b, a)) for a, b in combinations(range(size), 2)]
    mirrored = [isclose(a * b, 1, rel_tol=_ROUGHLY) for a, b in pairs if a and b]
    one_triangle = any(
        all(pair[side] for pair in pairs) and not any(pair[1 - side] for pair in pairs) for side in (0, 1)
    )
    if size < 2 or not (one_triangle or 2 * sum(mirrored) > len(pairs)):
        return None
    down = [rows[top + at][left - 1] if left else "" for at in range(size)]
    across = rows[top - 1][left : left + size] if top else ()
    names = next(
        (
            own
            for own in (down, across)
            if own and all(map(_is_name, own)) and len(set(map(name_key, own))) == size
        ),
        None,
    )
    # Four numbers make a matrix too easily by chance, so they need names or a sheet of their own.
    convincing = size > 2 or (names and all(pairs[0]) and pairs[0] != (1, 1))
    if not convincing and sum(bool(text) for row in rows for text in row) > size**2:
        return None
    numbers = tuple(str(at + 1) for at in range(size))
    lines = tuple(range(top, top + size)), tuple(range(left, left + size))
    return _Block(
        tuple(names or numbers), *lines, top - any(map(_is_name, across)), left - 1, named=names is not None
    )


def _is_working(sheet: Table, block: _Block) -> bool:
    """Normalised, weighted and squared copies have no 1 on their diagonal. An empty form has no numbers."""
    diagonal = [
        judgment_in(sheet.rows[row][column]) for row, column in zip(block.rows, block.columns, strict=True)
    ]
    texts = [sheet.rows[row][column] for row, column in product(block.rows, block.columns)]
    worded = sum(map(_is_name, texts)) > len(texts) / 2
    return (
        worded
        or not any(map(judgment_in, texts))
        or 2 * sum(own not in (None, 0, 1) for own in diagonal) > len(diagonal)
    )


def _titles(sheet: Table, block: _Block) -> Iterator[str]:
    if block.named and block.left >= 0 and block.top < min(block.rows):
        yield sheet.rows[block.top][block.left]
    top = min(block.top, min(block.rows) - 1) + (block.top >= min(block.rows))
    for row in reversed(sheet.rows[max(top - _TITLE_WITHIN, 0) : top]):
        texts = [text for text in row[max(block.left - 1, 0) : max(block.columns) + 1] if text]
        if len(texts) > 2:
            return
        yield " ".join(texts)


def _read(sheet: Table, block: _Block) -> NamedMatrix:
    where = sheet.where(min(block.rows), min(block.columns))
    found = NamedMatrix(
        block.names,
        where,
        sheet.source,
        sheet_name(sheet),
        tuple(filter(None, _titles(sheet, block))),
        fault=block.fault,
        named=block.named,
    )
    places = list(zip(block.names, block.rows, block.columns, strict=True))
    pairs = {(row, column): (a, b) for a, row, _ in places for b, _, column in places}
    # Zeros stand for nothing on the diagonal, and all through the triangle that was not filled in.
    for side in ([(row, column) for _, row, column in places], *_triangles(block)):
        if all(
            judgment_in(sheet.rows[row][column]) == 0 or name_key(sheet.rows[row][column]) == "x"
            for row, column in side
        ):
            pairs = {cell: names for cell, names in pairs.items() if cell not in side}
    try:
        check_size(len(block.names), f"The matrix in {sheet.source}")
        if not found.fault:
            ratios, notes = read_ratios(sheet, pairs)
            answers = tuple(Answer(*pairs[cell], value, sheet.where(*cell)) for cell, value in ratios.items())
            reconciled(answers)
            return replace(found, answers=answers, notes=tuple(notes))
    except InputError as error:
        return replace(found, fault=str(error))
    return found


def _triangles(block: _Block) -> list[list[tuple[int, int]]]:
    pairs = list(combinations(range(len(block.names)), 2))
    return [
        [(block.rows[a], block.columns[b]) for a, b in own] for own in (pairs, [pair[::-1] for pair in pairs])
    ]
