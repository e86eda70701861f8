"""Which item stands where in the drawing of a unit, from furnace to stack."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from engine.core.text import listed, quoted
from engine.importing.dataset import Column
from engine.plant.aspects import aspect_text
from engine.plant.description import Actuator, Description, Duct, Slot
from engine.plant.tag import Aspect, Place, Quantity, Signal, Tag

_FIRING = (Quantity.COAL_FLOW, Quantity.FUEL_FLOW, Quantity.HEAT_INPUT, Quantity.OPERATING_TIME)
_MAIN = (Quantity.LOAD, Quantity.AIR_FLOW, *_FIRING)
_OF_A_BOILER = (Quantity.COAL_FLOW, Quantity.MILL, Quantity.OVERFIRE_AIR, Quantity.DAMPER, Quantity.TILT)
_WORDS_SHOWN = 5


class Standing(Enum):
    """How well an item is known. What is `ABSENT` a unit may well do without."""

    PLAIN = auto()
    GUESSED = auto()
    UNDECIDED = auto()
    MISSING = auto()
    ABSENT = auto()


@dataclass(frozen=True)
class Item:
    """A measurement, an actuator with all of its signals, or a label.

    `setting` is the signal that an actuator's operator sets. An item without `tags` is a label, or waits for
    the tag of its `slot` to be picked.
    """

    title: str
    detail: str
    note: str
    standing: Standing = Standing.PLAIN
    tags: tuple[Tag, ...] = ()
    setting: str = ""
    slot: Slot | None = None
    question: str = ""

    @property
    def heading(self) -> str:
        """Only the drawing's own words get a capital. A tag's name stays as it is."""
        return self.title[0].upper() + self.title[1:] if self.slot else self.title


@dataclass(frozen=True)
class Group:
    title: str
    items: tuple[Item, ...]


@dataclass(frozen=True)
class Reactor:
    """One duct, with what is measured before and after its catalyst or its lances."""

    title: str
    before: tuple[Item, ...]
    after: tuple[Item, ...] = ()
    has_catalyst: bool = False


_PLAIN_DUCT = Reactor(
    "Duct",
    (
        Item(
            "SCR or SNCR",
            "none found",
            "If the unit has one, click to pick its reagent flow.",
            Standing.ABSENT,
            slot=Slot("reagent flow", Quantity.REAGENT_FLOW, Place.SCR_INLET, "advice on the dose"),
        ),
    ),
)


@dataclass(frozen=True)
class Diagram:
    """`inlet` and `outlet` hold what the ducts share. Every tag of the unit stands somewhere."""

    is_boiler: bool
    furnace: tuple[Group, ...]
    inlet: tuple[Item, ...]
    reactors: tuple[Reactor, ...]
    outlet: tuple[Item, ...]
    stack: tuple[Item, ...]
    aside: tuple[Group, ...]

    @property
    def items(self) -> list[Item]:
        furnace, aside = (
            [i for group in groups for i in group.items] for groups in (self.furnace, self.aside)
        )
        ducts = (item for reactor in self.reactors for item in (*reactor.before, *reactor.after))
        return [*furnace, *self.inlet, *ducts, *self.outlet, *self.stack, *aside]

    @property
    def summary(self) -> str:
        """What needs the user's eye."""

        def titles(standing: Standing) -> list[str]:
            alike = (item for item in self.items if item.standing is standing)
            return [f"{item.title} {item.slot.side}".strip() if item.slot else item.title for item in alike]

        sentences = []
        if undecided := dict.fromkeys(titles(Standing.UNDECIDED)):
            sentences.append(f"Choose the tag for {listed(undecided, 3)}.")
        if guessed := titles(Standing.GUESSED):
            sentences.append(f"Check {quoted(dict.fromkeys(guessed), 3)}: the mark ? means only guessed.")
        if missing := dict.fromkeys(titles(Standing.MISSING)):
            sentences.append(f"There is no tag for {listed(missing, 4)}.")
        return " ".join(sentences) or "Nothing is missing or only guessed."


