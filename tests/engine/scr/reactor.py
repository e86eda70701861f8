"""A simulated SCR in its steady state, with other sizes, names and units than the station's."""

from warnings import catch_warnings

import numpy as np
import pandas as pd

from engine import api


def reactor(days=12, minutes=10, *, activity=1.0, outlets=(16.0, 16.0), seed=0):
    """NOx is in ppm. `activity` and each of the `outlets` may be a function of the day."""
    rng, day = np.random.default_rng(seed), np.arange(0, days, minutes / 1440)

    def noisy(values, share):
        return values * rng.normal(1, share, len(day))

    def at(value):
        return value(day) if callable(value) else value + 0 * day

    load = 250 + 70 * np.sin(2 * np.pi * day) + 15 * np.sin(day)
    gas = 3500 * load + 60_000
    table = {"Unit load (MW)": noisy(load, 0.003), "Flue gas flow (Nm3/h)": noisy(gas, 0.01)}
    table["SCR inlet temperature (degF)"] = noisy(520 + 0.45 * load, 0.002)
    ducts = [at(outlet) * (1 + 0.12 * np.sin(17 * day)) for outlet in outlets]
    for side, outlet in zip(["A ", "B "] if outlets[1:] else [""], ducts, strict=False):
        inlet = 150 + 15 * np.sin(7 * day) + 0.05 * load
        cover = np.log(inlet / outlet) / (4.6 * at(activity) * (300 / load) ** 0.4)
        slip = 0.007 * inlet * cover / (1 - cover)
        ammonia = gas / len(outlets) * (inlet - outlet + slip) * 17.03 / 22.414e6
        table |= {
            f"SCR {side}inlet NOx (ppm)": noisy(inlet, 0.005),
            f"SCR {side}ammonia flow (kg/h)": noisy(ammonia, 0.01),
            f"SCR {side}outlet NOx (ppm)": noisy(outlet, 0.02),
            f"SCR {side}NH3 slip (ppm)": noisy(slip, 0.05),
        }
    table["Stack NOx (ppm)"] = noisy(np.mean(ducts, axis=0), 0.02)
    times = pd.Timestamp("2025-05-20") + pd.to_timedelta(np.round(day * 1440), "min")
    return pd.DataFrame(table, pd.Index(times, name="Time"))


def without(table, *words):
    return table[[name for name in table if not any(word in name for word in words)]]


def assessed(table, **options):
    with catch_warnings(action="ignore", category=api.InputWarning):
        return api.scr(table, **options)


def found(result):
    return [(each["kind"], each["duct"]) for each in result["findings"]]
