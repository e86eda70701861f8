"""The table in which the permit's limits are typed, each beside its verdict."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker

from engine.core.errors import InputError
from engine.data.permit import EmissionLimit, Permit, parse_averaging
from engine.data.roles import tag_meant
from engine.emissions.account import Account
from engine.emissions.compliance import Compliance, Verdict
from engine.emissions.stack import pollutants
from engine.importing.numbers import parse_number
from gui.widgets.cells import Cell, Entry
from gui.widgets.colours import Tone
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.emissions.settings import edit_permit

TONES = {Verdict.MET: Tone.GOOD, Verdict.EXCEEDED: Tone.BAD, Verdict.NOT_CHECKED: Tone.WARNING}

_HEADERS = ("Pollutant", "Limit", "Averaged over", "Limit's unit", "Verdict", "Finding")
_TAG, _VALUE, _PERIOD, _UNIT = range(4)
_PERIODS = ("hour", "day", "month", "year", "30min", "4h", "24h", "30d")
_UNITS = ("mg/Nm³ dry @6% O2", "mg/Nm³ dry @3% O2", "mg/Nm³ dry @15% O2", "ppm dry @15% O2")
_PERIOD_TIP = "hour, day, month or year by the calendar; or rolling, such as 4h or 30d of operation."
_UNIT_TIP = "Only where the permit's unit or reference oxygen is not the tag's. Readings are then converted."
_MOST_ROWS_SHOWN = 6


class LimitsTable(Table):
    """Its last row is empty, and typing there adds a limit. Clearing a limit's value removes it."""

    def __init__(self, tab: Workspace) -> None:
        super().__init__(grows=True)
        self._tab = tab
        self.horizontalHeader().setStretchLastSection(True)
        self.entered.connect(self._type)

    def display(self, found: Sequence[Compliance]) -> None:
        plant = self._tab.project.plant
        tags = tuple(tag.name for tag in pollutants(plant.recipe, plant.permit))
        verdicts = {each.limit: each for each in found}
        rows = [_row(limit, tags, verdicts.get(limit)) for limit in plant.permit.limits]
        invitation = Cell(text="Type a limit in this row to add one.", tone=Tone.MUTED)
        with QSignalBlocker(self):
            self.fill(_HEADERS, [*rows, [*_row(self._blank(), tags, None, Tone.MUTED)[:-1], invitation]])
        shown = min(len(rows) + 1, _MOST_ROWS_SHOWN) * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(shown + self.horizontalHeader().sizeHint().height() + 2 * self.frameWidth())
        # The finding takes what room is left, and its tooltip has the rest.
        self.setColumnWidth(len(_HEADERS) - 1, 1)

    def selected(self, account: Account) -> Compliance | None:
        """The limit in the current row, or else the first on the pollutant in view."""
        current = self._tab.project.plant.permit.limits[max(row := self.currentIndex().row(), 0) : row + 1]
        judged = [each for each in account.limits if each.means]
        wanted = [each for each in judged if each.limit in current]
        return next(
            iter(wanted or (each for each in judged if each.limit.tag == account.ledger.tag.name)), None
        )

    def _blank(self) -> EmissionLimit:
        plant = self._tab.project.plant
        return EmissionLimit(pollutants(plant.recipe, plant.permit)[0].name)

    def _type(self, entries: list[Entry]) -> None:
        def change(permit: Permit) -> Permit:
            limits = dict(enumerate(permit.limits))
            for entry in entries:
                if entry.text or entry.row in limits:
                    limits[entry.row] = self._typed(limits.get(entry.row) or self._blank(), entry)
            cleared = {entry.row for entry in entries if entry.column in (_TAG, _VALUE) and not entry.text}
            return replace(permit, limits=tuple(limits[row] for row in sorted(limits) if row not in cleared))

        edit_permit(self._tab, "Change the limits", change)

    def _typed(self, limit: EmissionLimit, entry: Entry) -> EmissionLimit:
        plant, text = self._tab.project.plant, entry.text
        if entry.column == _UNIT:
            return replace(limit, unit=text)
        if not text or entry.column > _UNIT:
            return limit
        if entry.column == _TAG:
            return replace(limit, tag=tag_meant(plant.dataset, plant.recipe, text))
        if entry.column == _PERIOD:
            return replace(limit, averaging=parse_averaging(text))
        if (value := parse_number(text)) is None:
            raise InputError(
                f"'{text}' is not a number. Type the limit alone, and its unit in the next columns."
            )
        return replace(limit, value=value)


def _row(
    limit: EmissionLimit, tags: tuple[str, ...], found: Compliance | None, tone: Tone | None = None
) -> list[Cell]:
    averaging = limit.averaging
    return [
        Cell(limit.tag, editable=True, choices=tags, tone=tone),
        Cell(limit.value, editable=True, tooltip="Clear it to remove the limit."),
        Cell(
            averaging.text, averaging.label.capitalize(), _PERIOD_TIP, tone, editable=True, choices=_PERIODS
        ),
        Cell(
            limit.unit,
            (found and found.unit) or limit.unit,
            _UNIT_TIP,
            None if limit.unit else Tone.MUTED,
            editable=True,
            choices=_UNITS,
        ),
        Cell(found.verdict.label, tone=TONES[found.verdict], bold=True) if found else Cell(),
        Cell(found.finding) if found else Cell(),
    ]
