from dataclasses import replace

import pytest
from openpyxl import load_workbook

from engine.audit.ahp.panel import Panel
from engine.audit.ahp.questions import questions
from engine.audit.ahp.reading import read_judgments
from engine.audit.ahp.simulated import simulated_panel
from engine.audit.ahp.weighting import weigh
from engine.audit.templates import load_template
from engine.core.errors import InputError
from engine.reports.questionnaire import save_questionnaire
from tests.engine.audit.ahp.builders import make_index
from tests.support import recalculated

SMALL = make_index(Air="SO2 NOx Dust", Water="Intake")
ANSWERS = [("Equal", None), ("SO2", "2 slightly"), ("so2", 6), ("NOx", "3")]


def filled(path, index, answers, name=None):
    """Save a questionnaire, and fill in its yellow cells from the top down."""
    save_questionnaire(index, path)
    book = load_workbook(path)
    yellow = [cell for row in book.active.rows for cell in row if cell.fill.start_color.rgb == "00FFFDE7"]
    for cell, text in zip(yellow, [name, *(text for answer in answers for text in answer)], strict=True):
        cell.value = text
        if isinstance(text, str):
            cell.data_type = "s"
    book.save(path)
    return path


def test_a_round_trip_through_libreoffice_gives_the_same_weights_as_typing(tmp_path):
    index = load_template("coal-plant")
    index = index.with_changed(replace(index.indicators[0], name='=煤耗, "net"'))
    expert = simulated_panel(index).experts[0]
    save_questionnaire(index, tmp_path / "blank.xlsx")
    winners, strengths = load_workbook(tmp_path / "blank.xlsx").active.data_validations.dataValidation
    offered = strengths.formula1.strip('"').split(",")
    answers = []
    for question in questions(index):
        value = expert.judgment(question.a.key, question.b.key).value
        winner = "Equal" if value == 1 else (question.a if value > 1 else question.b).name
        answers.append((winner, offered[round(max(value, 1 / value)) - 1]))

    returned = recalculated(filled(tmp_path / "filled.xlsx", index, answers, "Expert A"))
    imported = read_judgments([returned], index)
    assert (imported.experts, imported.notes) == (("Expert A",), ())
    assert weigh(index, imported.panel).weights == pytest.approx(weigh(index, Panel((expert,))).require())
    kept = load_workbook(returned).active.data_validations.dataValidation
    assert {(str(rule.sqref), rule.formula1) for rule in kept} == {
        (str(rule.sqref), rule.formula1) for rule in (winners, strengths)
    }


def test_several_are_imported_at_once_and_a_nameless_one_is_called_after_its_file(tmp_path):
    paths = (
        filled(tmp_path / "1.xlsx", SMALL, ANSWERS, "Expert A"),
        filled(tmp_path / "B.xlsx", SMALL, ANSWERS),
    )
    imported = read_judgments(paths, SMALL)
    assert imported.experts == ("Expert A", "B")
    assert list(weigh(SMALL, imported.panel).weights.values()) == pytest.approx([0.3, 0.15, 0.05, 0.5])


def test_a_nameless_one_never_replaces_another_experts_answers(tmp_path):
    path = tmp_path / "Questionnaire.xlsx"
    panel = read_judgments([filled(path, SMALL, ANSWERS)], SMALL).panel
    assert read_judgments([path], SMALL, panel).panel == panel
    with pytest.raises(InputError, match="names no expert"):
        read_judgments([filled(path, SMALL, [("Water", 5), *ANSWERS[1:]])], SMALL, panel)


def test_answers_follow_a_renamed_indicator_and_those_on_a_deleted_one_are_reported(tmp_path):
    path = filled(tmp_path / "a.xlsx", SMALL, ANSWERS)
    index = SMALL.with_changed(replace(SMALL.find("SO2"), name="Sulphur")).without(SMALL.find("Dust").key)
    imported = read_judgments([path], index)
    assert weigh(index, imported.panel).groups[1].weights == pytest.approx([2 / 3, 1 / 3])
    assert "read as 'Sulphur'" in imported.notes[0]
    assert imported.notes[1].startswith("Left out 2 answers")


def test_a_questionnaire_of_another_audit_is_refused_although_its_keys_exist(tmp_path):
    with pytest.raises(InputError, match="holds no judgments on this index system"):
        read_judgments([filled(tmp_path / "a.xlsx", SMALL, ANSWERS)], make_index(X="a b c", Y="d"))


@pytest.mark.parametrize("half", [("SO2", None), (None, 3), ("Equal", 3), ("Dust", 3), ("SO2", 12)])
def test_half_an_answer_is_left_blank_and_reported(tmp_path, half):
    imported = read_judgments([filled(tmp_path / "a.xlsx", SMALL, [ANSWERS[0], half, *ANSWERS[2:]])], SMALL)
    assert len(imported.panel.experts[0].judgments) == 3
    assert imported.notes[0].startswith("Left out 1 answer")


def test_nothing_is_asked_where_weights_are_typed(tmp_path):
    typed = SMALL.with_changed(*(replace(item, weight=1.0) for item in SMALL.outline))
    with pytest.raises(InputError, match="nothing to ask"):
        save_questionnaire(typed, tmp_path / "a.xlsx")
