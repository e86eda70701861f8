"""The door of the reader: files are opened, taken through each step, and joined into one data set."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion, silent
from engine.core.text import counted, quoted
from engine.importing.archives import Unpacker
from engine.importing.cell_text import text_of
from engine.importing.dataset import Dataset, name_key
from engine.importing.header import Structure, find_structure, first_rows, read_header
from engine.importing.log import Import, ImportLog, Preview, content_of
from engine.importing.merge import in_one_zone, join_files
from engine.importing.options import (
    ALL_SHEETS,
    MAX_CELLS,
    NO_OPTIONS,
    Ambiguous,
    DateOrder,
    ImportOptions,
    Join,
    Question,
    Stamps,
    check_size,
)
from engine.importing.plant_units import Export, with_plant_units
from engine.importing.text_file import TextGrid, open_text
from engine.importing.time.order import Recording, wall_clock
from engine.importing.time.zones import zone_name
from engine.importing.turned import turned
from engine.importing.unit_marks import unit_mark
from engine.importing.workbook import SheetGrid, open_workbook

Grid = TextGrid | SheetGrid

_BOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CLOCK_WEIGHT = 10  # A sheet with a clock is preferred to a larger one without, such as a calculation.
# A sheet this many times smaller than the best is a summary or an aside. Without clocks, size alone tells.
_MINOR_SHEET, _MINOR_UNTIMED_SHEET = 10, 3
_MOST_ANSWERS = 4  # The window offers them as buttons in one row.
_BODY_SHARE = 0.9  # Of the progress bar: parsing the rows takes most of the time.


def read_files(
    paths: Sequence[Path], options: ImportOptions = NO_OPTIONS, progress: Progress = silent
) -> Import:
    """Read files of one plant. Raises `InputError`, or `Ambiguous` where the user has to choose."""
    if (preview := preview_files(paths, options, progress)).problem:
        raise preview.problem
    assert preview.imported
    return preview.imported


def preview_files(paths: Sequence[Path], options: ImportOptions, progress: Progress) -> Preview:
    """Read the files in full, since their last row can settle what the first leave open."""
    if not paths:
        return Preview(problem=InputError("Choose a file to import."))
    joint = ImportLog()
    with Unpacker(joint, progress) as unpacker:
        files, written_s = [], 0.0
        try:
            options = replace(options, time_zone=options.time_zone and zone_name(options.time_zone))
            for path in paths:
                with explained(path):
                    files += unpacker.tables(path)
                    written_s = max(written_s, path.stat().st_mtime)
        except InputError as error:
            return Preview(paths[0].name, problem=error)
        preview = _preview_tables(files, options, joint, progress)
    return replace(preview, imported=preview.imported and _written_at(preview.imported, written_s))


def _written_at(imported: Import, written_s: float) -> Import:
    parts = tuple(_written_at(part, written_s) for part in imported.parts)
    return replace(imported, summary=replace(imported.summary, written_s=written_s), parts=parts)


def _preview_tables(
    paths: list[Path], options: ImportOptions, joint: ImportLog, progress: Progress
) -> Preview:
    learnt = _learnt(options, options.date_order, options.decimal)
    logs: dict[int, ImportLog] = {}
    tables: dict[int, list[Export]] = {}
    waiting = deque(enumerate(paths))
    while waiting:
        place, path = waiting.popleft()
        may_wait = len(paths) > 1 and place not in logs
        logs[place] = ImportLog(path.name)
        part = portion(progress, len(tables) / len(paths), (len(tables) + 1) / len(paths))
        try:
            tables[place], learnt = _read_file(path, learnt, logs[place], part)
            learnt = _reaching(learnt, tables[place])
            held = [export.recording for file in tables.values() for export in file]
            check_size("The files together", sum(map(len, held)), min(len(r.columns) for r in held))
        except InputError as error:
            if not (may_wait and isinstance(error, Ambiguous)):
                return logs[place].preview(problem=error)
            waiting.append((place, path))  # It gets a second try, with what the other files prove.
    logs[0].show(tables=sum(map(len, tables.values())))
    try:
        imported = _together(
            [(logs[place], tables[place]) for place in sorted(tables)], learnt, joint, progress
        )
    except InputError as error:
        return logs[0].preview(problem=error)
    logs[0].chose(stamps=Stamps.END if imported.dataset.stamps_at_end else Stamps.START)
    return logs[0].preview(imported)


def _together(
    files: list[tuple[ImportLog, list[Export]]], options: ImportOptions, joint: ImportLog, progress: Progress
) -> Import:
    """The files as one import, and each as a part of it. One that repeats an earlier one is left out."""
    exports, known_units, only_unit = with_plant_units([each for _, own in files for each in own], options)
    zoned = in_one_zone([export.recording for export in exports], joint)
    tables = (replace(export, recording=own) for export, own in zip(exports, zoned, strict=True))
    options = replace(options, known_units=known_units)
    parts: dict[tuple[str, str], tuple[list[Export], Import]] = {}
    for log, read in files:
        own, alone = list(islice(tables, len(read))), ImportLog() if files[1:] else joint
        dataset, learnt = _joined(own, options, alone, progress)
        summary = replace(ImportLog.summary([log, alone], only_unit), contents=(content_of(dataset),))
        key = summary.contents[0], dataset.columns[0].plant_unit
        joint.note("repeated_file", key in parts, f"'{log.file}' repeats another file, and was read once.")
        parts.setdefault(key, (own, Import(dataset, learnt, summary)))
    imports = [part for _, part in parts.values()]
    if not files[1:]:
        return imports[0]
    dataset, options = _joined([each for own, _ in parts.values() for each in own], options, joint, progress)
    summary = ImportLog.summary([*(log for log, _ in files), joint], only_unit)
    summary = replace(summary, contents=tuple(content for content, _ in parts))
    return Import(dataset, options, summary, tuple(imports))


def _joined(
    exports: list[Export], options: ImportOptions, log: ImportLog, progress: Progress
) -> tuple[Dataset, ImportOptions]:
    """One data set of all the tables, and the options with what they showed of stamps."""
    # The units' names tell later files apart, which may as well be months of one unit.
    options = replace(options, join=None if options.join == Join.UNITS else options.join)
    log.missing += [entry for export in exports for entry in export.missing]
    dataset = join_files([(export.source, export.recording) for export in exports], options, log, progress)
    if dataset.time is not None and any(export.recording.stamps_at_end is not None for export in exports):
        options = replace(options, usual_stamps=Stamps.END if dataset.stamps_at_end else Stamps.START)
    message = "Each row was taken to cover the time up to its stamp (--stamps)."
    log.note("stamps_at_end", dataset.stamps_at_end and not options.stamps, message)
    units = list(dict.fromkeys(column.plant_unit for column in dataset.columns if column.plant_unit))
    log.note("plant_units", len(units), f"Found {counted(len(units), 'unit')}: {quoted(units, most=12)}.")
    labels = [label.name for label in dataset.labels]
    log.note("labels", len(labels), f"Kept the text of {quoted(labels)} as labels.")
    return dataset, replace(options, known_labels=tuple(dict.fromkeys([*options.known_labels, *labels])))


def _reaching(options: ImportOptions, exports: list[Export]) -> ImportOptions:
    """Each file carries on the record's days, so that the next is held against its last."""
    ends = (wall_clock(each.recording.keys[-1:]) for each in exports if each.recording.keys is not None)
    days = (str(day) for end in ends for day in end.astype("datetime64[D]"))
    return replace(options, last_day=options.last_day and max([options.last_day, *days]))


