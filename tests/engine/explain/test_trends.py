"""What is plotted beside an explanation, and in its place."""

import numpy as np
import pandas as pd

from engine.explain.trends import panels, refusal_of
from tests.engine.emissions import units
from tests.engine.explain.test_period import between, changed, plant_of
from tests.engine.scr.reactor import reactor


def test_a_suspect_analyser_shares_its_plot_with_its_witnesses():
    found = between(plant_of(changed(reactor(), Stack=lambda values: values + 15)), "Stack NOx")
    own, *witnesses = (trend.tag for trend in panels(found)[0])
    assert (own.name, tuple(witnesses)) == ("Stack NOx", found.causes[0].witnesses)
    assert len(witnesses) == 2


def test_a_start_has_its_trends_and_is_offered_as_the_cause():
    table = units.stack_table(4, minutes=10)
    table.loc[units.during(table, 24, 24), ["Load", "Flue gas flow", "NOx"]] = 0
    table.loc[units.during(table, 48, 2), "Load"] = np.linspace(10, 120, 12)
    start = pd.Timestamp("2025-01-08").timestamp()
    found = refusal_of(plant := units.plant_of(table), "NOx", start, start + 3600, "Refused.")
    assert (found.headline, found.causes) == ("Refused.", ("Start-up",))
    assert [trend.tag.name for trend in found.trends] == ["NOx", "Load"]
    assert refusal_of(plant, "NOx", 0, 60, "Refused.").trends == ()
