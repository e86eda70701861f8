"""The SCR tab."""
