"""The committee of a trained model, one member at a time."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.core.text import counted
from engine.networks.network import Network
from engine.networks.wiring import wiring_of
from engine.study.trained import TrainedModel
from gui.widgets.controls import label, plain_tip, row
from gui.widgets.form import Choice
from gui.workspaces.networks.diagram import Diagram


class NetworkPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._model: TrainedModel | None = None
        self.members, self.diagram = Choice(), Diagram()
        self.members.setMinimumContentsLength(48)
        self.members.setAccessibleName("Member")
        self.members.setToolTip(
            plain_tip("The prediction is the average of these networks. Pick one to see it.")
        )
        self.members.chosen.connect(self._draw)
        layout = QVBoxLayout(self)
        layout.addWidget(row(label("Committee"), self.members, None))
        layout.addWidget(self.diagram, 1)

    def show_model(self, model: TrainedModel | None) -> None:
        self._model = model
        members = zip(model.delivered.members, model.delivered.shares, strict=True) if model else ()
        self.members.offer(
            {
                place: f"Member {place + 1}: {_size(member)}, {share:.0%} of the prediction"
                for place, (member, share) in enumerate(members)
                if isinstance(member, Network)
            }
        )
        self._draw()

    def _draw(self) -> None:
        model = self._model
        if model is None or not isinstance(member := model.delivered.members[self.members.value], Network):
            self.diagram.show_wiring(None)
            return
        wiring = wiring_of(member)
        sources = [
            _delayed(model.input_tags[column].name, delays) for column, delays in wiring.delays.items()
        ]
        if wiring.order:
            sources.append(_delayed(model.target, tuple(range(1, wiring.order + 1))))
        self.diagram.show_wiring(wiring, sources, model.target)


def _size(member: Network) -> str:
    return counted(member.nodes, "hidden node") if member.nodes else "linear"


def _delayed(name: str, delays: tuple[int, ...]) -> str:
    """'O2 (t, t−2)', or just the name for an input that is read without delay."""
    times = ", ".join(f"t−{delay}" if delay else "t" for delay in delays)
    return name if delays == (0,) else f"{name} ({times})"
