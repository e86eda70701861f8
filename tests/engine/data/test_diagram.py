from engine.data.diagram import Standing, diagram_of
from engine.importing.dataset import Column
from engine.plant.description import Description
from engine.plant.tag import Aspect, Place, Quantity, Signal, Tag

LOAD = Tag("MW", quantity=Quantity.LOAD, place=Place.FURNACE)
STACK = Tag("NOx", quantity=Quantity.NOX, place=Place.STACK)
PROBE = Tag("O2", quantity=Quantity.OXYGEN, place=Place.FURNACE, actuator="O2")


def drawn(*tags, labels=()):
    diagram = diagram_of(Description(tags), labels)
    assert sorted(tag.name for item in diagram.items for tag in item.tags) == sorted(tag.name for tag in tags)
    return diagram


def seen(items):
    return [(item.title, item.detail) for item in items]


def test_two_ducts_have_their_own_tags_and_share_the_rest():
    def at_inlet(name, quantity, side=""):
        return Tag(name, quantity=quantity, place=Place.SCR_INLET, side=side)

    inlets = (at_inlet(f"In {side}", Quantity.NOX, side) for side in "AB")
    others = at_inlet("NH3 A", Quantity.REAGENT_FLOW, "A"), at_inlet("Gas", Quantity.TEMPERATURE)
    diagram = drawn(LOAD, STACK, *inlets, *others, at_inlet("dp C", Quantity.PRESSURE, "C"))
    assert [seen(reactor.before) for reactor in diagram.reactors] == [
        [("inlet NOx", "In A"), ("reagent flow", "NH3 A")],
        [("inlet NOx", "In B"), ("reagent flow", "missing")],
    ]
    assert "outlet NOx A" in diagram.summary
    assert seen(diagram.inlet) == [("gas temperature", "Gas"), ("dp C", "pressure")]


def test_an_sncr_lacks_no_inlet_and_a_turbine_no_duct():
    (lances,) = drawn(LOAD, STACK, Tag("Urea", quantity=Quantity.REAGENT_FLOW, place=Place.FURNACE)).reactors
    assert seen((*lances.before, *lances.after)) == [("reagent flow", "Urea"), ("ammonia slip", "missing")]
    assert drawn(LOAD, STACK).summary == "There is no tag for CO, stack O2 and flue-gas flow."


def test_an_actuator_is_one_item_and_its_probe_does_not_stand_in_at_the_stack():
    bias = Tag("Trim", quantity=Quantity.OXYGEN, actuator="O2", signal=Signal.BIAS, guessed=(Aspect.SIGNAL,))
    diagram = drawn(LOAD, STACK, PROBE, bias)
    (item,) = [item for item in diagram.items if item.title == "O2"]
    assert (item.setting, item.detail, item.standing) == ("bias", "probe", Standing.GUESSED)
    assert ("stack O2", "missing") in seen(diagram.stack)


def test_rivals_are_asked_about_and_the_rest_stands_aside():
    crew = Column("Crew", [0.0, 1.0], words=("A", "B"))
    diagram = drawn(LOAD, Tag("Net", quantity=Quantity.LOAD), Tag("AI1"), labels=[crew])
    assert diagram.summary.startswith("Choose the tag for load.")
    assert [seen(group.items) for group in diagram.aside] == [
        [("Net", "load"), ("AI1", "not known")],
        [("Crew", "A and B")],
    ]