def _learnt(options: ImportOptions, order: DateOrder | None, decimal: str | None) -> ImportOptions:
    order, decimal = order or options.usual_date_order, decimal or options.usual_decimal
    return replace(options, usual_date_order=order, usual_decimal=decimal)


def _read_file(
    path: Path, options: ImportOptions, log: ImportLog, progress: Progress
) -> tuple[list[Export], ImportOptions]:
    """The file's tables, and the options with what the file proves."""
    progress(Update(f"Opening {path.name}", 0))
    tables, learnt = [], options
    with explained(path):
        grids = _choose_grids(open_grids(path, options), options, log)
        for number, grid in enumerate(grids):
            part = portion(progress, number / len(grids), (number + 1) / len(grids))
            recording, order, decimal = _read_grid(grid, options, log, part)
            recording = replace(recording, states_quality=ImportLog.summary([log]).states_quality)
            sheet = grid.name if isinstance(grid, SheetGrid) else ""
            tables.append(
                Export(grid.source, recording, tuple(log.missing), path.parent.name, path.stem, sheet)
            )
            log.missing.clear()
            ending_clock = log.preview().found.ending_clock or learnt.ending_clock
            learnt = replace(_learnt(learnt, order, decimal), ending_clock=ending_clock)
    return tables, learnt


