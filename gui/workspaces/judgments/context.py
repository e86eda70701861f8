"""What the tab's pages share: the comparison in view, and the ways to edit the audit."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from engine.audit.ahp.panel import Expert, Panel
from engine.audit.ahp.weighting import GroupWeights, Opinion, Weighting
from engine.audit.index import Group, IndexSystem
from engine.project.project import Project
from gui.document import Document


@dataclass(frozen=True, eq=False)
class View:
    """The audit, and the group and expert that the user has chosen."""

    index: IndexSystem
    panel: Panel
    weighting: Weighting
    part: GroupWeights
    expert: Expert | None
    """None for the merged judgments, which cannot be edited."""
    opinion: Opinion

    @property
    def group(self) -> Group:
        return self.part.group

    @property
    def compared(self) -> tuple[str, ...]:
        """The names of the items to compare: none where judgments would not count."""
        return self.group.names if self.part.needs_judgments else ()


def with_panel(project: Project, panel: Panel) -> Project:
    return project.with_audit(lambda audit: replace(audit, panel=panel))


class Edits:
    """Each takes a label for Undo and a change, and says whether the change was accepted."""

    def __init__(self, document: Document, accepted: Callable[[], object]) -> None:
        self._document, self._accepted = document, accepted

    def index(self, label: str, change: Callable[[IndexSystem], IndexSystem]) -> bool:
        return self._edit(label, lambda p: p.with_audit(lambda a: replace(a, index=change(a.index))))

    def panel(self, label: str, change: Callable[[Panel], Panel]) -> bool:
        return self._edit(label, lambda project: with_panel(project, change(project.audit.panel)))

    def expert(self, label: str, expert: Expert, change: Callable[[Expert], Expert]) -> bool:
        """An expert whom the panel lacks joins it with this edit."""
        return self.panel(label, lambda panel: panel.with_expert(change(panel.find(expert.name) or expert)))

    def _edit(self, label: str, change: Callable[[Project], Project]) -> bool:
        if accepted := self._document.edit(label, change):
            self._accepted()
        return accepted
