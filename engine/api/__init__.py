"""Every command as a function for scripts: `from engine import api`. The manual's page is docs/python.md.

A keyword is the command's option of that name. Bad input raises `InputError`, and each warning that the
command prints is issued as an `InputWarning`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from engine.core.errors import InputError, InputWarning

# No module is named like a function here, since importing it would hide the function.
_HOMES = {
    "engine.api.advisor": ("advise", "monitor"),
    "engine.api.cleaner_production": ("ahp", "audit"),
    "engine.api.compliance": ("emissions", "permit"),
    "engine.api.explanations": ("explain",),
    "engine.api.inspection": ("inspect",),
    "engine.api.logbook": ("log",),
    "engine.api.new_export": ("update",),
    "engine.api.nowcasting": ("nowcast",),
    "engine.api.prediction": ("predict",),
    "engine.api.projects": ("example", "export", "load", "report", "save"),
    "engine.api.reactors": ("scr",),
    "engine.api.removal": ("remove",),
    "engine.api.result": ("Result",),
    "engine.api.study": ("fit", "fit_result"),
    "engine.api.tuning": ("curves", "evaluate", "plan"),
    "engine.project.project": ("Project",),
}

if TYPE_CHECKING:
    from engine.api.advisor import advise, monitor
    from engine.api.cleaner_production import ahp, audit
    from engine.api.compliance import emissions, permit
    from engine.api.explanations import explain
    from engine.api.inspection import inspect
    from engine.api.logbook import log
    from engine.api.new_export import update
    from engine.api.nowcasting import nowcast
    from engine.api.prediction import predict
    from engine.api.projects import example, export, load, report, save
    from engine.api.reactors import scr
    from engine.api.removal import remove
    from engine.api.result import Result
    from engine.api.study import fit, fit_result
    from engine.api.tuning import curves, evaluate, plan
    from engine.project.project import Project
else:

    def __getattr__(name: str) -> object:
        """Load a command when it is first used, so that none waits for the others' code."""
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "InputError",
    "InputWarning",
    "Project",
    "Result",
    "advise",
    "ahp",
    "audit",
    "curves",
    "emissions",
    "evaluate",
    "example",
    "explain",
    "export",
    "fit",
    "fit_result",
    "inspect",
    "load",
    "log",
    "monitor",
    "nowcast",
    "permit",
    "plan",
    "predict",
    "remove",
    "report",
    "save",
    "scr",
    "update",
]