def _read_grid(
    grid: Grid, options: ImportOptions, log: ImportLog, progress: Progress
) -> tuple[Recording, DateOrder | None, str | None]:
    """The steps for one table. Also gives the date order and the decimal mark, where it proves them."""
    # These load pandas. The window imports this module, and must not wait for that.
    from engine.importing.body import read_body, settle_decimal
    from engine.importing.data_rows import keep_data_rows
    from engine.importing.layouts import arrange, find_blocks
    from engine.importing.sections import find_sections
    from engine.importing.time.clocks import find_clocks

    log.source = grid.source
    if isinstance(grid, TextGrid):
        log.chose(encoding=grid.encoding, separator=grid.separator)
    else:
        log.chose(sheet=ALL_SHEETS if options.sheet == ALL_SHEETS else grid.name)
    progress(Update(f"Looking at {log.file}", 0))
    table = (not options.layout and not options.header_row and turned(grid)) or grid
    log.note("turned", table is not grid, "Each column was read as a test run (--layout wide undoes that).")
    head = first_rows(table.rows(), options)
    log.show(rows=tuple(tuple(map(text_of, row)) for row in head))
    check_size(grid.source, grid.height, max(map(len, head), default=0))
    structure = find_structure(grid.source, head, options)
    log.chose(first_data_row=structure.start + 1)
    header = read_header(structure, options, log)
    decimal, proven = settle_decimal(table, structure, options, log, progress)
    body = read_body(table, structure, header, decimal, options, log, portion(progress, 0, _BODY_SHARE))
    progress(Update(f"Reading the times of {log.file}"))
    sections = find_sections(body, header)
    clocks, order = find_clocks(body, sections, options, log)
    blocks = find_blocks(body, clocks, options, log)
    blocks = [keep_data_rows(block, sections.names(), structure.start + 1, log) for block in blocks]
    del body, sections  # Frees the untrimmed columns before sorting copies them again.
    return arrange(blocks, options, log, progress), order, decimal if proven else None


def open_grids(path: Path, options: ImportOptions, most_cells: int = MAX_CELLS) -> Sequence[Grid]:
    """The one grid of a text file, or the sheets of a workbook, whatever the file's name says."""
    if path.is_dir():
        raise InputError(f"'{path}' is a folder. Choose the files in it.")
    if path.exists() and not path.is_file():
        raise InputError(f"'{path}' is not an ordinary file. Save the data to a file first.")
    with path.open("rb") as file:
        signature = file.read(4)
    if not signature:
        raise InputError(f"'{path.name}' is empty. Export it again.")
    return open_workbook(path) if signature in _BOOK_SIGNATURES else [open_text(path, options, most_cells)]


