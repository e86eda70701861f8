"""What the genetic algorithm gains over greedy selection and random search with as many scores.

All three draw on the same library and are scored and polished in the same way. The rivals draw terms blindly.
"""

from dataclasses import replace
from random import Random

import numpy as np

from engine.core.progress import silent
from engine.greybox.evolution import Checkpoint
from engine.greybox.front import fitted, polish, trials_of
from engine.greybox.genetic import evolve
from engine.greybox.genome import Gene, Genome, genome_of
from engine.greybox.settings import GreyboxSettings
from engine.greybox.train import make_scorer
from tests.benchmarks.protocols import gas_turbine
from tests.engine.greybox.planted import TRUE_READS, planted, reads


def random_term(library, random):
    codes = random.choices(list(library.functions), k=random.choice((1, 1, 1, 2, 2, 3)))
    delays = (int((library.max_delay + 1) * random.random() ** 3) for _ in codes)
    return [Gene(code, next(delays), random.choice(library.functions[code].constants)) for code in codes]


def random_search(scorer, most_terms, random, evaluations):
    while len(scorer.scores) < evaluations:
        lags = random.choices(scorer.library.time_constants, k=random.randrange(3))
        terms = range(random.randint(1, most_terms - len(lags)))
        scorer(genome_of([random_term(scorer.library, random) for _ in terms], lags))


def greedy_selection(scorer, most_terms, random, evaluations):
    """Add the best of many random terms and lags, tune the equation, and go on without taking a term back."""
    genome = Genome(())
    for step in range(1, most_terms + 1):
        lags = scorer.library.time_constants if genome.terms and len(genome.time_constants) < 2 else ()
        tried = [genome_of(genome.terms, (*genome.time_constants, lag)) for lag in lags]
        tried.append(genome_of([*genome.terms, random_term(scorer.library, random)], genome.time_constants))
        while len(scorer.scores) < evaluations * step / most_terms:
            tried.append(
                genome_of([*genome.terms, random_term(scorer.library, random)], genome.time_constants)
            )
            scorer(tried[-1])
        larger = [candidate for candidate in tried if candidate.size > genome.size]
        genome = polish(min(larger, key=scorer.fitness), scorer, silent)


def contest(signals, seed):
    """For each method: the evaluations, the best fitness, and that equation's validation error and form."""
    settings, start = GreyboxSettings(seed=seed), len(signals) * 3 // 4
    first = Checkpoint("", (), (), (), ())
    scorer = make_scorer(signals, start, settings)
    checkpoint = evolve(scorer, settings, first, silent, patience=settings.generations)
    evaluations, results = len(scorer.scores), {}
    for rival in (None, greedy_selection, random_search):
        if rival:
            scorer = make_scorer(signals, start, settings)
            rival(scorer, settings.max_terms, Random(seed), evaluations)
        best = polish(min(scorer.scores, key=scorer.fitness), scorer, silent)
        (trial,) = trials_of(replace(checkpoint, population=(best,)), scorer, signals, silent)
        equation = fitted(best, scorer, signals)
        results[rival.__name__ if rival else "genetic"] = (
            evaluations,
            scorer.fitness(best),
            trial.error,
            equation,
        )
    return results


def main():
    turbine = gas_turbine()[1]
    problems = {
        "known equation": (planted, 3),
        "gas turbine 2011-12": (lambda _: turbine.signals(turbine.training), 2),
    }
    for name, (signals_for, seeds) in problems.items():
        contests = [contest(signals_for(seed), seed) for seed in range(seeds)]
        print(f"{name}, means of {seeds} seeds:")
        for method in contests[0]:
            evaluations, fitness, errors, equations = zip(
                *(results[method] for results in contests), strict=True
            )
            exact = sum(reads(equation) == TRUE_READS for equation in equations)
            print(
                f"  {method:17} {np.mean(evaluations):,.0f} evaluations, fitness {np.mean(fitness):.3f}, "
                f"validation RMSE {np.mean(errors):.3f}, "
                f"{np.mean([equation.size for equation in equations]):.1f} terms"
                + (f", right tags and delays {exact} times" if signals_for is planted else ""),
                flush=True,
            )


if __name__ == "__main__":
    main()
