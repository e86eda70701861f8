"""The import options that every command which reads files shares."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import fields, replace

from engine.core.errors import InputError
from engine.data.reading.durations import parse_duration
from engine.data.reading.options import DateOrder, ImportOptions, Join, Layout
from engine.data.reading.words import column_number

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_DECIMALS = {"point": ".", ".": ".", "comma": ",", ",": ","}


def add_import_arguments(parser: ArgumentParser, *, plant_data: bool = True) -> None:
    """Add the options. Without `plant_data`, only those that apply to a small table are added."""
    group = parser.add_argument_group(
        "import options",
        "Each is guessed unless given. The value 'auto' undoes one that a project remembers.",
    )

    def add(flag: str, metavar: str, convert: Callable[[str], object], text: str) -> None:
        def value(typed: str) -> object:
            try:
                return None if typed == "auto" else convert(typed)
            except (KeyError, ValueError) as error:
                raise ArgumentTypeError(f"expected {metavar}, not '{typed}'") from error
            except InputError as error:
                raise ArgumentTypeError(str(error)) from error

        name = "interval_s" if flag == "--interval" else None
        group.add_argument(flag, metavar=metavar, type=value, default=SUPPRESS, dest=name, help=text)

    add("--sheet", "NAME", str, "the sheet of a workbook, by name or number; '*' reads all that hold data")
    add("--encoding", "NAME", str, "the encoding of a text file, such as cp1251 or shift_jis")
    add(
        "--separator", "CHARACTER", _separator, "between columns: comma, semicolon, tab, space or a character"
    )
    add("--decimal", "point|comma", _DECIMALS.__getitem__, "the decimal mark")
    add("--header-row", "ROW", _row, "the row with the names, or 'none'")
    if not plant_data:
        return
    add("--unit-row", "ROW", _row, "the row with the units, or 'none'")
    add("--description-row", "ROW", _row, "the row with the descriptions, or 'none'")
    add("--first-data-row", "ROW", _row, "the first row of values")
    add("--date-order", "dmy|mdy|ymd", DateOrder, "the order of day, month and year in dates like 01/02/24")
    add("--interval", "STEP", parse_duration, "the time between rows without a clock, such as 2s or 1h")
    add("--layout", "wide|long|pairs", Layout, "a column per tag, a row per value, or a time column per tag")
    add("--time-column", "COLUMN", _column, "the column with the time, by letter or number, or 'none'")
    add("--tag-column", "COLUMN", _column, "in a long table, the column with the tag names")
    add("--value-column", "COLUMN", _column, "in a long table, the column with the values")
    add("--quality-column", "COLUMN", _column, "the column with quality flags, or 'none' to ignore them")
    add("--good-quality", "FLAGS", str, "the flags of good values, such as 192 or Good,Uncertain")
    add("--join", "time|append", Join, "put several files on one time axis, or one after the other")


def import_options(args: Namespace, remembered: ImportOptions | None = None) -> ImportOptions:
    """The options that a project remembers, overruled by those on the command line."""
    given = {field.name: getattr(args, field.name) for field in fields(ImportOptions) if field.name in args}
    return replace(remembered or ImportOptions(), **given)


def _separator(typed: str) -> str:
    character = _SEPARATORS.get(typed.lower(), typed)
    if len(character) != 1 or not character.isascii() or character in '"\r\n':
        raise ValueError(typed)
    return character


def _row(typed: str) -> int:
    row = 0 if typed.lower() == "none" else int(typed)
    if row < 0:
        raise ValueError(typed)
    return row


def _column(typed: str) -> int:
    return column_number(typed) if re.fullmatch("[A-Za-z]{1,3}", typed) else _row(typed)
