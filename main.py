"""Start the window, or hand a subcommand to the command line."""

import sys

from engine.cli.commands import is_command_line, run_command


def main() -> int:
    arguments = sys.argv[1:]
    if is_command_line(arguments):
        return run_command(arguments)
    # Imported here, so that the command line runs where Qt cannot.
    from gui.application import run_window

    return run_window(arguments[0] if arguments else None)


if __name__ == "__main__":
    sys.exit(main())
