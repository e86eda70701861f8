import numpy as np

from engine.evaluation.envelope import Stray, fit_envelope
from engine.plant.tag import Quantity, Tag


def operation(seed, rows=3000):
    """Air follows load. A mill is either off or well loaded, and the last tag never moves."""
    random = np.random.default_rng(seed)
    load = random.uniform(300, 600, rows)
    mill = random.integers(0, 2, rows) * random.normal(40, 2, rows)
    return np.column_stack([load, 3 * load + random.normal(0, 15, rows), mill, np.full(rows, 0.1)])


def test_new_rows_of_the_same_operation_are_inside():
    assert fit_envelope(operation(0)).contains(operation(1)).mean() > 0.97


def test_unseen_combinations_are_outside_though_each_tag_is_within_its_range():
    rows = np.array([[450, 1350, 40, 0.1], [350, 1650, 40, 0.1], [450, 1350, 20, 0.1], [450, 1350, 40, 0.2]])
    assert fit_envelope(operation(0)).contains(rows).tolist() == [True, False, False, False]


def test_a_mill_that_reads_next_to_nothing_is_said_to_be_out():
    mill, stray = Tag("Mill D", "t/h", quantity=Quantity.MILL), Stray(0, 9, 0.2, 0, 68)
    assert "out of service" in stray.clause([mill])
    assert "about 0.2" in stray.clause([Tag("Damper")])


def test_only_the_covered_tags_need_be_there():
    distance = fit_envelope(operation(0), [0]).distance(np.array([[450, np.nan], [np.nan, 1], [700, 1]]))
    assert distance[0] < 1 < distance[2]
    assert np.isnan(distance[1])


def test_every_input_out_of_range_is_blamed_with_a_value_that_was_read():
    rows = np.array([[450, 1350, 90, 0.1], [450, 1350, -50, 0.1], [900, 1350, 200, 0.1], [np.nan] * 4])
    mill, load = fit_envelope(operation(0)).most_to_blame(rows)
    assert (mill.column, mill.rows, mill.value) == (2, 3, 90)
    assert (load.column, load.rows, load.value) == (0, 1, 900)
    assert (load.low, load.high) == (operation(0)[:, 0].min(), operation(0)[:, 0].max())


def test_an_input_that_parts_from_those_it_always_followed_is_blamed():
    rows = operation(0)
    rows[:, 2] = rows[:, 0] / 2 + np.random.default_rng(1).normal(0, 2, len(rows))
    (air,) = fit_envelope(rows).most_to_blame(np.array([[350, 1650, 175, 0.1]]))
    assert (air.column, air.value) == (1, 1650)
