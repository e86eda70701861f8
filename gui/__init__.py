"""The window. It shows the project and asks for edits; the engine does the mathematics."""
