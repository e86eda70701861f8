"""The field that narrows a list of tags."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QLineEdit

from engine.core.text import counted
from engine.importing.dataset import name_key
from engine.plant.tag import Tag
from gui.widgets.controls import plain_tip

_TIP = (
    "Show the tags that have all of these words in their name, description, unit, role, quantity or actuator."
)


class TagSearch(QLineEdit):
    """Calls `changed` as the user types.

    What was found stays until the words or the list of tags change. So a row that is edited does not vanish,
    and nothing that is being typed into a table lands on another tag.
    """

    def __init__(self, changed: Callable[[], object]) -> None:
        super().__init__(placeholderText="Search tags", clearButtonEnabled=True)
        self.setAccessibleName("Search tags")
        self.setToolTip(plain_tip(_TIP))
        self._asked: tuple[str, list[str]] | None = None
        self._found: list[str] = []
        self.textChanged.connect(lambda: changed())

    def among(self, tags: Sequence[Tag]) -> list[str]:
        """The names of the tags that match, in their order."""
        asked = self.text(), [tag.name for tag in tags]
        if asked != self._asked:
            words = [name_key(word) for word in self.text().split()]
            self._asked, self._found = asked, [tag.name for tag in tags if _matches(tag, words)]
        return self._found

    @property
    def tally(self) -> str:
        """Such as '12 of 1,000 tags'."""
        total = len(self._asked[1]) if self._asked else 0
        return ("" if len(self._found) == total else f"{len(self._found):,} of ") + counted(total, "tag")

    @property
    def nothing_found(self) -> str:
        return f"No tag matches '{self.text().strip()}'."


def _matches(tag: Tag, words: list[str]) -> bool:
    # The bars keep a word from being found across two fields.
    fields = (tag.name, tag.label, tag.description, tag.unit, tag.role, tag.quantity, tag.actuator)
    text = name_key("|".join(fields)) if words else ""
    return all(word in text for word in words)
