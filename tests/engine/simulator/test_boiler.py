import numpy as np
import pytest

from engine.simulator import tags
from engine.simulator.boiler import TIME_CONSTANTS_S, simulate
from engine.simulator.equations import steady_co, steady_nox
from engine.simulator.settings import (
    BoilerSettings,
    ControlChange,
    FrozenSensor,
    NoxShift,
    SensorOffset,
    StarvedDuct,
)


def readings(**settings):
    dataset = simulate(BoilerSettings(**{"days": 3, **settings})).dataset
    return {column.name: column.values for column in dataset.columns}


def test_a_seed_fixes_the_recording():
    assert np.array_equal(readings(seed=1)[tags.NOX], readings(seed=1)[tags.NOX])
    assert not np.array_equal(readings(seed=1)[tags.NOX], readings(seed=2)[tags.NOX])


def test_the_recording_is_labelled_and_clocked():
    dataset = simulate(BoilerSettings(days=1, step_s=30)).dataset
    assert dataset.simulated
    assert len(dataset) == 2880
    assert set(np.diff(dataset.time)) == {np.timedelta64(30, "s")}


def test_mills_go_in_and_out_and_carry_the_coal():
    values = readings(days=7)
    flows = np.array([values[mill] for mill in tags.MILLS])
    assert (flows == 0).any(axis=1).all()
    assert (flows > 0).sum(axis=0).min() == 3
    assert flows.sum(axis=0) == pytest.approx(values[tags.COAL], abs=3)


def test_less_air_at_the_burners_trades_nox_for_co():
    truth = simulate(BoilerSettings(days=1)).truth
    for change in ({tags.O2: truth[tags.O2] - 0.3}, {tags.OVERFIRE: truth[tags.OVERFIRE] + 10}):
        assert (steady_nox(truth | change) < steady_nox(truth)).all()
        assert (steady_co(truth | change) > steady_co(truth)).all()


@pytest.mark.parametrize("control", [tags.O2, tags.OVERFIRE, tags.TILT])
def test_a_step_arrives_after_the_planted_delay_and_with_the_planted_lag(control):
    usual = simulate(BoilerSettings(days=1))
    stepped = simulate(BoilerSettings(days=1, faults=(ControlChange(10, tag=control, by=1),)))
    response = stepped.truth[tags.NOX] - usual.truth[tags.NOX]
    first = np.flatnonzero(response)[0]
    assert first == 600 + usual.delays[control]
    assert response[first] / response[first + 10] == pytest.approx(
        1 - np.exp(-60 / TIME_CONSTANTS_S[tags.NOX]), abs=0.08
    )


def test_the_analyser_holds_its_reading_while_it_purges():
    simulation = simulate(BoilerSettings(days=1))
    nox = simulation.dataset.columns[-1].values
    assert simulation.purging.sum() == 30
    assert (np.diff(nox)[simulation.purging[1:]] == 0).all()


def test_planted_faults_change_only_what_they_name():
    faults = (NoxShift(24), FrozenSensor(10, 2, tag=tags.O2), SensorOffset(48, tag=tags.FLUE_GAS, by=9))
    healthy, faulty = readings(), readings(faults=faults)
    assert np.array_equal(faulty[tags.NOX][:1440], healthy[tags.NOX][:1440])
    assert np.mean(faulty[tags.NOX][1440:] / healthy[tags.NOX][1440:]) == pytest.approx(1.1, abs=0.001)
    assert np.ptp(faulty[tags.O2][599:720]) == 0
    assert np.array_equal(faulty[tags.O2][720:], healthy[tags.O2][720:])
    assert (faulty[tags.FLUE_GAS] - healthy[tags.FLUE_GAS])[2880:] == pytest.approx(9, abs=0.11)
    assert np.array_equal(faulty[tags.CO], healthy[tags.CO])


def test_a_tied_control_follows_load_alone():
    tied, free = readings(tied_to_load=(tags.OVERFIRE,)), readings()
    assert np.corrcoef(tied[tags.OVERFIRE], tied[tags.LOAD])[0, 1] > 0.999
    assert np.corrcoef(free[tags.OVERFIRE], free[tags.LOAD])[0, 1] < 0.7


def test_the_scr_s_ammonia_either_reacts_or_slips_and_a_starved_duct_lets_nox_through():
    starved = StarvedDuct(30, 6, side="B")
    truth = simulate(BoilerSettings(days=2, catalyst_days=0, faults=(starved,))).truth
    gas_kmol = 6500 * truth[tags.COAL] * 21 / (21 - truth[tags.O2]) / 2 / 22.414
    for side in "AB":
        ppm = (truth[tags.NOX] - truth[tags.OUTLET[side]]) / 2.0525 + truth[tags.SLIP[side]]
        assert truth[tags.AMMONIA[side]].sum() == pytest.approx((17 * ppm * gas_kmol / 1e6).sum(), rel=0.005)
    assert truth[tags.OUTLET["B"]][31 * 60 : 36 * 60].min() > 80 > truth[tags.OUTLET["A"]].max()
