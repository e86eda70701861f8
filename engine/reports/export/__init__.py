"""Models that leave the application: a Python file and an Excel calculator."""
