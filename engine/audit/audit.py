"""Everything that a cleaner-production audit holds."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from engine.audit.ahp.panel import Panel
from engine.audit.index import IndexSystem
from engine.audit.lssvm.evaluator import Evaluator, EvaluatorSettings
from engine.audit.plants.rows import PlantYear, checked_rows, value_table
from engine.audit.scoring.scale import Scale
from engine.core.arrays import BoolArray, FloatArray
from engine.data.dataset import name_key


@dataclass(frozen=True)
class Measure:
    """An improvement measure: it would bring one indicator of one plant-year to `value`."""

    title: str
    plant: str
    year: int
    indicator: str
    """The indicator's key."""
    value: float


@dataclass(frozen=True)
class SignOff:
    """What the report's first page says about who audited what. Empty fields are left to fill in."""

    title: str = ""
    auditor: str = ""
    organisation: str = ""
    date: str = ""


@dataclass(frozen=True, eq=False)
class Audit:
    index: IndexSystem = field(default_factory=IndexSystem)
    panel: Panel = field(default_factory=Panel)
    rows: tuple[PlantYear, ...] = ()
    files: tuple[str, ...] = ()
    """The names of the files that rows were imported from."""
    scale: Scale | None = None
    """None until the audit is first scored."""
    measures: tuple[Measure, ...] = ()
    evaluator_settings: EvaluatorSettings = field(default_factory=EvaluatorSettings)
    evaluator: Evaluator | None = None
    sign_off: SignOff = field(default_factory=SignOff)

    @property
    def is_empty(self) -> bool:
        return not (self.index.criteria or self.rows)

    @property
    def simulated(self) -> bool:
        """Whether any value or judgment is simulated."""
        return self.panel.simulated or any(row.simulated for row in self.rows)

    @property
    def plants(self) -> list[str]:
        return sorted({row.plant for row in self.rows}, key=name_key)

    @property
    def years(self) -> list[int]:
        return sorted({row.year for row in self.rows})

    @cached_property
    def positions(self) -> dict[tuple[str, int], int]:
        """The position of each row, by its `identity`."""
        return {row.identity: at for at, row in enumerate(self.rows)}

    @property
    def values(self) -> FloatArray:
        """Rows by indicators, NaN where missing or not applicable."""
        return self._table[0]

    @property
    def applicable(self) -> BoolArray:
        return self._table[1]

    @cached_property
    def _table(self) -> tuple[FloatArray, BoolArray]:
        return value_table(self.rows, [indicator.key for indicator in self.index.indicators])

    def with_rows(self, rows: Iterable[PlantYear]) -> "Audit":
        """With these rows in place of the present ones. An emptied audit forgets what came of its rows."""
        if checked := checked_rows(rows):
            return replace(self, rows=checked)
        return Audit(self.index, self.panel, sign_off=self.sign_off)
