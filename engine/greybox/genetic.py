"""The genetic algorithm: tournament selection, crossover, mutation, and elitism at every size."""

from collections import Counter
from collections.abc import Iterable
from random import Random
from statistics import median

from engine.core.progress import Progress, Update
from engine.greybox.evolution import Checkpoint
from engine.greybox.genome import Genome
from engine.greybox.scoring import Scorer
from engine.greybox.settings import GreyboxSettings
from engine.greybox.variation import Breeder

_CROSSOVER_RATE = 0.3
_TOURNAMENT = 2
_SURVIVING = 0.5


def evolve(
    scorer: Scorer, settings: GreyboxSettings, checkpoint: Checkpoint, progress: Progress
) -> Checkpoint:
    """Breed until `settings.generations` have passed in all, reporting a checkpoint after each."""
    for generation in range(checkpoint.generations, settings.generations):
        # A seed for each generation makes a continued run the same as one that was never stopped.
        breeder = Breeder(scorer.library, settings.max_terms, Random(f"{settings.seed}/{generation}"))
        message = f"Evolving equations: generation {generation + 1} of {settings.generations}"
        candidates = dict.fromkeys(checkpoint.population)
        for number in range(settings.population):
            candidates[_child(checkpoint.population, breeder)] = None
            if number % 40 == 39:
                progress(Update(message, generation / settings.generations))
        population = _survivors(candidates, scorer, int(settings.population * _SURVIVING))
        checkpoint = Checkpoint(
            checkpoint.problem,
            population,
            (*checkpoint.best, scorer(population[0]).fitness),
            (*checkpoint.median, median(scorer(genome).fitness for genome in candidates)),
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

    def select() -> Genome:
        return parents[min(random.randrange(len(parents)) for _ in range(_TOURNAMENT))]

    child = select()
    if random.random() < _CROSSOVER_RATE:
        child = breeder.crossed(child, select())
    for _ in range(5):
        if child not in parents and random.random() < 0.75:
            break
        child = breeder.mutated(child)
    return child


def _survivors(candidates: Iterable[Genome], scorer: Scorer, places: int) -> tuple[Genome, ...]:
    """The best of every size, then the second best of every size, and so on; returned fittest first.

    Large equations would otherwise crowd out the small ones, which are the front's other end and the
    material for crossover. Of candidates that differ only in constants and delays, one goes before any second.
    """
    ranked = sorted(candidates, key=lambda genome: scorer(genome).fitness)
    kin: Counter[object] = Counter()
    peers: Counter[object] = Counter()
    turns = {}
    for genome in ranked:
        form = (genome.size, *(tuple(gene.offer for gene in term) for term in genome.terms))
        kin[form] += 1
        peers[genome.size, kin[form]] += 1
        turns[genome] = (kin[form], peers[genome.size, kin[form]])
    kept = set(sorted(ranked, key=turns.__getitem__)[:places])
    return tuple(genome for genome in ranked if genome in kept)
