"""Finding and running a subcommand. Its work is done by the function of the same name in `engine.api`."""

import io
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, NoReturn
from warnings import catch_warnings

from engine.cli.wildcards import with_wildcards_expanded
from engine.core.errors import InputError, InputWarning
from engine.core.version import VERSION


class _Command(NamedTuple):
    """`module`, in this package, has a function `add_NAME(parser)` that adds the arguments and `run`."""

    module: str
    summary: str
    details: str = ""


COMMANDS = {
    "example": _Command(
        "projects", "Build the example project: a simulated boiler's NOx study, and a simulated audit."
    ),
    "inspect": _Command(
        "study",
        "Show what is in export files, and how they were read.",
        "Several files are recordings of one plant, matched by tag name.",
    ),
    "emissions": _Command(
        "emissions",
        "Check a pollutant against the permit's limits, and add up its tonnes. No project is needed.",
        "Means are taken over the time that the unit ran. What has too few readings is 'not checked'.",
    ),
    "permit": _Command(
        "emissions",
        "Show a project's permit or an example, or save it as a table that can be edited in Excel.",
    ),
    "scr": _Command(
        "scr",
        "Assess an SCR or SNCR: its ducts, slip, catalyst and set-point. No model is needed.",
        "The set-point needs the permit, which a project brings with it.",
    ),
    "explain": _Command(
        "explain",
        "Say why a tag was high or low, against ordinary operation at like load. No model is needed.",
    ),
    "fit": _Command(
        "study",
        "Train a model of a tag on plant data, and save it in a project.",
        "The last fifth of the rows is kept back to test the model, which is then refitted on all of them.",
    ),
    "predict": _Command(
        "study",
        "Apply a project's chosen model to new files, and write a prediction for each row.",
        "The model runs free, and never reads the target, unless one of three options lets it.",
    ),
    "nowcast": _Command(
        "nowcast",
        "Estimate the NOx that enters the SCR now, before its analyser shows it.",
        "It is learnt from the project's record, and reads no later row. The project is not changed.",
    ),
    "monitor": _Command(
        "advisor",
        "Watch new files with a project's chosen model, and list what needs attention.",
        "The events are shifts of NOx, frozen or disagreeing sensors, extrapolation, and breaches of the "
        "permit. The project is not changed.",
    ),
    "advise": _Command(
        "advisor",
        "Say which settings to move for the lowest NOx, or the least reagent, given the last rows of a file.",
        "The project's own limits apply, unless one is given here. The project is not changed.",
    ),
    "update": _Command(
        "emissions",
        "Add a new export to a project, and say whether to keep, recalibrate or retrain its model.",
        "Emissions and monitoring are brought up to date, every model is scored on the new rows, and the "
        "project is saved.",
    ),
    "log": _Command(
        "log",
        "List the log, or write a cause, an action, a note or a name on a period.",
        "The project is saved. An empty text clears the earlier one, and an entry without any is removed.",
    ),
    "remove": _Command(
        "emissions",
        "Remove a period's rows from a project's record, such as those of a wrong import.",
        "The project is saved, and its list of imports tells what was removed.",
    ),
    "plan": _Command(
        "tuning",
        "Plan a tuning test that shows what the controls do, and write its run sheet.",
        "The project's own limits apply, unless one is given here. The plan is kept in the project.",
    ),
    "evaluate": _Command(
        "tuning",
        "Find the runs of a tuning test in its export, and keep what they show in the project.",
        "No plan is needed. Advice and curves then use the test, within its settings and near its loads.",
    ),
    "curves": _Command(
        "tuning",
        "Write each control's set-point against load, as f(x) curves for the control system.",
        "The project's own limits apply, unless one is given here. The project is not changed.",
    ),
    "ahp": _Command(
        "cleaner_production",
        "Weigh the items of one judgment matrix, and check its consistency.",
        "The matrix is a square table with names in its first row and column. A cell says how many times as "
        "important its row's item is as its column's: 3, 1/3, 0.33 or nothing.",
    ),
    "audit": _Command(
        "cleaner_production",
        "Score and rank plants on cleaner production, and train the GS-LSSVM evaluator.",
        "PLANTS has the columns plant and year, and one for each indicator. The weights come from the "
        "experts' judgments, or from a weight column in the table of indicators.",
    ),
    "report": _Command("projects", "Write what a project holds as an Excel workbook."),
    "export": _Command(
        "projects",
        "Write a project's chosen model as a live Excel calculator, or as one Python file with no "
        "dependencies.",
    ),
}

_BAD_INPUT = 2
_INTERRUPTED = 130


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def is_command_line(arguments: Sequence[str]) -> bool:
    """Whether the arguments are anything but nothing or one project, either of which opens the window."""
    if len(arguments) != 1:
        return bool(arguments)
    path = Path(arguments[0])
    return arguments[0] in COMMANDS or not (path.suffix or path.is_file())


def run_command(arguments: Sequence[str]) -> int:
    """Run the subcommand and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console's code page may lack the letters of a tag name or a unit.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = Namespace(**with_wildcards_expanded(vars(_parser(arguments).parse_args(arguments))))
        # A command prints its warnings with its result.
        with catch_warnings(action="ignore", category=InputWarning):
            args.run(args)
        print(end="", flush=True)  # Unlike sys.stdout.flush(), this also works where there is no console.
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python flushes once more on exit, so give it a sink.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except InputError as error:
        print(f"fluewise: {error}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        print("fluewise: stopped.", file=sys.stderr)
        return _INTERRUPTED
    return 0


def _parser(arguments: Sequence[str]) -> ArgumentParser:
    parser = _Parser(
        prog="fluewise",
        usage="fluewise [PROJECT]\n       fluewise COMMAND ...",
        description="NOx models and cleaner-production audits. Without a command, the window opens.",
    )
    parser.add_argument("--version", action="version", version=f"Fluewise {VERSION}")
    commands = parser.add_subparsers(prog="fluewise", title="commands", metavar="COMMAND", required=True)
    wanted = next((argument for argument in arguments if argument in COMMANDS), None)
    for name, (module_name, summary, details) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary} {details}")
        # The engine is loaded only for a command that runs, so that `fluewise --help` is quick.
        if name == wanted:
            module = import_module(f"engine.cli.{module_name}")
            getattr(module, f"add_{name}")(command)
    return parser
