"""The record from which a study can be repeated: version, sources, settings and seeds."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime
from typing import Any

from engine.core.version import VERSION
from engine.data.plant import PlantData
from engine.reports.sheet import Sheet
from engine.study.trained import TrainedModel


def write_record(sheet: Sheet, plant: PlantData, models: Iterable[TrainedModel]) -> None:
    sheet.title("Record", "The same files, settings and seeds give the same models.")
    sources = "Simulated by Fluewise" if plant.dataset.simulated else ", ".join(plant.summary.files)
    options = {name: value for name, value in asdict(plant.options).items() if value}
    sheet.facts(
        [
            ("Written", datetime.now().replace(microsecond=0)),
            ("By", f"Fluewise {VERSION}"),
            ("Sources", sources),
            ("Import options", _spelled(options) if options else "None set"),
        ]
    )
    for model in models:
        sheet.heading(f"'{model.name}', a model of {model.target}")
        periods = model.periods
        sheet.facts(
            [
                ("Inputs", ", ".join(model.recipe.inputs)),
                ("Training rows", f"1 to {periods.validation_start:,}"),
                ("Validation rows", f"{periods.validation_start + 1:,} to {periods.test_start:,}"),
                ("Test rows", f"{periods.test_start + 1:,} to {len(model.signals):,}"),
                ("Settings", _spelled(asdict(model.settings))),
                ("Data fingerprint", model.data_fingerprint),
            ]
        )


def _spelled(value: Any) -> str:
    match value:
        case dict():
            return "; ".join(f"{name.replace('_', ' ')}: {_spelled(item)}" for name, item in value.items())
        case tuple() | list():
            return f"({', '.join(map(_spelled, value))})" if value else "none"
        case None:
            return "automatic"
        case bool():
            return "yes" if value else "no"
        case _:
            return str(value)
