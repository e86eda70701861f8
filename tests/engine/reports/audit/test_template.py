from openpyxl import load_workbook

from engine.audit.audit import Audit
from engine.audit.plants.reading import read_plants
from engine.audit.plants.rows import Entry, Mark
from engine.core.progress import silent
from engine.reports.audit.template import write_template
from tests.engine.audit.building import example, higher, index_of, lower, marked


def test_a_blank_template_is_filled_in_and_read(tmp_path):
    index = index_of([lower("Water (fresh)", unit="m³/MWh"), higher("Reuse", unit="%"), marked("Staff")])
    path = tmp_path / "template.xlsx"
    write_template(Audit(index), path, False, silent)
    workbook = load_workbook(path)
    typed = {
        "Values": [("电厂 A", 2024, 1.5, 0.85, None, 72), ("B", 2024, "n/a", None, "worse")],
        "Marks": [("电厂 A", 2024, "Li", "better"), ("电厂 A", 2024, "Wu", 0.8)],
        "Sources": [("电厂 A", 2024, "Meter 3")],
    }
    for name, rows in typed.items():
        for row, values in enumerate(rows, 2):
            for column, value in enumerate(values, 1):
                workbook[name].cell(row, column, value)
    workbook["Values"]["D2"].number_format = "0%"
    workbook.save(path)

    table = read_plants(path, index)
    a, b = ([row.entry(item.key) for item in index.indicators] for row in table.rows)
    assert a == [Entry(1.5, source="Meter 3"), Entry(85), Entry(marks=(Mark(0.7, "Li"), Mark(0.8, "Wu")))]
    assert b == [Entry(applicable=False), Entry(), Entry(0.3)]
    assert (table.rows[0].overall_mark, table.notes, table.absent) == (72, (), "")


def test_exported_values_come_back_whole_and_still_simulated(tmp_path):
    write_template(example(), tmp_path / "plants.xlsx", True, silent)
    assert read_plants(tmp_path / "plants.xlsx", example().index).rows == example().rows
