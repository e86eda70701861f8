"""The simulated station's SCR as plant data."""

from functools import cache

from tests.engine.advisor import habits, station

DAY, STACK = 1440, "STACK NOX"


@cache
def simulated(days, **options):
    """The historian's tags of the SCR, and the true state."""
    historian, state = station.simulate(1, days, **options)
    return historian.filter(regex="SCR|STACK|POWER"), state


def table_of(historian):
    """With the units taken out of the names."""
    names = {column: column[:-1].split(" (") for column in historian}
    table = historian.rename(columns={column: name for column, (name, _) in names.items()})
    return table.rename_axis("Time").reset_index(), dict(names.values())


def dataset_of(historian):
    return habits.dataset_of(*table_of(historian))
