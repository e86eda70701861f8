"""Default preparation of real exports."""

from collections import Counter

import numpy as np

from engine.data.analysis.summary import findings, period_counts
from engine.data.plant import left_out, new_plant_data
from engine.data.recipe import Fault
from engine.data.tag_list import read_tag_list, with_tag_list
from engine.importing.read import read_files
from engine.importing.small_tables import read_table
from engine.plant.tag import Quantity
from tests.support import shared


def real_plant(*files):
    return new_plant_data(read_files([shared(f"data/{file}") for file in files]))


def test_coal_unit():
    plant = real_plant("coal_unit/211009.csv")
    recipe, prepared = plant.recipe, plant.prepared
    assert recipe.target == "入口氮氧化物"
    assert left_out(plant).keys() >= {"#1出口氮氧化物", "#1SCR反应器加氨流量", "#3机净烟气NOx"}
    mills = [name for name in recipe.inputs if "磨煤机" in name]
    assert len(mills) == 4
    assert "有功功率" in recipe.inputs

    # The analyser holds for about 160 rows in every 3,665, from row 748 on.
    frozen = prepared.cleaned(recipe.target).marks[Fault.FROZEN]
    assert ((frozen - 745) % 3665 < 170).all()
    assert np.bincount((frozen - 745) // 3665).min() >= 70
    assert len(set((frozen - 745) // 3665)) == 12

    for mill in mills:
        raw, values = prepared.raw(mill), prepared.values(mill)
        spikes = prepared.cleaned(mill).marks.get(Fault.SPIKE, [])
        assert list(spikes) == np.flatnonzero(raw > 100).tolist()
        assert not values[raw < -10].any()
    assert {found.fault for found in findings(prepared, recipe.inputs)} == {Fault.SPIKE, Fault.OFF}


def test_gas_turbine_keeps_over_99_percent_of_its_rows():
    plant = real_plant(*(f"gas_turbine/gt_{year}.csv" for year in range(2011, 2016)))
    assert (plant.recipe.target, list(left_out(plant)), len(plant.recipe.inputs)) == ("NOX", ["CO"], 9)
    assert sum(count.usable for count in period_counts(plant.prepared)) > 0.99 * 36_733


def test_coal_idaes_is_recognised_by_its_tag_list():
    plant = real_plant("coal_idaes/data_small.csv")
    tag_list = read_tag_list(
        read_table(shared("data/coal_idaes/meta_data.csv"), header=False), plant.recipe.names
    )
    recipe = with_tag_list(plant.dataset, plant.recipe, tag_list)
    known = {tag.name: tag.quantity for tag in recipe.tags}
    assert [known[name] for name in ("BG3506A", "BG3506B")] == [Quantity.OXYGEN] * 2
    assert [known[name] for name in ("1JT66801S", "1LDC-GROSS-MW", "DGS3")] == [
        Quantity.LOAD,
        Quantity.LOAD,
        Quantity.COAL_FLOW,
    ]
    temperatures = Quantity.TEMPERATURE, Quantity.STEAM_TEMPERATURE
    assert all((tag.unit == "DEG F") == (tag.quantity in temperatures) for tag in recipe.tags)
    assert Counter(known.values())[Quantity.UNKNOWN] == 1
