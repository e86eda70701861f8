"""Finding and running a subcommand. Each is a module of this package with `add_arguments` and `run`."""

import io
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from engine.core.errors import InputError
from engine.core.version import VERSION

COMMANDS = ("example", "inspect", "fit", "predict", "monitor", "advise", "ahp", "audit", "report", "export")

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
        args = _parser(arguments[0]).parse_args(arguments)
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


def _parser(wanted: str) -> ArgumentParser:
    parser = _Parser(
        prog="fluewise",
        usage="fluewise [PROJECT]\n       fluewise COMMAND ...",
        description="NOx models and cleaner-production audits. Without a command, the window opens.",
    )
    parser.add_argument("--version", action="version", version=f"Fluewise {VERSION}")
    commands = parser.add_subparsers(prog="fluewise", title="commands", metavar="COMMAND", required=True)
    # A command loads only its own part of the engine.
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        module = import_module(f"engine.cli.{name}")
        description = module.__doc__ or ""
        command = commands.add_parser(name, help=description.partition("\n")[0], description=description)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    return parser