def diagram_of(description: Description, labels: Iterable[Column] = ()) -> Diagram:
    ducts, needed = description.ducts, description.slots
    is_boiler = bool(ducts) or any(tag.quantity in _OF_A_BOILER for tag in description.tags)
    at_stack = [
        slot
        for slot in vars(description.stack).values()
        if slot in needed or (slot.tag and slot.tag.place is Place.STACK)
    ]
    slotted = {slot.tag for slot in (description.load, *at_stack, *(s for d in ducts for s in d.slots))}
    loose = [tag for tag in description.tags if tag not in slotted and not tag.actuator]
    loose, own = _parted(
        loose, lambda tag: tag.place is Place.FURNACE if tag.place else tag.quantity in _FIRING
    )
    # Without a reagent, an emission is the same all the way to the stack.
    loose, emitted = _parted(loose, lambda tag: not (tag.place or ducts) and tag.quantity.is_emission)
    aside = (
        Group("Without a place", _with_questions(_at(loose, None), description)),
        Group("Labels", tuple(map(_label_item, labels))),
    )
    return Diagram(
        is_boiler,
        tuple(group for group in _furnace(description, own, is_boiler) if group.items),
        _shared(ducts, loose, Place.SCR_INLET),
        tuple(_reactor(description, duct, loose) for duct in ducts) or (_PLAIN_DUCT,),
        _shared(ducts, loose, Place.SCR_OUTLET),
        (
            *_with_questions(map(_slot_item, at_stack), description),
            *_at(loose, Place.STACK),
            *map(_tag_item, emitted),
        ),
        tuple(group for group in aside if group.items),
    )


def likeliest_first(tags: Iterable[Tag], slot: Slot) -> list[Tag]:
    """To pick a slot's tag from. Tags that have their place elsewhere come last."""

    def doubt(tag: Tag) -> tuple[bool, ...]:
        elsewhere = tag.place not in (None, slot.place)
        return elsewhere, tag.quantity is not slot.quantity, tag.quantity is not Quantity.UNKNOWN

    return sorted((tag for tag in tags if tag.signal is not Signal.MEAN), key=doubt)


def _tag_lines(tag: Tag) -> list[str]:
    """All that is said of a tag, for people."""
    said = ((aspect, aspect_text(tag, aspect)) for aspect in Aspect)
    lines = [
        f"{aspect.capitalize()}: {text or 'none'}{' (only guessed)' * (aspect in tag.guessed)}"
        for aspect, text in said
        if text or aspect in tag.guessed
    ]
    return [tag.label, *([f"Unit: {tag.unit}"] if tag.unit else []), *lines, f"Role: {tag.role}"]


def signal_text(tag: Tag) -> str:
    """What one of an actuator's signals is called: 'demand', 'position' or 'probe A'."""
    if tag.signal is not Signal.READING:
        return tag.signal.value
    word = (
        "probe" if tag.quantity is Quantity.OXYGEN else "position" if tag.quantity.is_position else "reading"
    )
    return f"{word} {tag.side}".strip()


def _parted(tags: Sequence[Tag], fits: Callable[[Tag], bool]) -> tuple[list[Tag], list[Tag]]:
    """The others, and those that fit."""
    return [tag for tag in tags if not fits(tag)], [tag for tag in tags if fits(tag)]


def _furnace(description: Description, own: Sequence[Tag], is_boiler: bool) -> list[Group]:
    """`own` are the furnace's tags that are neither a slot's nor an actuator's."""
    main = [tag for tag in own if tag.quantity in _MAIN or tag.quantity.is_analysed]
    mills = [tag for tag in own if tag.quantity is Quantity.MILL]
    lacking = [
        # A turbine has no O2 to set.
        _slot_item(slot, Standing.MISSING if is_boiler or slot.quantity is Quantity.CO else Standing.ABSENT)
        for slot in description.missing
        if slot.place is Place.FURNACE and slot is not description.load
    ]
    return [
        Group("", (_slot_item(description.load), *map(_tag_item, main), *lacking)),
        Group("Actuators", tuple(map(_actuator_item, description.actuators))),
        Group("Mills", tuple(replace(_tag_item(tag), detail="") for tag in mills)),
        Group("Other readings", tuple(_tag_item(tag) for tag in own if tag not in (*main, *mills))),
    ]


