"""Why training stopped and what it fell back to, in the user's words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from engine.core.text import counted, quoted
from engine.data.signals import Signals
from engine.networks.committee import Candidate
from engine.networks.fit import PruningStep, Structure, Verdict
from engine.networks.record import Record
from engine.networks.settings import NetworkSettings, PruningTest

LINEAR = "The linear model is solved directly, so it has no training steps and nothing to prune."
SPARSE_TARGET = (
    "A NARX network needs measurements on consecutive rows, and there are too few. The linear model is used "
    "instead; a recurrent network does not need them."
)

_REJECTIONS = {
    Verdict.FAILED: "failed the F-test",
    Verdict.FAILED_TWICE: "failed the F-test and was worse on the validation period",
    Verdict.VALIDATES_WORSE: "was worse on the validation period",
    Verdict.FITS_WORSE: "had over twice the squared training error",
}


def on_pruning(steps: Sequence[PruningStep], settings: NetworkSettings) -> Iterator[str]:
    if not steps or settings.pruning == PruningTest.NONE:
        return
    nodes = min(step.nodes for step in steps if step.verdict.accepted)
    if nodes == 1:
        yield "Pruning reached one hidden node, the fewest there can be."
    else:
        reason = next(_REJECTIONS[step.verdict] for step in steps if step.nodes < nodes)
        yield f"Pruning stopped at {nodes} hidden nodes, because a network with {nodes - 1} {reason}."


def on_candidates(candidates: Sequence[Candidate]) -> tuple[str, ...]:
    (usual, times), *others = Counter(candidate.stop for candidate in candidates).most_common()
    stopped = f"Training stopped because {usual}"
    if others:
        stopped += f" ({counted(times, 'network')})"
        stopped += "".join(f", or because {stop} ({times})" for stop, times in others)
    faults = [candidate.instability for candidate in candidates if candidate.instability]
    if not faults:
        return (f"{stopped}.",)
    if len(faults) == len(candidates):
        return f"{stopped}.", f"The network is unstable: it {faults[0]}. The linear model is used instead."
    return (
        f"{stopped}.",
        f"Unstable networks were left out of the committee: {len(faults)} of {len(candidates)}.",
    )


def on_share(share: float) -> Iterator[str]:
    if share:
        yield f"The linear model makes up {share:.0%} of the prediction, which steadies it on new data."


def on_inputs(signals: Signals, record: Record, structure: Structure) -> Iterator[str]:
    used = {lag.input for lag in structure.lags}
    unused = [(column, tag.name) for column, tag in enumerate(signals.input_tags) if column not in used]
    if idle := [name for column, name in unused if column not in record.inputs]:
        yield f"Left out, as constant or a copy of another input: {quoted(idle)}."
    if weak := [name for column, name in unused if column in record.inputs]:
        yield f"Left out, as adding least among so many inputs: {quoted(weak)}."
