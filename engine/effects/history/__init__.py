"""Effects from a unit's history, estimated so that they hold under feedback."""
