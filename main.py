"""Start the window, or hand a subcommand to the command line."""

import atexit
import gc
import sys

from engine.cli.commands import is_command_line, run_command

# Nearly all that the libraries make as they load stays, so Python's usual 700 would search it in vain.
_OBJECTS_PER_COLLECTION = 100_000


def main() -> int:
    arguments = sys.argv[1:]
    if is_command_line(arguments):
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)  # Spares the collections that the interpreter would make as it ends.
        return run_command(arguments)
    # Imported here, so that the command line runs where Qt cannot.
    from gui.application import run_window

    return run_window(arguments[0] if arguments else None)


if __name__ == "__main__":
    sys.exit(main())
