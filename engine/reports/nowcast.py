"""The nowcast for the control engineer: one Python file, or a workbook of blocks and their settings."""

import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from pprint import pformat
from string import Template

from engine.core.errors import InputError
from engine.core.files import RESOURCES, replacing
from engine.core.table import Column, Kind, Plain, ResultTable
from engine.core.version import VERSION
from engine.importing.options import without_flags
from engine.nowcast.blocks import LONGEST_HOLD_S, LONGEST_STEP_S, Blocks
from engine.nowcast.unit import ASSUMED, Nowcasts
from engine.reports.book import Book
from engine.reports.cells import printable
from engine.reports.sheet import Sheet

_BLOCKS = {
    "1 Sum": "Add the terms. Each is its tag through an upper limiter, a first-order lag and a gain.",
    "2 Dead time": "Delay block 1.",
    "3 Track and hold": "Track block 2 and the analyser. Hold both while the analyser purges, stands still, "
    "is outside its range, or leaps by more than the setting from one reading to the next.",
    "4 Lags": "Pass each of the two held signals through a first-order lag.",
    "5 Limiter": "Subtract the held and lagged sum from block 1, and limit the result both ways.",
    "6 Nowcast": "Multiply the held and lagged analyser by (1 + block 5 / 100).",
    "7 Fall-back": "While an input has bad quality or is outside its range, or a hold has lasted longer than "
    "the setting, give the analyser's last reading within its range, and let blocks 1 to 4 track their "
    "inputs. When that reading is older than the setting, give none, and raise an alarm.",
}


def check_export_name(path: Path) -> None:
    if path.suffix.lower() not in (".py", ".xlsx"):
        raise InputError(f"'{path.name}' must end in .xlsx for the sheet of blocks, or in .py for Python.")


def export_nowcasts(found: Nowcasts, path: Path) -> None:
    check_export_name(path)
    notes = [found.headline, *map(without_flags, found.warnings), *[ASSUMED] * bool(found.working)]
    notes.append(f"Made by Fluewise {VERSION} from {found.period or 'no rows'}.")
    if path.suffix.lower() == ".py":
        with replacing(path) as file:
            file.write(_python_source(found, notes).encode())
        return
    book = Book()
    sheet = book.sheet("Summary")
    sheet.title("Nowcast of the inlet NOx", notes[0])
    sheet.draw(found.table)
    for note in notes[1:]:
        sheet.paragraph(note)
    if found.working:
        sheet.heading("The blocks, whose settings are on a sheet for each analyser")
        sheet.facts(_BLOCKS.items())
    for number, each in enumerate(found.working, 1):
        _write_blocks(book.sheet(f"Blocks {number}", landscape=False), each.blocks)
    book.fit_to_paper()
    book.save(path)


def _python_source(found: Nowcasts, notes: list[str]) -> str:
    """Users' text enters only as string literals and as comments of single lines, so it is never code."""
    models = {
        blocks.analyser.tag.name: {
            "delay": blocks.delay_s,
            "filter": blocks.filter_s,
            "limit": blocks.limit,
            "leap": blocks.leap,
            "ranges": {one.tag.name: (one.low, one.high) for one in (blocks.analyser, *blocks.inputs)},
            "terms": [(term.name, term.top, term.lag_s, term.gain) for term in blocks.terms],
        }
        for blocks in (each.blocks for each in found.each)
    }
    return Template((RESOURCES / "export" / "nowcast.py.txt").read_text(encoding="utf-8")).substitute(
        notes="\n".join(f"# {line}" for note in notes for line in textwrap.wrap(printable(note), 108)),
        step_s=found.step_s or LONGEST_STEP_S,
        longest_step_s=LONGEST_STEP_S,
        longest_hold_s=LONGEST_HOLD_S,
        models=pformat(models, width=100, sort_dicts=False),
    )


def _write_blocks(sheet: Sheet, blocks: Blocks) -> None:
    def draw(heading: str, first: str, numbers: list[str], rows: Iterable[Sequence[Plain]]) -> None:
        columns = [
            Column(first, first),
            Column("unit", "Unit"),
            *(Column(n, n, Kind.SETTING) for n in numbers),
        ]
        sheet.heading(heading)
        sheet.draw(
            ResultTable(columns, [dict(zip([first, "unit", *numbers], row, strict=True)) for row in rows])
        )

    tag, units = blocks.analyser.tag, {one.tag.name: one.tag.unit for one in blocks.inputs}
    sheet.title(tag.title)
    settings = [
        ("2 Dead time", "s", blocks.delay_s),
        ("3 Track and hold", tag.unit, blocks.leap),
        ("4 Lags", "s", blocks.filter_s),
        ("5 Limiter", "%", blocks.limit),
        ("7 Fall-back", "s", LONGEST_HOLD_S),
    ]
    draw("Settings", "Block", ["Setting"], settings)
    ranges = ((one.tag.name, one.tag.unit, one.low, one.high) for one in (blocks.analyser, *blocks.inputs))
    draw("Ranges", "Tag", ["Lowest", "Highest"], ranges)
    terms = ((term.name, units[term.name], term.top, term.lag_s, term.gain) for term in blocks.terms)
    draw("Terms of block 1", "Tag", ["Upper limit", "Lag (s)", "Gain (% per unit)"], terms)
