"""The settings on the left of the Grey box tab."""

from engine.greybox.settings import MOST_DELAY, MOST_TERMS
from gui.widgets.form import Form


def add_settings(form: Form) -> None:
    form.number(
        "max_terms",
        "Most terms",
        "The longest equation to try. Shorter ones are tried too, and the shortest that does as well is adopted.",
        (1, MOST_TERMS),
    )
    form.check(
        "dynamic",
        "Allow delays and lags",
        "Lets the output answer late and gradually, as it does through ducts and an analyser. "
        "Untick it for test points or hourly means.",
    )
    advanced = form.fold()
    advanced.number(
        "generations",
        "Generations",
        "How many rounds of breeding to run. More find a better equation, and take longer.",
        (1, 100_000),
    )
    advanced.number("population", "Population", "How many new equations are tried in each round.", (20, 2000))
    advanced.number(
        "max_delay",
        "Longest delay",
        "The furthest back that a tag is read. Automatic is half an hour, or 30 rows where there is no clock.",
        (0, MOST_DELAY),
        unit="rows",
        none="Automatic",
    )
    advanced.number(
        "seed", "Seed", "The same seed gives the same equation. Try another to see what holds.", (0, 1e6)
    )
