"""The one kind of error that is shown to users."""


class InputError(Exception):
    """Something the user can mend. The message names the thing and the remedy, in the user's words."""
