"""The import options as fields, each of which shows the reader's guess until the user overrules it."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QLineEdit

from engine.core.text import with_unit
from engine.importing.cell_text import column_letter
from engine.importing.log import Preview
from engine.importing.options import ALL_SHEETS, DateOrder, ImportOptions, Join, Layout, Repair, Stamps
from engine.importing.time.notation import format_duration
from engine.importing.time.zones import zone_names
from gui.widgets.form import Choice, Form

_SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Spaces"}
_DECIMALS = {".": "Point: 1,234.5", ",": "Comma: 1.234,5"}
_DATE_ORDERS = {DateOrder.DMY: "Day first", DateOrder.MDY: "Month first", DateOrder.YMD: "Year first"}
_LAYOUTS = {Layout.WIDE: "Column per tag", Layout.LONG: "Row per value", Layout.PAIRS: "Time per tag"}
_JOINS = {Join.TIME: "Joined by time", Join.APPEND: "One after another", Join.UNITS: "A unit each"}
_STAMPS = {Stamps.START: "Its start", Stamps.END: "Its end"}
_SWAPS = {Repair.MEND: "Swap back", Repair.KEEP: "Keep"}
_SPACINGS = {Repair.MEND: "Space evenly", Repair.KEEP: "Keep"}
_ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "gb18030": "Chinese, GBK",
    "big5": "Chinese, Big5",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp932": "Japanese",
    "cp949": "Korean",
    "cp874": "Thai",
    "cp1258": "Vietnamese",
}
_FIELDS = {
    "File": {
        "sheet": ("Sheet", "The sheet that holds the data."),
        "separator": ("Separator", "The character between two columns."),
        "encoding": ("Encoding", "Change this if tag names or units show the wrong letters."),
        "decimal": ("Decimal mark", "Decides whether 1,234 is a little over one, or over a thousand."),
        "date_order": ("Dates", "Decides whether 01/02/2024 is in February or in January."),
        "swapped_dates": ("Swapped dates", "What to do where Excel seems to have swapped day and month."),
        "coarse_times": ("Shared times", "What to do where several rows in turn have one time stamp."),
        "stamps": ("A row's time is", "With 'Its end', the hour stamped 01:00 is the day's first."),
        "time_zone": ("Summer time", "The time zone, if the plant's clock is put forward in summer."),
        "join": ("Files", "Whether files or sheets share one time axis, are kept apart, or are a unit each."),
    },
    "Rows": {
        "header_row": ("Tag names", "The row that names the columns."),
        "unit_row": ("Units", "The row that holds the units, such as MW."),
        "description_row": ("Descriptions", "The row that says in words what each tag measures."),
        "first_data_row": ("First values", "The first row of values. Titles above it are skipped."),
    },
    "Columns": {
        "layout": (
            "Layout",
            "Whether each tag has a column, each row holds one tag's value at one time, or each tag has a "
            "time column of its own.",
        ),
        "time_column": ("Time", "The column with the date and time. With none, rows stay in their order."),
        "tag_column": ("Tag", "The column that says which tag a row belongs to."),
        "value_column": ("Value", "The column with the measured values."),
        "quality_column": ("Quality", "The historian's flags. A value with a bad flag becomes missing."),
    },
}
_COLUMNS_OFFERED = 300  # Times, tags and flags stand near the left, and longer lists are slow to fill.


class ImportForm(Form):
    """`edited` carries a field of `ImportOptions`. The flags and the row interval come as typed."""

    def __init__(self) -> None:
        super().__init__()
        self._choices: dict[str, Choice] = {}
        for heading, fields in _FIELDS.items():
            self.heading(heading)
            for field, (text, tooltip) in fields.items():
                self._choices[field] = self.choice(field, text, tooltip, {None: "Automatic"})
        self._flags = self.text(
            "good_quality", "Good flags", "The flags that mark a good value, with commas between them."
        )
        self._interval = self.text(
            "interval_s", "Row interval", "The time from row to row, such as 2 s or 1 h, if you know it."
        )
        self._interval.setPlaceholderText("Unknown")

    def show_options(self, options: ImportOptions, preview: Preview, several_files: bool) -> None:
        found = preview.found
        for field, offered in _offers(preview).items():
            guess, chosen = getattr(found, field), getattr(options, field)
            guessed = chosen is None and guess is not None
            entries = {None: f"Auto: {offered.get(guess, guess)}" if guessed else "Automatic", **offered}
            entries |= {None: "Clock never changes"} if field == "time_zone" else {}
            entries.setdefault(chosen, str(chosen))
            choice = self._choices[field]
            choice.offer(entries)
            choice.display(chosen)
        self._flags.setPlaceholderText(f"Auto: {found.good_quality or 'none'}")
        _show_text(self._flags, options.good_quality or "")
        _show_text(self._interval, format_duration(options.interval_s) if options.interval_s else "")

        is_long = (options.layout or found.layout) == Layout.LONG
        clockless = preview.imported is not None and preview.imported.dataset.time is None
        notes = {note.kind for note in preview.imported.summary.notes} if preview.imported else set()
        relevant = {
            "swapped_dates": options.swapped_dates is not None,
            "coarse_times": options.coarse_times is not None or "spread" in notes,
            "sheet": bool(preview.sheets),
            "separator": not preview.sheets,
            "encoding": not preview.sheets,
            "join": several_files or preview.tables > 1 or options.sheet == ALL_SHEETS,
            "stamps": not clockless,
            "time_zone": not clockless,
            "tag_column": is_long or options.tag_column is not None,
            "value_column": is_long or options.value_column is not None,
            "good_quality": "quality" in notes
            or bool(found.quality_column or options.quality_column or options.good_quality),
            "interval_s": clockless,
        }
        for field, visible in relevant.items():
            self.set_row_visible(self.fields[field], visible)


def _show_text(field: QLineEdit, text: str) -> None:
    if not field.isModified():
        field.setText(text)


def _offers(preview: Preview) -> dict[str, Mapping[Any, str]]:
    rows = {number: f"Row {number}" for number in range(1, len(preview.rows) + 1)}
    names = preview.rows[preview.found.header_row - 1] if preview.found.header_row else ()
    columns = {
        column + 1: with_unit(column_letter(column), "".join(names[column : column + 1]))
        for column in range(min(max(map(len, preview.rows), default=0), _COLUMNS_OFFERED))
    }
    return {
        "sheet": {**{name: name for name in preview.sheets}, ALL_SHEETS: "All that hold data"},
        "separator": _SEPARATORS,
        "encoding": _ENCODINGS,
        "decimal": _DECIMALS,
        "date_order": _DATE_ORDERS,
        "swapped_dates": _SWAPS,
        "coarse_times": _SPACINGS,
        "stamps": _STAMPS,
        "time_zone": {name: name for name in zone_names()},
        "join": _JOINS,
        "header_row": {0: "None", **rows},
        "unit_row": {0: "None", **rows},
        "description_row": {0: "None", **rows},
        "first_data_row": rows,
        "layout": _LAYOUTS,
        "time_column": {0: "None", **columns},
        "tag_column": columns,
        "value_column": columns,
        "quality_column": {0: "None", **columns},
    }
