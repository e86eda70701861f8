"""Effects from the steady runs of tuning tests."""
