"""The Optimise page: what-if sliders, the best settings, the controls' effects, and their cost."""

import math
from functools import partial

import numpy as np

from engine.advisor.case import Case
from engine.advisor.optimisation.advice import NO_CONTROLS, Advice, advise
from engine.advisor.optimisation.what_if import WhatIf, what_if
from engine.advisor.state import out_of_date
from engine.core.errors import InputError
from engine.plant.wording import bounds_text
from gui.advising.dosing import DosingTable
from gui.advising.page import Page
from gui.tabs import Tab
from gui.widgets.cells import Cell, Value
from gui.widgets.colours import Tone
from gui.widgets.controls import column, label, row, split
from gui.widgets.plot import Plot
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.advisor.effects import EffectsTable
from gui.workspaces.advisor.sliders import Sliders

_INVITATION = "See what each control does, or let Fluewise find the best settings."
_OUTSIDE = "The unit has not been run like this: do not rely on it."
_HOLDING = "The sliders start from this hour's NOx, and the advice from the level that will last."


class OptimisePage(Page):
    action = "Find the best settings"
    action_tip = "The lowest NOx or cost at the present load, within the limits and the data."
    holding_tip = "The least reagent that holds NOx at the set-point, within the limits and the data."
    uses_limits = uses_replay = True

    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        tip = "The points of boiler efficiency that one more percent of O2 costs in flue-gas loss."
        self.form.fold().number("o2_price", "Cost of 1% O2", tip, (0, 2), decimals=2, unit="points")
        self.sliders, self.outputs, self.note, self.notes = Sliders(), Table(), label(), label()
        self.response, self.trade_off = Plot(), Plot()
        self.dosing, self.effects = DosingTable(), EffectsTable()
        self._what_if: WhatIf | None = None
        self._fingerprint, self._place = "", 0
        self._shown_advice: Advice | None = None
        self.sliders.moved.connect(self._try)
        buttons = row(
            tab.button("As now", "Put the sliders where the controls stand.", partial(self._set, None)),
            tab.button("As advised", "Put the sliders at the advised settings.", self._as_advised),
            None,
        )
        self._trying = split((column(self.sliders, self.note, buttons), 5), (self.outputs, 4))
        self._plots = split((self.response, 5), (self.trade_off, 5), (self.dosing, 4))
        self.box.addWidget(split((self._trying, 4), (self._plots, 4), (self.effects, 3), vertical=True))
        tip = "A tuning test shows what the history cannot, and advice then rests on it."
        self._to_tuning = tab.button("Plan a test", tip, partial(tab.tab_wanted.emit, Tab.TUNING))
        self._to_tuning.setFixedSize(self._to_tuning.sizeHint())
        self.box.insertWidget(0, row(self.notes, self._to_tuning))

    def act(self) -> None:
        self.work_out(self.action, advise, "advice")

    def refresh(self, case: Case) -> None:
        advice = self.state.advice
        invitation = _INVITATION if case.unit.controls else NO_CONTROLS
        self.announce(
            case, advice.sentence if advice else invitation, [advice], *(advice.warnings if advice else ())
        )
        self.notes.setText(" ".join([*advice.notes, *advice.suggestions]) if advice else "")
        self._draw_trade_off(advice)
        if self._fingerprint != case.advice_fingerprint:
            evidence = self._what_if.surface.evidence if self._what_if else None
            self._offer("", None)
            self.tab.compute(
                partial(what_if, case, evidence), partial(self._offer, case.advice_fingerprint), "what if"
            )
        elif advice is not self._shown_advice:
            self._set(self._current_advice())
        else:
            self._try(self._place)
        self._show_findings()

    def _show_findings(self) -> None:
        advice = self._current_advice()
        self.effects.display(advice, self._what_if)
        self.dosing.display(advice.dosing if advice else None)
        known = self._what_if.surface.evidence.controls if self._what_if else ()
        unsettled = (
            not (advice.tasks or advice.dosing) or advice.step_tests
            if advice
            else any(each.testable for each in known)
        )
        self._to_tuning.setVisible(bool(unsettled and self.case.unit.controls))
        # Sliders that cannot move leave their room to the reasons why.
        stuck = bool(self.sliders.sliders) and not self.sliders.movable
        self._trying.setVisible(not stuck)
        self.response.setVisible(not stuck)
        self._plots.setVisible(not stuck or not self.dosing.isHidden())

    def _offer(self, fingerprint: str, found: WhatIf | None) -> None:
        self._fingerprint, self._what_if = fingerprint, found
        self.sliders.offer(found)
        if (movable := self.sliders.movable) and self._place not in movable:
            self._place = movable[0]
        self.outputs.fill(["Steady value", "Now", "What if", "Limit"], [])
        self.response.start()
        self.note.setText(
            "The last rows do not say how the unit stands." if fingerprint and not found else ""
        )
        self._set(self._current_advice() if found else None)
        self._show_findings()

    def _current_advice(self) -> Advice | None:
        advice = self.state.advice
        return None if advice is None or out_of_date(advice, self.case) else advice

    def _as_advised(self) -> None:
        if self._current_advice() is None:
            raise InputError(f"There is no advice for the present data and limits. Press '{self.action}'.")
        self._set(self.state.advice)

    def _set(self, advice: Advice | None) -> None:
        self._shown_advice = self.state.advice
        if self._what_if and (tags := self._what_if.surface.unit.control_tags):
            moves = {move.tag: move.end for move in advice.moves} if advice else {}
            self.sliders.display(self._what_if.faceplates.signals(moves))
            self.sliders.scroll_to_moves()
            self._try(min(self._place, len(tags) - 1))

    def _try(self, place: int) -> None:
        found, self._place = self._what_if, place
        if found is None or not found.stops:
            return
        settings, unit = self.sliders.settings, found.surface.unit
        now, tried = found.trial(found.surface.unmoved), found.trial(settings)
        guards = zip(found.bounds.guards, unit.constraint_tags, strict=True)
        limits = [
            "",
            *(bounds_text(g.low, g.high, tag) * math.isfinite(min(-g.low, g.high)) for g, tag in guards),
        ]
        rows: list[list[Cell | Value]] = [
            [
                tag.heading,
                *(
                    Cell(t.outputs[n], tone=Tone.BAD if t.beyond[n] else None, bold=t is tried)
                    if np.isfinite(t.outputs[n])
                    else "Not known"
                    for t in (now, tried)
                ),
                limits[n],
            ]
            for n, tag in enumerate((unit.target, *unit.constraint_tags))
        ]
        if np.isfinite(settings).any():
            known = f"{tried.efficiency:+.2g}" if np.isfinite(tried.efficiency) else "Not known"
            rows.append(["Efficiency (points)", None, Cell(tried.efficiency, known, bold=True), ""])
        self.outputs.fill(["Steady value", "Now", "What if", "Limit"], rows)
        holding = self.state.settings.hold is not None and unit.reagents
        note = _OUTSIDE if tried.outside else _HOLDING if holding else ""
        self.note.setText(" ".join([note, *found.faceplates.not_following.values()]).strip())
        self._draw_response(found, place, tried.outputs[0], now.outputs[0])

    def _draw_response(self, found: WhatIf, place: int, tried: float, now: float) -> None:
        surface, settings, plot = found.surface, self.sliders.settings, self.response
        setting, target, present = (
            found.faceplates.settings[place],
            surface.unit.target,
            surface.present[place],
        )
        stops, slid = found.stops[place] + setting.offset, np.nan_to_num(settings[place], nan=present)
        nox, covered = found.response(place, settings)
        plot.start(setting.tag.heading, target.heading, title="Response")
        plot.line(stops, nox, "" if covered.all() else "Beyond the data", Tone.MUTED, dashed=True)
        plot.line(stops, np.where(covered, nox, np.nan), "Steady NOx", 0, width=2)
        plot.points([setting.value(present)], [now], "Now", Tone.INK, size=9)
        plot.points([setting.value(slid)], [tried], "What if", 1, size=11, symbol="d")

    def _draw_trade_off(self, advice: Advice | None) -> None:
        plot = self.trade_off
        plot.setVisible(bool(advice and advice.trade_off))
        if advice is None or not advice.trade_off:
            return
        plot.start("Efficiency gained (points)", advice.nox.tag.heading, title="Trade-off")
        gains, nox, allowed = np.array([(p.efficiency, p.nox, p.allowed) for p in advice.trade_off]).T
        plot.line(gains, nox, "Best at each O2", 0, width=2)
        if not allowed.all():
            plot.points(gains[allowed == 0], nox[allowed == 0], "Past a limit", Tone.BAD, size=10, symbol="x")
        plot.points([0], [advice.nox.now], "Now", Tone.INK, size=9)
        if np.isfinite(advice.efficiency):
            plot.points([advice.efficiency], [advice.nox.expected], "Advised", 2, size=11, symbol="s")
