"""Whether a fitted response shows a control's effect. Every source is held to these rules."""

from collections.abc import Sequence

from engine.core.arrays import FloatArray
from engine.core.constants import Z_90
from engine.effects.effect import Basis, Effect, Unknown
from engine.effects.response import Response
from engine.effects.unit import Unit
from engine.plant.tag import Quantity

CLEAR_ERRORS = 3.5
"""Standard errors from zero. A history's errors have heavy tails, so one of many dampers passes three."""
CLEAR_IN_TEST = 3.0
"""The same for a test."""
_CLEAR_IF_EXPECTED = 2.5  # The same where the direction is expected, so that chance does no harm.
NOX_SIGNS = {Quantity.OXYGEN: 1, Quantity.OVERFIRE_AIR: -1, Quantity.REAGENT_FLOW: -1}
"""Which way NOx must go when such a control is raised. Tilt and dampers can work either way."""

_FAINT = {
    Basis.MOVES: "Its moves show no effect that stands far enough out from the noise to act on.",
    Basis.TEST: "The test shows no effect that stands far enough out from the noise to act on.",
}
_AGAINST_PHYSICS = {
    Basis.MOVES: "{} when it was raised, which is against physics. "
    "Its moves must have answered something that no tag shows.",
    Basis.TEST: "In the test {} when it was raised, which is against physics. "
    "Check that no loop moved it, and which way its signal runs.",
}


def effect_shown(
    unit: Unit,
    responses: Sequence[Response],
    column: int,
    basis: Basis,
    moves: int,
    middle: FloatArray,
    expected: int = 0,
) -> Effect | Unknown:
    """In the `middle` of the source's data, at the usual NOx, with the interval from the noise alone.

    Others of its kind have shown the `expected` sign.
    """
    tag, nox, target = unit.tags[column], responses[0], unit.target.title
    slopes = [response.slope(1.0, middle, column) for response in responses]
    slope, *others = (size / (error + 1e-300) for size, error in slopes)
    sign = NOX_SIGNS.get(tag.quantity, 0)
    clear, contrary = _CLEAR_IF_EXPECTED if sign or expected * slope > 0 else CLEAR_ERRORS, Z_90
    if basis is Basis.TEST:
        clear = contrary = CLEAR_IN_TEST
    if sign * slope < -contrary:
        return Unknown(tag, _AGAINST_PHYSICS[basis].format(f"'{target}' {'rose' if slope > 0 else 'fell'}"))
    # Overfire air and O2 must work the right way. Tilt may sit at an optimum, where only its bend shows.
    shown = [sign * slope if sign else max(abs(slope), abs(nox.clearness(column, column)))]
    shown += [abs(other) for other in others if column not in unit.reagents]
    size, error = nox.slope(unit.usual_nox, middle, column)
    doubt = _FAINT[basis] if max(shown) < clear else ""
    return Effect(tag, basis, size, size - Z_90 * error, size + Z_90 * error, moves, doubt)


def tested_with(unit: Unit, place: int, leader: int) -> Unknown:
    name = unit.control_tags[leader].title
    reason = f"It was tested in one group with '{name}', so move it whenever that is moved."
    return Unknown(unit.control_tags[place], reason)
