"""What a piece of advice is worth over a reporting period, in tonnes and in money."""

import numpy as np

from engine.advisor.case import Case
from engine.advisor.optimisation.advice import Advice
from engine.core.text import figure, listed
from engine.data.plant import PlantData
from engine.emissions.account import Account
from engine.emissions.ledger import Ledger
from engine.plant.tag import Location

_BOILER_EFFICIENCY = 90.0  # Percent. A point of it then saves about 1.1% of the fuel on any large boiler.


def worth_of(advice: Advice, case: Case, plant: PlantData, account: Account) -> str:
    """As if the cut that is advised for the present operation had held all through the period."""
    stack, prices, nox = account.stack, plant.reporting, advice.nox
    if not stack.holds(nox.tag.name) or not nox.now > 0:
        return "What the advice is worth is not known."
    total = Ledger(stack, stack.readings(nox.tag.name)).total(account.slots)
    at_stack = case.location is Location.STACK
    tonnes = total.tonnes * advice.cut / nox.now if at_stack else np.nan
    if not at_stack:
        told = "A cut before the SCR saves reagent, and leaves the tonnes at the stack as they are."
    elif np.isnan(tonnes):
        told = "What that is in tonnes needs the flow of flue gas."
    else:
        margin = figure(total.tonnes * advice.margin / nox.now, 2)
        change = f"{figure(abs(tonnes), 3)} t {'less' if tonnes > 0 else 'more'}"
        told = f"Had that held all through the period, it would have been {change}, give or take {margin}."
    amounts = {
        "NOx": (tonnes, prices.tonne_price),
        "fuel": (total.megawatt_hours * advice.efficiency / _BOILER_EFFICIENCY, prices.fuel_price),
        "reagent": (total.hours * advice.dosing.saved if advice.dosing else np.nan, prices.reagent_price),
    }
    gains = {name: size * price for name, (size, price) in amounts.items() if price and abs(size) > 0}
    if not gains:
        priced = any(price for _, price in amounts.values())
        return told if priced else f"{told} With prices in the Emissions tab, this is also given in money."
    net, parts = sum(gains.values()), listed(f"{name} {gain:+,.0f}" for name, gain in gains.items())
    money = f"{abs(net):,.0f} {prices.currency}".strip()
    return f"{told} At your prices it {'gains' if net >= 0 else 'costs'} {money}: {parts}."
