"""Every command as a function for scripts: `from engine import api`. The manual's page is docs/python.md.

A keyword is the command's option of that name. Bad input raises `InputError`, and each warning that the
command prints is issued as an `InputWarning`.
"""

from engine.api.advisor import advise, monitor
from engine.api.cleaner_production import ahp, audit
from engine.api.emissions import emissions
from engine.api.projects import example, export, load, report, save
from engine.api.result import Result
from engine.api.study import fit, fit_result, inspect, predict
from engine.api.tuning import curves, evaluate, plan
from engine.api.update import update
from engine.core.errors import InputError, InputWarning
from engine.project.project import Project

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
    "export",
    "fit",
    "fit_result",
    "inspect",
    "load",
    "monitor",
    "plan",
    "predict",
    "report",
    "save",
    "update",
]
