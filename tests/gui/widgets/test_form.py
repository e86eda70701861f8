from types import SimpleNamespace

import pytest
from PySide6.QtCore import Qt

from gui.widgets.form import Form


@pytest.fixture
def form(qtbot):
    form = Form()
    qtbot.addWidget(form)
    form.choice("kind", "Kind", "", {"a": "First", None: "Neither"})
    form.text("name", "Name", "")
    advanced = form.fold()
    advanced.number("nodes", "Nodes", "", (1, 40), none="Automatic")
    advanced.number("decay", "Decay", "", (0, 10), decimals=2)
    form.edits = []
    form.edited.connect(lambda field, value, _: form.edits.append((field, value)))
    form.display(SimpleNamespace(kind=None, name="Unit 2", nodes=None, decay=0.5))
    return form


def test_showing_settings_is_no_edit(form):
    assert form.fields["kind"].currentText() == "Neither"
    assert form.fields["nodes"].text() == "Automatic"
    assert form.edits == []


@pytest.mark.parametrize(
    ("field", "typed", "value"), [("nodes", "12", 12), ("decay", "1,25", 1.25), ("name", " B ", "B")]
)
def test_a_typed_value_is_reported_once_it_is_complete(qtbot, form, field, typed, value):
    form.fields[field].selectAll()
    qtbot.keyClicks(form.fields[field], typed)
    assert form.edits == []
    qtbot.keyClick(form.fields[field], Qt.Key.Key_Return)
    assert form.edits == [(field, value)]


def test_stepping_below_the_lowest_value_gives_none(form):
    form.fields["nodes"].stepUp()
    form.fields["nodes"].stepDown()
    assert form.edits == [("nodes", 1), ("nodes", None)]