def _reactor(description: Description, duct: Duct, loose: Sequence[Tag]) -> Reactor:
    # A reagent alone may as well be an SNCR's, which has no inlet or outlet to measure.
    measured = description.readings(Quantity.NOX, Quantity.TEMPERATURE, Quantity.OXYGEN, Quantity.PRESSURE)
    has_catalyst = any(tag.place in (Place.SCR_INLET, Place.SCR_OUTLET) for tag in measured)

    def is_own(tag: Tag) -> bool:
        return len(description.ducts) == 1 or tag.side == duct.side

    def items(place: Place, *slots: Slot) -> tuple[Item, ...]:
        wanted = duct.slots if has_catalyst else (duct.reagent, duct.slip)
        shown = (slot for slot in slots if (is_own(slot.tag) if slot.tag else slot in wanted))
        return *map(_slot_item, shown), *_at(filter(is_own, loose), place)

    return Reactor(
        f"{'SCR' if has_catalyst else 'SCR or SNCR'} {duct.side}".strip(),
        items(Place.SCR_INLET, duct.inlet, duct.temperature, duct.reagent),
        items(Place.SCR_OUTLET, duct.outlet, duct.slip),
        has_catalyst,
    )


def _shared(ducts: Sequence[Duct], loose: Sequence[Tag], place: Place) -> tuple[Item, ...]:
    """What is of no one duct's side serves them all, and is drawn once."""
    if len(ducts) == 1:
        return ()
    serving = (slot for duct in ducts for slot in duct.slots if slot.place is place)
    once = {slot.tag: replace(slot, side="") for slot in serving if slot.tag and not slot.tag.side}
    sides = {duct.side for duct in ducts}
    return *map(_slot_item, once.values()), *_at((tag for tag in loose if tag.side not in sides), place)


def _with_questions(items: Iterable[Item], description: Description) -> tuple[Item, ...]:
    """Where a unit has a reagent and several NOx analysers, one without a place may be on either side."""
    analysers = description.readings(Quantity.NOX) if description.is_treated else []
    doubtful = [(tag,) for tag in analysers if tag.place is None and len(analysers) > 1]
    question = "Is it measured before or after the SCR or SNCR? Give its place."
    return tuple(
        replace(item, standing=Standing.GUESSED, question=question, note=f"{item.note}\n{question}")
        if item.tags in doubtful
        else item
        for item in items
    )


def _at(tags: Iterable[Tag], place: Place | None) -> tuple[Item, ...]:
    return tuple(_tag_item(tag) for tag in tags if tag.place is place)


def _standing(*tags: Tag) -> Standing:
    return Standing.GUESSED if any(tag.guessed for tag in tags) else Standing.PLAIN


def _tag_item(tag: Tag) -> Item:
    signal = "" if tag.signal is Signal.READING else tag.signal.value
    quantity = "" if tag.quantity is Quantity.UNKNOWN else tag.quantity.value
    detail = ", ".join(filter(None, [f"{quantity} {signal}".strip() or "not known", tag.unit]))
    return Item(tag.title, detail, "\n".join(_tag_lines(tag)), _standing(tag), (tag,))


def _slot_item(slot: Slot, lacking: Standing = Standing.MISSING) -> Item:
    if tag := slot.tag:
        return Item(slot.title, tag.title, "\n".join(_tag_lines(tag)), _standing(tag), (tag,), slot=slot)
    # A reading from elsewhere, such as the furnace's O2 for the stack's, has its own place in the drawing.
    rivals = tuple(
        tag for tag in slot.candidates if slot.place is not Place.STACK or tag.place in (None, slot.place)
    )
    needed = f"It is needed for {slot.needed_for}. Click to pick its tag."
    if rivals:
        return Item(slot.title, f"which of {len(rivals)}?", needed, Standing.UNDECIDED, slot=slot)
    return Item(slot.title, "missing", needed, lacking, slot=slot)


def _actuator_item(actuator: Actuator) -> Item:
    setting = actuator.setting
    tags = (setting, *(tag for tag in actuator.tags if tag is not setting))
    lines = [actuator.name, *(f"{tag.label}: {signal_text(tag)}" for tag in tags)]
    if setting.is_reading:
        lines.append(f"There is no tag for its demand or set-point, so advice names '{setting.title}'.")
    else:
        lines.append(f"The operator sets '{setting.title}'.")
    if guessed := [aspect for aspect in Aspect if any(aspect in tag.guessed for tag in tags)]:
        lines.append(f"Only guessed: {listed(guessed)}.")
    set_by_hand = "" if setting.is_reading else signal_text(setting)
    signals = Counter(map(signal_text, tags[bool(set_by_hand) :]))
    detail = ", ".join(word if count == 1 else f"{count} × {word}" for word, count in signals.items())
    return Item(actuator.name, detail, "\n".join(lines), _standing(*tags), tags, set_by_hand)


def _label_item(label: Column) -> Item:
    words = listed(label.words, _WORDS_SHOWN)
    return Item(label.name, words, f"{label.name} is a column of text: {words}.")
