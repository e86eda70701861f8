"""The Excel questionnaire that is sent to each expert. `engine.audit.ahp.questions` reads it back."""

from pathlib import Path

from openpyxl.formatting.rule import Rule
from openpyxl.styles import Border, PatternFill, Side
from openpyxl.styles.differential import DifferentialStyle
from openpyxl.worksheet.datavalidation import DataValidation

from engine.audit.ahp import questions as words
from engine.audit.ahp.scale import STRENGTHS
from engine.audit.index import IndexSystem
from engine.core.errors import InputError
from engine.reports.book import Book
from engine.reports.cells import Styled
from engine.reports.sheet import Block, Sheet

_INSTRUCTIONS = (
    "Each row names two things. Which matters more in judging how cleanly a power plant produces? "
    "Judge their importance in general, not how any one plant performs.",
    f"Fill in the yellow cells from their lists. Pick the one that matters more, or '{words.EQUAL}'. "
    "Then say by how much: 3 means three times as important, and 9 is the most you can give.",
    "Leave a row empty if you cannot judge it. A row turns orange while its two answers do not fit together. "
    "The sheet 'Definitions' explains each indicator. Save the file and send it back.",
)
_BLANK = Styled(None, "@", "input")


def save_questionnaire(index: IndexSystem, path: Path) -> None:
    questions = words.questions(index)
    if not questions:
        raise InputError("There is nothing to ask: no two criteria or indicators are left to compare.")
    book = Book()
    sheet = book.sheet("Questionnaire")
    sheet.title("Cleaner-production audit: what matters more?", index.name)
    for paragraph in _INSTRUCTIONS:
        sheet.paragraph(paragraph)
    sheet.row += 1
    sheet.put(sheet.row, 1, Styled(words.NAME_LABEL, bold=True))
    sheet.put(sheet.row, 2, _BLANK).border = Border(bottom=Side("thin"))
    sheet.row += 2
    # The hidden column D stands next to the two names, so that one range gives the drop-down list.
    block = sheet.table(
        (words.GROUP, words.FIRST, words.SECOND, "Tie", words.WINNER, words.STRENGTH, words.KEYS),
        [
            (q.group.name, q.a.name, q.b.name, words.EQUAL, _BLANK, _BLANK, f"{q.a.key} {q.b.key}")
            for q in questions
        ],
    )
    _guide(sheet, block)

    definitions = book.sheet("Definitions")
    definitions.table(
        ("Criterion", "Indicator", "Unit", "Direction", "Definition"),
        [
            (criterion.name, item.name, item.unit, item.kind.label, item.definition)
            for criterion in index.criteria
            for item in criterion.indicators
        ],
        freeze=True,
    )
    book.save(path)


def _guide(sheet: Sheet, block: Block) -> None:
    """Add the drop-down lists, and the colour of a row that is half answered."""
    worksheet, first, last = sheet.worksheet, block.first_row, block.first_row + block.rows - 1
    strengths = ",".join(f"{times} {word}" for times, word in STRENGTHS.items())
    for column, source in (("E", f"$B{first}:$D{first}"), ("F", f'"{strengths}"')):
        choices = DataValidation("list", source, allow_blank=True, showErrorMessage=column == "E")
        choices.error = "Pick an answer from the drop-down list."
        choices.add(f"{column}{first}:{column}{last}")
        worksheet.add_data_validation(choices)
    winner, strength = f"$E{first}", f"$F{first}"
    half_answered = (
        f'IF(OR({winner}="",{winner}=$D{first}),AND({strength}<>"",LEFT({strength},1)<>"1"),{strength}="")'
    )
    orange = DifferentialStyle(fill=PatternFill("solid", bgColor="F8CBAD"))
    worksheet.conditional_formatting.add(
        f"E{first}:F{last}", Rule("expression", formula=[half_answered], dxf=orange)
    )
    sheet.widen(5, max(len(str(cell.value)) for row in worksheet[f"B{first}:C{last}"] for cell in row) + 4)
    sheet.widen(6, max(map(len, STRENGTHS.values())) + 4)
    for column in "DG":
        worksheet.column_dimensions[column].hidden = True
    worksheet.print_title_rows = f"{first - 1}:{first - 1}"
