"""What a piece of advice is worth over a reporting period, in tonnes and in money."""

import numpy as np

from engine.advisor.case import Case
from engine.advisor.optimisation.advice import Advice
from engine.core.text import figure
from engine.emissions.account import Account
from engine.emissions.ledger import Ledger
from engine.plant.tag import Location


def worth_of(advice: Advice, case: Case, account: Account) -> str:
    """As if the cut that is advised for the present operation had held all through the period."""
    stack, worth, nox = account.stack, advice.worth, advice.nox
    if not stack.holds(nox.tag.name) or not nox.now > 0:
        return "What the advice is worth is not known."
    total = Ledger(stack, stack.readings(nox.tag.name)).total(account.slots)
    at_stack = case.location is Location.STACK
    # A set-point is judged against today's, and not against what NOx reads at this moment.
    held = advice.dosing and advice.dosing.advised
    share = 1 - held.mean / (held.usual + held.offset) if held else advice.cut / nox.now
    tonnes = total.tonnes * share if at_stack else np.nan
    if not at_stack:
        told = "A cut before the SCR saves reagent, and leaves the tonnes at the stack as they are."
    elif np.isnan(tonnes):
        told = "What that is in tonnes needs the flow of flue gas."
    else:
        margin = figure(total.tonnes * advice.margin / nox.now, 2)
        change = f"{figure(abs(tonnes), 3)} t {'less' if tonnes > 0 else 'more'} NOx"
        told = f"Had that held all through the period, it would have been {change}"
        told += "." if held else f", give or take {margin}."
    if not case.is_priced:
        return f"{told} With prices in the Emissions tab, this is also given in money."
    if worth is None or np.isnan(worth.total):
        return f"{told} What it is worth in money is not known."
    return f"{told} Over its {total.hours:,.0f} h, at the present load, it would {worth.gain(total.hours)}."
