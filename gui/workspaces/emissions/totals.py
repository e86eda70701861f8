"""Totals by day, month, year and load band, a year's figure for the audit, and where the time went."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.core.text import figure
from engine.emissions.account import Account
from engine.emissions.indicator import fitting_indicators, with_yearly_entry, yearly_entry, years_of
from engine.emissions.tables import time_table, totals_by_load, totals_by_period
from engine.plant.clock import Interval
from gui.widgets.colours import Tone
from gui.widgets.controls import label, row
from gui.widgets.form import Choice
from gui.widgets.table import Table
from gui.workspace import Workspace

_GROUPS = {Interval.DAY: "Day", Interval.MONTH: "Month", Interval.YEAR: "Year", None: "Load band"}


class TotalsPage(QWidget):
    def __init__(self, tab: Workspace) -> None:
        super().__init__()
        self._tab = tab
        self._account: Account | None = None
        self.group, self.table, self.note = Choice(_GROUPS), Table(), label()
        self.group.display(Interval.DAY)
        self.group.setFixedWidth(120)
        self.group.setAccessibleName("Totals by")
        self.group.chosen.connect(lambda: self._account and self.display(self._account))
        self.year, self.plant, self.indicator = Choice(), Choice(), Choice()
        for choice, name in ((self.year, "Year"), (self.plant, "Plant"), (self.indicator, "Indicator")):
            choice.setAccessibleName(name)
            choice.setToolTip(name)
        self.plant.setMinimumContentsLength(12)
        self.indicator.setMinimumContentsLength(14)
        tip = "Make that year's emission per kWh the indicator's value in the audit, with its source."
        self.audit = row(
            self.year, self.plant, self.indicator, tab.button("Send to the audit", tip, self._send), None
        )
        layout = QVBoxLayout(self)
        layout.addWidget(row(self.group, self.note))
        layout.addWidget(self.table, 1)
        layout.addWidget(self.audit)

    def display(self, account: Account) -> None:
        self._account, ledger, interval = account, account.ledger, self.group.value
        totals = totals_by_period(account, interval) if interval else totals_by_load(account)
        self.table.draw(totals.without_empty())
        self.note.setText(" ".join(filter(None, [ledger.obstacle, account.trend])))
        project = self._tab.project
        plants = [*filter(None, [project.unit.name]), *project.audit.plants]
        self.year.offer({year: str(year) for year in reversed(years_of(account))})
        self.plant.offer({name: name for name in plants or ["This unit"]})
        self.indicator.offer({each: each.name for each in fitting_indicators(project.audit, account)})
        self.audit.setVisible(bool(self.year.count() and self.indicator.count()))

    def _send(self) -> None:
        if (account := self._account) is None:
            return
        plant, year, indicator = self.plant.value, self.year.value, self.indicator.value
        entry = yearly_entry(account, year, indicator)
        if self._tab.document.edit(
            "Send to the audit",
            lambda project: project.with_audit(
                lambda audit: with_yearly_entry(audit, account, plant, year, indicator)
            ),
        ):
            amount = f"{figure(entry.number)} {indicator.unit or 'g/kWh'}"
            self._tab.banner.tell(
                f"'{indicator.name}' of {plant} {year} is now {amount}. {entry.source}.", Tone.GOOD
            )


class TimePage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.sentence, self.table = label(), Table()
        layout = QVBoxLayout(self)
        layout.addWidget(self.sentence)
        layout.addWidget(self.table, 1)

    def display(self, account: Account) -> None:
        self.sentence.setText(account.availability)
        self.table.draw(time_table(account))
