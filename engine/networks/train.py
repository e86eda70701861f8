"""Training a network kind: the search on training and validation rows, and the refit on all rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from engine.core.blas import on_one_thread
from engine.core.progress import Progress, portion
from engine.core.text import counted, listed, quoted
from engine.data.signals import Signals
from engine.models.lags import Lag
from engine.models.model import Kind, Model, Search
from engine.models.ridge import FOLDS
from engine.networks.batch import Batch
from engine.networks.ensemble import (
    Candidate,
    committee_of,
    held_out_run,
    instability_of,
    linear_candidates,
    linear_share,
    refit_weights,
    retrained,
    train_candidates,
)
from engine.networks.fit import REJECTIONS, NetworkFit, PruningStep, Structure, Trace
from engine.networks.lag_selection import Known, choose_structure, retuned
from engine.networks.levenberg_marquardt import Stop
from engine.networks.linear import ALL_FOLDS, VALIDATION_FOLD, FoldedRows, LinearFit, varying_inputs
from engine.networks.network import Network
from engine.networks.pruning import prune
from engine.networks.settings import NetworkSettings, PruningTest
from engine.networks.trainer import Trainer
from engine.networks.weight_decay import choose_decay

_FEWEST_NARX_ROWS = 3
"""In each fold, since every fold is both trained on and held out."""
_LINEAR_NOTE = "The linear model is solved directly, so it has no training steps and nothing to prune."
_SPARSE_NOTE = (
    "A NARX network needs measurements on consecutive rows, and there are too few. The linear model is used "
    "instead; a recurrent network does not need them."
)
_KNOWN: WeakKeyDictionary[Signals, dict[int, Known]] = WeakKeyDictionary()
"""What lag selection has worked out, by the validation period's start, for as long as the signals live."""

_STOPS = {
    Stop.SETTLED: "the error had stopped falling",
    Stop.MINIMUM: "no step could lower the error further",
    Stop.STEPS: "the allowed number of steps was reached",
}


@on_one_thread()
def search(
    signals: Signals, validation_start: int, settings: NetworkSettings, progress: Progress
) -> NetworkFit:
    """Choose delays, weight decay and size, and train a committee, on signals without the test period."""
    settings.check()
    linear = starting_fit(signals, validation_start, settings, portion(progress, 0.0, 0.1))
    folded, structure = linear.folded, linear.structure
    found = _linear_model(linear, settings)
    weight_decay, trace = None, Trace(np.empty(0), np.empty(0), ())
    if settings.kind == Kind.NARX and is_sparse(linear):
        found = replace(found, notes=(_SPARSE_NOTE,))
    elif settings.kind != Kind.LINEAR:
        trainer = Trainer(linear, settings)
        weight_decay = settings.weight_decay
        if weight_decay is None:
            weight_decay = choose_decay(trainer, portion(progress, 0.1, 0.35))
        nodes, trace = prune(trainer, weight_decay, portion(progress, 0.35, 0.65))
        found = _networks(trainer, nodes, weight_decay, found, portion(progress, 0.65, 1.0))
    held_out = np.full(len(signals), np.nan)
    held_out[folded.rows] = np.where(
        linear.scored | (folded.folds == VALIDATION_FOLD), found.held_out, np.nan
    )
    said = (
        *_pruning_notes(trace.pruning, settings),
        *found.notes,
        *_form_notes(structure, signals),
        *input_notes(signals, folded.inputs, linear.network(ALL_FOLDS).lags),
    )
    return NetworkFit(Search(found.model, held_out, said), settings, structure, weight_decay, trace)


def starting_fit(
    signals: Signals, validation_start: int, settings: NetworkSettings, progress: Progress
) -> LinearFit:
    """The linear model on the delays and time constants that suit the kind."""
    folded = FoldedRows.of(signals, varying_inputs(signals), validation_start)
    known = _KNOWN.setdefault(signals, {}).setdefault(validation_start, {})
    return LinearFit.of(folded, choose_structure(folded, settings, progress, known))


@on_one_thread()
def refit(fit: NetworkFit, signals: Signals, progress: Progress) -> Model[Network]:
    """The same structure on all rows; the search's own model if most refitted networks are unstable."""
    model = fit.search.model
    folded = FoldedRows.of(signals, tuple(model.inputs))
    linear = LinearFit.of(folded, retuned(fit.structure, folded, fit.settings, progress))
    if model.kind == Kind.LINEAR or fit.weight_decay is None:
        size = len(model.members)
        return committee_of(
            Kind.LINEAR, [linear.network(refit_weights(place, size)) for place in range(size)]
        )
    members = [member for member in model.members if member.nodes]
    networks = retrained(Trainer(linear, fit.settings), members, fit.weight_decay, progress)
    stable = [network for network in networks if not instability_of(network, signals)]
    if 2 * len(stable) < len(networks):
        return model
    return _mixed(model.kind, stable, linear, sum(model.shares[len(members) :]))


