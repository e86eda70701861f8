"""The settings on the left of the Grey box tab."""

from engine.greybox.settings import LIMITS
from gui.widgets.form import Form


def add_settings(form: Form) -> None:
    form.number(
        "max_terms",
        "Most terms",
        "The longest equation to try. The shortest that does as well as the best is adopted.",
        LIMITS["max_terms"],
    )
    form.check(
        "dynamic",
        "Allow delays and lags",
        "Lets the output answer late and gradually, as it does through ducts and an analyser. "
        "Untick it where the rows are separate test points.",
    )
    advanced = form.fold()
    advanced.number(
        "generations",
        "Generations",
        "How many rounds of breeding to run. More may find a better equation, and take longer.",
        LIMITS["generations"],
    )
    advanced.number(
        "population", "Population", "How many equations are bred in each round.", LIMITS["population"]
    )
    advanced.number(
        "max_delay",
        "Longest delay",
        "The furthest back that a tag is read. Automatic is about half an hour, or 30 rows without a clock.",
        LIMITS["max_delay"],
        unit="rows",
        none="Automatic",
    )
    advanced.number(
        "seed", "Seed", "The same seed gives the same equation. Try others to see what holds.", LIMITS["seed"]
    )
