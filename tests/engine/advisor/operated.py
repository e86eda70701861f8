"""A simulated boiler whose controls are moved by operators, by loops, or by a coal that no tag shows.

Its equations are known, and unlike those of `engine.simulator`. It describes no real plant. The names match
those of the acceptance cases beside the checkout, so that one judge serves both.
"""

import numpy as np
import pandas as pd

CONTROLS = ("O2", "OFA", "Tilt")
LIMITS = {"O2": (2.7, 4.2), "OFA": (28, 60), "Tilt": (-10, 10)}
HABITS = ("steps", "operator", "ofa_loop", "o2_loop", "tilt_loop", "coal_o2", "coal_tilt", "load_curves")
_ROWS_A_DAY = 720
_SET_POINT = 300
_ANSWERS = {"operator": (1, 0), "ofa_loop": (1, 0.6), "o2_loop": (0, -0.012), "tilt_loop": (2, -0.3)}


def lagged(values, minutes):
    return pd.Series(values).ewm(alpha=1 - np.exp(-2 / minutes), adjust=False).mean().to_numpy(copy=True)


def wander(random, rows, size, hours):
    """Noise of this standard deviation that forgets itself in so many hours."""
    slow = lagged(np.append(0, random.normal(size=3 * rows)), 60 * hours)[-rows:]
    return size * slow / slow.std()


def _biases(random, rows, size, hours):
    """A level that is set anew at random moments."""
    stays = np.ceil(random.exponential(30 * hours, rows)).astype(int)
    return np.repeat(random.uniform(-size, size, rows), stays)[:rows]


def on_curves(load):
    return np.array([3.4 - (load - 450) / 400, 44 + (load - 450) / 40, (450 - load) / 60])


class Boiler:
    def __init__(self, seed):
        self._seed = seed
        self._load, self._air, self._staging, self._tilt, self._dose = np.random.default_rng(seed).uniform(
            0.75, 1.25, 5
        )

    def nox(self, load, o2, ofa, tilt):
        """Steady, on average coal. Staging gains less the further it goes, and more with more air."""
        staging = 0.16 * self._staging * np.exp((44 - ofa) / 40) * (o2 / 3.4) ** 0.5
        shares = 0.4 * self._air * np.log(o2 / 3.4) + staging + 0.003 * self._tilt * tilt
        return _SET_POINT * (0.84 + shares) * (load / 450) ** (0.35 * self._load)

    def co(self, load, o2, ofa, tilt):
        return 20 + 60 * np.exp((2.5 + 0.01 * (ofa - 44) - o2) / 0.22)

    def stack_nox(self, load, inlet, ammonia):
        """Steady, after an SCR that removes 97% at most."""
        ratio = ammonia / (6e-4 * self._dose * inlet * load)
        return inlet * (1 + np.logaddexp(-14 * ratio, -14 * 0.97) / 14)

    def history(self, habit, days=14, seed=0):
        random, rows = np.random.default_rng([seed, self._seed]), days * _ROWS_A_DAY
        shape = np.interp(np.arange(rows) % _ROWS_A_DAY / 30, (0, 5, 9, 19, 24), (380, 370, 520, 540, 380))
        load = lagged(shape + _biases(random, rows, 45, 5), 15)
        coal = wander(random, rows, 5 if habit in ("steps", "load_curves") else 16, 10)
        settings = on_curves(load)
        biases = np.array([_biases(random, rows, size, 5) for size in (0.7, 15, 11)])
        if habit == "coal_o2":
            biases[0] = wander(random, rows, 0.07, 3) - coal / 70
        if habit == "coal_tilt":
            biases[2] = wander(random, rows, 1.5, 3) - coal / 2
        settings += 0 if habit == "load_curves" else biases
        self._answer_nox(habit, load, coal, settings)
        return self._logged(random, load, coal, settings, "2025-05-05")

    def test(self, runs, load=500, seed=1, start="2025-05-21"):
        """A tuning test of `runs`, each {"minutes": ..., "settings": {tag: value}}, while the coal drifts."""
        random, lengths = np.random.default_rng([seed, self._seed, 3]), [run["minutes"] // 2 for run in runs]
        usual = dict(zip(CONTROLS, on_curves(load), strict=True))
        wanted = np.array([[run["settings"].get(name, usual[name]) for name in CONTROLS] for run in runs])
        reached = np.repeat(wanted + random.normal(size=wanted.shape) * (0.03, 0.4, 0.3), lengths, axis=0)
        settings, rows = np.array([lagged(values, 2) for values in reached.T]), sum(lengths)
        loads, coal = load + wander(random, rows, 2.5, 1), wander(random, rows, 4, 10)
        return self._logged(random, loads, coal - coal.mean(), settings, start)

    def _logged(self, random, load, coal, settings, start):
        state, rows = dict(zip(("Load", *CONTROLS), (load, *settings), strict=True)), len(load)
        table = pd.DataFrame(state) + random.normal(size=(rows, 4)) * (1.2, 0.025, 0.15, 0.1)
        table.insert(0, "Time", pd.date_range(start, periods=rows, freq="2min"))
        analysed = np.maximum(np.arange(rows) - 1, 0)
        table["CO"] = lagged(self.co(load, *settings), 3)[analysed] * random.normal(1, 0.08, rows)
        table["NOx"] = lagged(self.nox(load, *settings) + coal, 4)[analysed] + random.normal(0, 2.5, rows)
        return table

    def _answer_nox(self, habit, load, coal, settings):
        """A loop trims its control all the time, and an operator turns the dampers every 40 minutes."""
        if habit not in _ANSWERS:
            return
        place, gain = _ANSWERS[habit]
        own, middle = settings[place], (3.4, 44, 0)[place]
        for row in range(3, len(load)):
            error = self.nox(load[row - 3], *settings[:, row - 3]) + coal[row - 3] - _SET_POINT
            if gain:
                own[row] = 0.92 * own[row - 1] + 0.08 * (middle + gain * error)
            else:
                turn = 6 * np.sign(error) if row % 20 == 0 and abs(error) > 12 else 0
                own[row] = min(max(own[row - 1] + turn, 24), 66)

    def scr_history(self, days=14, seed=0):
        """Ammonia follows the inlet NOx, and is trimmed to a set-point that the shifts change."""
        table = self.history("steps", days, seed).drop(columns="CO").rename(columns={"NOx": "SCR inlet NOx"})
        random, rows = np.random.default_rng([seed, self._seed, 7]), len(table)
        load, inlet = table["Load"].to_numpy(), lagged(table["SCR inlet NOx"], 3)
        feed, wanted = 6e-4 * self._dose * inlet * load, 40 + _biases(random, rows, 12, 10)
        mixing, ratio, stack = np.exp(wander(random, rows, 0.02, 4)), np.full(rows, 0.88), np.full(rows, 40.0)
        for row in range(2, rows):
            ratio[row] = ratio[row - 1] + 3e-4 * (stack[row - 1] - wanted[row])
            reaching = feed[row - 2] * ratio[row - 2] * mixing[row]
            stack[row] = (stack[row - 1] + self.stack_nox(load[row - 2], inlet[row - 2], reaching)) / 2
        table["Ammonia flow"] = feed * ratio + random.normal(0, 0.25, rows)
        table["Stack NOx"] = stack + random.normal(0, 0.8, rows)
        return table
