"""What each control does to each output, from the history, from tests or from a table of points."""