def candidates(grids: Sequence[Grid], sheet: str | None) -> Sequence[Grid]:
    """The sheet that the user named or numbered, or else all that are visible."""
    sheets = [grid for grid in grids if isinstance(grid, SheetGrid)]
    if not sheets or sheet in (None, ALL_SHEETS):
        return [grid for grid in sheets if not grid.hidden] or grids
    named = [grid for grid in sheets if name_key(grid.name) == name_key(str(sheet))]
    numbered = [grid for number, grid in enumerate(sheets, 1) if str(number) == sheet]
    if not named and not numbered:
        names = quoted((grid.name for grid in sheets), most=12)
        raise InputError(f"The workbook has no sheet '{sheet}', only {names}. Choose another (--sheet).")
    return (named or numbered)[:1]


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Put the system's reasons for not reading a file into the user's words."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"'{path}' does not exist. Check the name and the folder.") from error
    except PermissionError as error:
        raise InputError(f"'{path}' is locked by another program, or you may not read it.") from error
    except OSError as error:
        raise InputError(f"'{path}' could not be read: {error.strerror or error}.") from error


def _choose_grids(grids: Sequence[Grid], options: ImportOptions, log: ImportLog) -> Sequence[Grid]:
    """The grid to read: the one with a clock and most numbers, unless the user chose one or all."""
    log.show(sheets=tuple(grid.name for grid in grids if isinstance(grid, SheetGrid)))
    grids = candidates(grids, options.sheet)
    sheets = [grid for grid in grids if isinstance(grid, SheetGrid)]
    if len(sheets) < 2:
        return grids
    tables: dict[SheetGrid, Structure] = {}
    for sheet in sheets:
        head = first_rows(sheet.rows(), options)
        with suppress(InputError):
            if (table := find_structure(sheet.source, head, options)).numbers:
                tables[sheet] = table
    if not tables:
        raise InputError(f"No sheet of {log.source} holds rows of numbers. Export the tags' values.")

    def size(sheet: SheetGrid) -> float:
        table = tables[sheet]
        numbers = table.numbers * sheet.height / len(table.head)
        return numbers * (_CLOCK_WEIGHT if table.stamp_columns else 1)

    best = max(tables, key=size)
    timed = bool(tables[best].stamp_columns)
    headers = {sheet: read_header(table, options, ImportLog()) for sheet, table in tables.items()}
    names = {sheet: {h.label for h in header.headings} - {""} for sheet, header in headers.items()}
    least = size(best) / (_MINOR_SHEET if timed else _MINOR_UNTIMED_SHEET)
    alike = [sheet for sheet in tables if names[sheet] == names[best] and size(sheet) > least]
    fitting = [s for s in tables if (bool(tables[s].stamp_columns) if timed else names[s] == names[best])]
    marks = {
        s: mark.key for s in fitting if (mark := unit_mark(s.name)) and mark.sure and names[s] & names[best]
    }
    if options.sheet == ALL_SHEETS or (options.join == Join.UNITS and alike[1:]):
        chosen = fitting
    elif len(set(marks.values())) > 1 and marks.keys() >= {*alike}:
        chosen = list(marks)
    elif len(alike) > 1:
        log.show(rows=tuple(tuple(map(text_of, row)) for row in tables[best].head))
        answers = {sheet.name: f"only '{sheet.name}'" for sheet in alike[:_MOST_ANSWERS]}
        text = f"The sheets {quoted(sheet.name for sheet in alike)} of {log.source} hold the same tags."
        raise Ambiguous(Question(text, "sheet", {ALL_SHEETS: "read them all", **answers}))
    else:
        chosen = [best]
    unread = [sheet for sheet in tables if sheet not in chosen]
    message = (
        f"Read {quoted(sheet.name for sheet in chosen)}. There are also numbers on "
        f"{quoted(sheet.name for sheet in unread)}, which were left out (--sheet)."
    )
    sizeable = any(size(sheet) > size(best) / _MINOR_SHEET for sheet in unread)
    log.note("other_sheets", len(unread), message, warning=sizeable)
    return chosen
