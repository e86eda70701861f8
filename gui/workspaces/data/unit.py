"""The unit from furnace to stack, where its description is seen and corrected."""

from engine.data.diagram import Item, diagram_of, likeliest_first
from engine.data.edits import with_slot_filled
from engine.data.roles import with_described
from engine.plant.description import Slot
from engine.plant.tag import Tag
from gui.widgets.colours import Tone
from gui.widgets.controls import row, scrolling
from gui.widgets.files import add_picture_actions
from gui.workspace import Workspace
from gui.workspaces.data.drawing import Drawing
from gui.workspaces.data.page import Page, edit_slowly, hint
from gui.workspaces.data.tag_dialogs import ItemDialog, PickDialog
from gui.workspaces.data.tag_lists import CopyButton, tag_list_buttons


class UnitPage(Page):
    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        self.summary, self.drawing, self.copy = hint(""), Drawing(), CopyButton(tab)
        self.drawing.opened.connect(self._open)
        add_picture_actions(self.drawing)
        area = scrolling()
        area.setWidget(self.drawing)
        self.box.addWidget(area, 1)
        self.box.addWidget(row(self.summary, self.copy, *tag_list_buttons(tab)))

    def refresh(self) -> None:
        diagram = diagram_of(self.recipe.description, self.plant.dataset.labels)
        self.summary.setText(f"{diagram.summary} Click an item to correct it.")
        self.drawing.display(diagram)
        self.copy.refresh()

    def _open(self, item: Item) -> None:
        slot = item.slot
        if slot and not slot.tag:
            self._pick(slot)
            return
        dialog = ItemDialog(self, item, self.recipe.tags)
        dialog.corrected.connect(lambda tags: self.tab.attempt(lambda: self._correct(item, tags)))
        if slot:
            dialog.other_tag_wanted.connect(lambda: self._pick(slot))
        dialog.open()

    def _pick(self, slot: Slot) -> None:
        dialog = PickDialog(self, slot, likeliest_first(self.recipe.tags, slot))
        dialog.picked.connect(lambda name: self.tab.attempt(lambda: self._fill(slot, name)))
        dialog.open()

    def _correct(self, item: Item, tags: list[Tag]) -> None:
        edit_slowly(self.tab, f"Correct {item.title}", lambda p: with_described(p.dataset, p.recipe, tags))

    def _fill(self, slot: Slot, name: str) -> None:
        filled = {(s.title, s.side) for s in self.recipe.description.slots if s.tag and s.tag.name == name}
        edit_slowly(
            self.tab, f"Pick the {slot.title}", lambda p: with_slot_filled(p.dataset, p.recipe, slot, name)
        )
        for other in self.recipe.description.slots:
            if (other.title, other.side) in filled and not other.tag:
                told = f"'{self.recipe.title(name)}' is no longer the {other.title}"
                both = f" of side {other.side}. If it serves both sides, set its side to 'none'"
                self.tab.banner.tell(f"{told}{both if other.side and slot.side else ''}.", Tone.WARNING)
