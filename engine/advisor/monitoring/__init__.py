"""Watching a recording: expected NOx, the permit, and a few plain events."""
