"""Simulated exports of a small station, whose units differ plainly in their NOx."""

import numpy as np
import pandas as pd

LEVELS = {"U1": 100, "U2": 300, "U3": 500}


def unit_table(unit, month=3, rows=300):
    random = np.random.default_rng([LEVELS[unit], month])
    load, oxygen = random.uniform(300, 600, rows), random.uniform(2.5, 5, rows)
    nox = LEVELS[unit] + 0.1 * load + 10 * oxygen + random.normal(0, 1, rows)
    time = pd.date_range(f"2025-{month:02}-01", periods=rows, freq="h", name="Time")
    return pd.DataFrame({"Load (MW)": load, "O2 (%)": oxygen, "NOx (mg/Nm3)": nox}, time).round(2)


def station_table(units=("U1", "U2"), month=3, spelt=str):
    table = pd.concat([unit_table(unit, month).add_prefix(f"{spelt(unit)} ") for unit in units], axis=1)
    table["Ambient temperature (°C)"] = np.random.default_rng(month).normal(15, 3, len(table)).round(1)
    return table


def long_table(units=("U1", "U2"), month=3):
    return pd.concat([unit_table(unit, month).assign(Unit=unit) for unit in units])


def written(table, path):
    table.to_csv(path)
    return path
