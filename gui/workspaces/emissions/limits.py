"""The table in which the permit's limits are typed, each beside its verdict."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker

from engine.core.errors import InputError
from engine.core.table import Column, ResultTable, Row
from engine.data.permit import EmissionLimit, Permit, parse_averaging
from engine.emissions.account import Account
from engine.emissions.compliance import Compliance
from engine.emissions.conversion import is_mass
from engine.emissions.permit_tags import pollutants
from engine.emissions.tables import judged_row, limit_row, limits_table
from engine.emissions.unit_account import typed_tag
from engine.importing.numbers import parse_number
from gui.widgets.cells import Entry
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.emissions.settings import Settings, edit_permit

_PERIODS = ("hour", "day", "month", "year", "30min", "4h", "24h", "30d")
_UNITS = ("mg/Nm³ dry @6% O2", "mg/Nm³ dry @3% O2", "mg/Nm³ dry @15% O2", "ppm dry @15% O2")
_TIPS = {
    "value": "Clear it to remove the limit.",
    "period": "hour, day, month or year by the calendar; or rolling, such as 4h or 30d of operation.",
    "unit": "Only where the permit's unit or reference oxygen is not the tag's. Readings are then converted.",
}
_MOST_ROWS_SHOWN = 6


class LimitsTable(Table):
    """Its last row is empty, and typing there adds a limit. Clearing a limit's value removes it."""

    def __init__(self, tab: Workspace, settings: Settings) -> None:
        super().__init__(grows=True)
        self._tab, self._settings = tab, settings
        self.horizontalHeader().setStretchLastSection(True)
        self.entered.connect(self._type)

    def display(self, found: Sequence[Compliance]) -> None:
        plant = self._tab.project.plant
        judged, title, blank = {each.limit: each for each in found}, plant.recipe.title, self._blank()
        rows = [
            judged_row(judged[limit]) if limit in judged else limit_row(limit, title(limit.tag))
            for limit in plant.permit.limits
        ]
        columns = self._columns()
        last: Row = {**limit_row(blank, title(blank.tag)), "finding": "Type a limit in this row to add one."}
        rows.append({column.key: replace(column.cell(last), tone="muted") for column in columns})
        with QSignalBlocker(self):
            self.draw(ResultTable(columns, rows))
        shown = min(len(rows), _MOST_ROWS_SHOWN) * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(shown + self.horizontalHeader().sizeHint().height() + 2 * self.frameWidth())
        # The finding takes what room is left, and its tooltip has the rest.
        self.setColumnWidth(self.keys.index("finding"), 1)

    def selected(self, account: Account) -> Compliance | None:
        """The limit in the current row, or else the first on the pollutant in view."""
        current = self._tab.project.plant.permit.limits[max(row := self.currentIndex().row(), 0) : row + 1]
        judged = [each for each in account.limits if each.means]
        wanted = [each for each in judged if each.limit in current]
        tag, recipe = account.ledger.tag, account.stack.recipe
        own = [each for each in judged if each.limit.tag == tag.name]
        # A mass gives the tonnes, while the permit is on that gas's concentration or rate.
        alike = [
            each for each in judged if is_mass(tag) and recipe.tag(each.limit.tag).quantity is tag.quantity
        ]
        return next(iter(wanted or own or alike), None)

    def _columns(self) -> list[Column]:
        plant = self._tab.project.plant
        tags = tuple(tag.name for tag in pollutants(plant.recipe, plant.permit))
        typed = {"tag": tags, "value": (), "period": _PERIODS, "unit": _UNITS}
        return [
            replace(
                each,
                editable=each.key in typed,
                choices=typed.get(each.key, ()),
                note=_TIPS.get(each.key, ""),
            )
            for each in limits_table(()).only(*typed, "verdict", "finding").columns
        ]

    def _blank(self) -> EmissionLimit:
        plant = self._tab.project.plant
        names = [tag.name for tag in pollutants(plant.recipe, plant.permit)]
        return EmissionLimit(picked if (picked := self._settings.picked) and picked in names else names[0])

    def _type(self, entries: list[Entry]) -> None:
        def change(permit: Permit) -> Permit:
            limits = dict(enumerate(permit.limits))
            for entry in entries:
                if entry.text or entry.row in limits:
                    limits[entry.row] = self._typed(limits.get(entry.row) or self._blank(), entry)
            cleared = {
                entry.row
                for entry in entries
                if self.keys[entry.column] in ("tag", "value") and not entry.text
            }
            return replace(permit, limits=tuple(limits[row] for row in sorted(limits) if row not in cleared))

        edit_permit(self._tab, "Change the limits", change)

    def _typed(self, limit: EmissionLimit, entry: Entry) -> EmissionLimit:
        plant, key, text = self._tab.project.plant, self.keys[entry.column], entry.text
        if key == "unit":
            return replace(limit, unit=text)
        if not text or key in ("verdict", "finding"):
            return limit
        if key == "tag":
            return replace(limit, tag=typed_tag(plant, text).name)
        if key == "period":
            return replace(limit, averaging=parse_averaging(text))
        if (value := parse_number(text)) is None:
            raise InputError(
                f"'{text}' is not a number. Type the limit alone, and its unit in the next columns."
            )
        return replace(limit, value=value)
