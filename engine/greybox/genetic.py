"""The genetic algorithm: tournament selection, crossover, mutation, and elitism at every size."""

from collections import Counter
from collections.abc import Iterable
from random import Random
from statistics import median

from engine.core.progress import Progress, Update
from engine.greybox.evolution import Checkpoint
from engine.greybox.fitness import Scorer
from engine.greybox.genome import Genome, Product
from engine.greybox.mutation import Breeder
from engine.greybox.screening import Screen
from engine.greybox.settings import GreyboxSettings

_CROSSOVER_RATE = 0.3
"""The share of children with two parents. Most of the search is by mutation."""
_TOURNAMENT, _BY_SIZE = 2, 0.5
"""Small tournaments keep variety. This share is within one size, so that short equations breed too."""
_SURVIVING = 0.5
"""The parents of the next generation, as a share of the children bred."""
_FURTHER_MUTATION_RATE, _MOST_MUTATIONS = 0.25, 5
"""A child that is already new is sometimes mutated again, since some gains take two changes at once."""
_REPORT_EVERY = 40
"""Children between two chances to stop."""


def evolve(
    scorer: Scorer, settings: GreyboxSettings, checkpoint: Checkpoint, progress: Progress, patience: int
) -> Checkpoint:
    """Breed until `settings.generations` have passed in all, or the last `patience` have gained nothing.

    A checkpoint is reported after each.
    """
    screen = Screen(scorer)
    while (generation := checkpoint.generations) < settings.generations and not checkpoint.has_settled(
        patience
    ):
        # A seed for each generation makes a continued run the same as one that was never stopped.
        breeder = Breeder(screen, settings.max_terms, Random(f"{settings.seed}/{generation}"))
        message = f"Evolving equations: generation {generation + 1} of at most {settings.generations}"
        candidates = {genome: scorer.fitness(genome) for genome in checkpoint.population}
        for number in range(settings.population):
            child = _child(checkpoint.population, breeder)
            candidates[child] = scorer.fitness(child)
            if (number + 1) % _REPORT_EVERY == 0:
                progress(Update(message, generation / settings.generations))
        population = _survivors(candidates, int(settings.population * _SURVIVING))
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
        if child not in parents and random.random() > _FURTHER_MUTATION_RATE:
            break
        child = breeder.mutated(child)
    return child


def _selected(parents: tuple[Genome, ...], random: Random) -> Genome:
    """The winner of a tournament, of all or of one size. The parents come fittest first."""
    if random.random() < _BY_SIZE:
        size = random.choice(parents).size
        parents = tuple(genome for genome in parents if genome.size == size)
    return parents[min(random.randrange(len(parents)) for _ in range(_TOURNAMENT))]


def _form(term: Product) -> tuple[str, ...]:
    return tuple(gene.basis for gene in term)


def _survivors(fitness: dict[Genome, float], places: int) -> tuple[Genome, ...]:
    """The best of every size, then the second best of every size, and so on; returned fittest first.

    Large equations would otherwise crowd out the small ones, which are the front's other end and the
    material for crossover. Every form has its turn before a second that differs only in numbers.
    """
    ranked = sorted(fitness, key=fitness.__getitem__)
    kin: Counter[object] = Counter()
    peers: Counter[object] = Counter()
    turns = {}
    for genome in ranked:
        form = (genome.size, *map(_form, genome.terms))
        kin[form] += 1
        peers[genome.size, kin[form]] += 1
        turns[genome] = (kin[form], peers[genome.size, kin[form]])
    kept = set(sorted(ranked, key=turns.__getitem__)[:places])
    return tuple(genome for genome in ranked if genome in kept)