def is_sparse(linear: LinearFit) -> bool:
    """NARX learns from runs of measurements, which a target sampled now and then does not have."""
    batch = Batch.one_step(linear)
    return bool(np.bincount(batch.folds[batch.weights > 0], minlength=FOLDS).min() < _FEWEST_NARX_ROWS)


def _linear_model(linear: LinearFit, settings: NetworkSettings) -> Search[Network]:
    candidates = linear_candidates(linear)
    networks = [candidate.network for candidate in candidates[: settings.committee]]
    model = committee_of(Kind.LINEAR, networks if len(networks) > 1 else [linear.network(ALL_FOLDS)])
    return Search(model, held_out_run(candidates, linear.folded), (_LINEAR_NOTE,))


def _networks(
    trainer: Trainer, nodes: int, weight_decay: float, linear: Search[Network], progress: Progress
) -> Search[Network]:
    """The committee of the stable networks, or the linear model where there is none."""
    folded, kind = trainer.linear.folded, trainer.settings.kind
    candidates = train_candidates(trainer, nodes, weight_decay, progress)
    stable = [candidate for candidate in candidates if not candidate.instability]
    said = tuple(_candidate_notes(candidates))
    if not stable:
        return replace(linear, notes=said)
    run = held_out_run(stable, folded)
    # A committee set by hand has the members that were asked for, and no other.
    share = 0.0 if trainer.settings.committee else linear_share(run, linear.held_out, trainer.linear)
    # A fold whose networks all proved unstable counts with the model that would have taken their place.
    lost = np.isin(folded.folds, [candidate.fold for candidate in candidates]) & np.isnan(run)
    held_out = np.where(lost, linear.held_out, run + share * (linear.held_out - run))
    model = _mixed(kind, [candidate.network for candidate in stable], trainer.linear, share)
    if share:
        said += (f"The linear model makes up {share:.0%} of the prediction, which steadies it on new data.",)
    return Search(model, held_out, said)


def _mixed(kind: Kind, networks: Sequence[Network], linear: LinearFit, share: float) -> Model[Network]:
    if not share:
        return committee_of(kind, networks)
    shares = (*[(1 - share) / len(networks)] * len(networks), share)
    return Model(kind, (*networks, linear.network(ALL_FOLDS)), shares)


def _form_notes(structure: Structure, signals: Signals) -> Iterator[str]:
    if names := dict.fromkeys(ratio.name_in(signals) for ratio in structure.ratios):
        yield f"Besides the tags, it reads {listed(names)}."
    if structure.transform:
        yield f"It fits the logarithm of '{signals.target_tag.title}', so the inputs' effects multiply."


def _pruning_notes(steps: Sequence[PruningStep], settings: NetworkSettings) -> Iterator[str]:
    if not steps or settings.pruning == PruningTest.NONE:
        return
    nodes = min(step.nodes for step in steps if step.verdict.accepted)
    if nodes == 1:
        yield "Pruning reached one hidden node, the fewest there can be."
    else:
        reason = next(REJECTIONS[step.verdict] for step in steps if step.nodes < nodes)
        yield f"Pruning stopped at {nodes} hidden nodes, because a network with {nodes - 1} {reason}."


def _candidate_notes(candidates: Sequence[Candidate]) -> Iterator[str]:
    (usual, times), *others = Counter(_STOPS[candidate.stop] for candidate in candidates).most_common()
    stopped = f"Training stopped because {usual}"
    if others:
        stopped += f" ({counted(times, 'network')})"
        stopped += "".join(f", or because {stop} ({times})" for stop, times in others)
    faults = [candidate.instability for candidate in candidates if candidate.instability]
    yield f"{stopped}."
    if len(faults) == len(candidates):
        yield f"The network is unstable: it {faults[0]}. The linear model is used instead."
    elif faults:
        yield f"Unstable networks were left out of the committee: {len(faults)} of {len(candidates)}."


def input_notes(signals: Signals, varying: Sequence[int], lags: Sequence[Lag]) -> Iterator[str]:
    used = {lag.input for lag in lags}
    unused = [(column, tag.title) for column, tag in enumerate(signals.input_tags) if column not in used]
    if idle := [name for column, name in unused if column not in varying]:
        yield f"Left out, as constant or a copy of another input: {quoted(idle)}."
    if weak := [name for column, name in unused if column in varying]:
        yield f"Left out, as adding least among so many inputs: {quoted(weak)}."
