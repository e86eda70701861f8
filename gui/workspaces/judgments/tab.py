"""What do the experts' comparisons say, and are they consistent?"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine.audit.ahp.methods import Merging, Method, RandomIndex
from engine.audit.ahp.panel import Expert, Panel
from engine.audit.ahp.repair import repairs
from engine.audit.ahp.weighting import GroupWeights, State, opinion, weigh
from engine.audit.templates import templates
from gui.document import Document
from gui.jobs.pool import Jobs
from gui.widgets.controls import pages
from gui.widgets.form import Choice
from gui.workspace import Need, Workspace
from gui.workspaces.judgments.context import Edits, View
from gui.workspaces.judgments.experts_page import ExpertsPage, next_expert
from gui.workspaces.judgments.files import Files
from gui.workspaces.judgments.index_page import IndexPage
from gui.workspaces.judgments.matrix_page import MatrixPage
from gui.workspaces.judgments.progress_tree import ProgressTree
from gui.workspaces.judgments.question_page import QuestionPage
from gui.workspaces.judgments.weights_page import WeightsPage

_MERGED = -1
"""Stands for all experts in their list, which holds positions so that renaming keeps the choice."""


class JudgmentsTab(Workspace):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document, jobs)
        self._group_key = ""
        edits = Edits(document, self.banner.clear)
        self._files = files = Files(self, edits)
        self.index_page = IndexPage(
            edits,
            files.template_button(),
            self.button("Import…", "Replace the index system by a table from Excel.", files.import_index),
            self.button("Export…", "Save the index system as a table for Excel.", files.export_index),
        )
        self.matrix_page, self.question_page = MatrixPage(edits), QuestionPage(edits)
        self.experts_page, self.weights_page = ExpertsPage(edits), WeightsPage()
        self.pages = pages(
            {
                "Index system": self.index_page,
                "Matrix": self.matrix_page,
                "Questions": self.question_page,
                "Experts": self.experts_page,
                "Weights": self.weights_page,
            }
        )
        self.pages.currentChanged.connect(self.update_view)
        self.set_body(self.pages)
        self._add_settings()

    def need(self) -> Need | None:
        if self.project.audit.index.criteria:
            return None
        return Need(
            "An audit starts from an index system: the criteria and indicators on which plants are judged. "
            "Take one of two templates, or bring your own.",
            (
                *((t.title, partial(self._files.use_template, t)) for t in templates().values()),
                ("Import from Excel…", self._files.import_index),
                ("Start from nothing…", self._start_from_nothing),
            ),
        )

    def take_files(self, paths: Sequence[Path]) -> bool:
        take = self._files.import_judgments if self.project.audit.index.criteria else self._files.import_index
        self.attempt(lambda: take(paths))
        return True

    def refresh(self) -> None:
        index, panel = self.project.audit.index, self.project.audit.panel
        weighting = weigh(index, panel)
        part = next((p for p in weighting.groups if p.group.key == self._group_key), weighting.groups[0])
        expert = self._chosen_expert(panel)
        matrix = expert.matrix(part.group) if expert else part.merged_matrix
        view = View(index, panel, weighting, part, expert, opinion(matrix, panel))

        self.headline.setText(f"{'Simulated experts: ' if panel.simulated else ''}{weighting.summary}")
        self.tree.display([(p.group, _state(p, expert, panel)) for p in weighting.groups], part.group.key)
        page = self.pages.currentWidget()
        if isinstance(page, MatrixPage | QuestionPage):
            page.display(view, repairs(matrix, panel.random_index))
        elif isinstance(page, ExpertsPage | WeightsPage):
            page.display(view)
        else:
            self.index_page.display(index)

    def _start_from_nothing(self) -> None:
        self.pages.setCurrentWidget(self.index_page)
        self.index_page.display(self.project.audit.index)
        self.index_page.add_criterion()

    def _chosen_expert(self, panel: Panel) -> Expert | None:
        """With an empty panel, the expert who joins it on the first answer."""
        experts = panel.experts or (next_expert(panel),)
        merged = {_MERGED: "All experts, merged"} if len(experts) > 1 else {}
        self.expert.offer(dict(enumerate(expert.name for expert in experts)) | merged)
        return None if self.expert.value == _MERGED else experts[self.expert.value]

    def _choose_expert(self, position: int) -> None:
        self.expert.display(position)
        self.update_view()

    def _choose_group(self, key: str) -> None:
        self._group_key = key
        if self.pages.currentWidget() in (self.index_page, self.weights_page):
            self.pages.setCurrentWidget(self.matrix_page)
        else:
            self.update_view()

    def _add_settings(self) -> None:
        self.expert = self.form.add(
            Choice(), "Expert", "Whose judgments are shown. Add experts on the page 'Experts'."
        )
        self.expert.chosen.connect(self.update_view)
        self.experts_page.experts.picked.connect(self._choose_expert)
        self.tree = self.form.add(ProgressTree())
        self.tree.chosen.connect(self._choose_group)
        self.form.add(
            self.button(
                "Save questionnaire…",
                "Save an Excel questionnaire with drop-down lists, to send to each expert.",
                self._files.save_questionnaire,
            )
        )
        advanced = self.form.fold()
        advanced.choice(
            "method",
            "Weighting method",
            "How a matrix gives weights. All three agree on a fully consistent matrix.",
            {method: method.label for method in Method},
        )
        advanced.choice(
            "random_index",
            "Random-index table",
            "The yardstick for the consistency ratio. It can change a verdict near 0.1, but never a weight.",
            {table: table.label for table in RandomIndex},
        )
        advanced.choice(
            "merging",
            "Merge experts by",
            "Merge judgments where the experts speak as one body, and weights where each speaks alone.",
            {merging: merging.label for merging in Merging},
        )
        for choice in advanced.fields.values():
            # Too wide to stand beside its label, so that the form puts it below.
            choice.setMinimumWidth(220)
        self.bind(
            self.form,
            lambda project: project.audit.panel,
            lambda project, new: project.with_audit(lambda audit: replace(audit, panel=new)),
        )
        self.set_primary(
            "Import judgments…",
            "Read filled questionnaires, lists of judgments or matrices, several at once.",
            self._files.import_judgments,
        )


def _state(part: GroupWeights, expert: Expert | None, panel: Panel) -> State:
    if expert is None or not part.needs_judgments:
        return part.state
    return opinion(expert.matrix(part.group), panel).state
