"""The genetic algorithm: tournament selection, crossover, mutation, and elitism at every size."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from random import Random
from statistics import median

from engine.core.progress import Progress, Update
from engine.greybox.evolution import Checkpoint
from engine.greybox.fitness import Scorer
from engine.greybox.genome import Genome
from engine.greybox.mutation import Breeder
from engine.greybox.screening import Screen
from engine.greybox.settings import GreyboxSettings

_CROSSOVER_RATE = 0.3
"""The share of children with two parents. Most of the search is by mutation."""
_MOST_MUTATIONS = 5
"""A child is mutated until it is new, which among few elements it may never be."""
_REPORT_EVERY = 40
"""Children between two chances to stop."""


def evolve(
    scorer: Scorer, settings: GreyboxSettings, checkpoint: Checkpoint, progress: Progress, patience: int
) -> Checkpoint:
    """Breed up to `settings.generations`, or until `patience` gain nothing. Each reports its checkpoint."""
    screen = Screen(scorer)
    while checkpoint.generations < settings.generations and not checkpoint.has_settled(patience):
        generation = checkpoint.generations
        # A seed for each generation makes a continued run the same as one that was never stopped.
        breeder = Breeder(screen, settings.max_terms, Random(f"{settings.seed}/{generation}"))
        message = f"Evolving equations: generation {generation + 1} of at most {settings.generations}"
        candidates = {genome: scorer.fitness(genome) for genome in checkpoint.population}
        for number in range(settings.population):
            child = _child(checkpoint.population, breeder)
            candidates[child] = scorer.fitness(child)
            if (number + 1) % _REPORT_EVERY == 0:
                progress(Update(message, generation / settings.generations))
        population = _survivors(candidates, settings.population // 2)
        checkpoint = Checkpoint(
            checkpoint.problem,
            population,
            (*checkpoint.best, scorer(population[0]).fitness),
            (*checkpoint.median, median(candidates.values())),
            tuple((genome.size, scorer(genome).error) for genome in front_of(population, scorer)),
        )
        progress(Update(message, (generation + 1) / settings.generations, checkpoint))
    return checkpoint


def front_of(genomes: Iterable[Genome], scorer: Scorer) -> list[Genome]:
    """The fittest of each size, smallest first, leaving out any that a smaller one matches in error."""
    front: list[Genome] = []
    for genome in sorted(genomes, key=lambda genome: (genome.size, scorer(genome).fitness)):
        if not front or (genome.size > front[-1].size and scorer(genome).error < scorer(front[-1]).error):
            front.append(genome)
    return front


def _child(parents: tuple[Genome, ...], breeder: Breeder) -> Genome:
    random = breeder.random
    if not parents:
        return breeder.fresh(random.randint(1, breeder.max_terms))
    child = _selected(parents, random)
    if random.random() < _CROSSOVER_RATE:
        child = breeder.crossed(child, _selected(parents, random))
    for _ in range(_MOST_MUTATIONS):
        if child not in parents:
            break
        child = breeder.mutated(child)
    return child


def _selected(parents: tuple[Genome, ...], random: Random) -> Genome:
    """The winner of a tournament of two, which keeps variety. The parents come fittest first."""
    return parents[min(random.choices(range(len(parents)), k=2))]


def _survivors(fitness: dict[Genome, float], places: int) -> tuple[Genome, ...]:
    """The best of every size, then the second best of every size, and so on; returned fittest first.

    Large equations would otherwise crowd out the small ones, which are the front's other end and the
    material for crossover.
    """
    ranked = sorted(fitness, key=fitness.__getitem__)
    turns: defaultdict[int, Iterator[int]] = defaultdict(count)
    kept = set(sorted(ranked, key=lambda genome: next(turns[genome.size]))[:places])
    return tuple(genome for genome in ranked if genome in kept)
