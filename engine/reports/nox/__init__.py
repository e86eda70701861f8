"""The sheets of the NOx study."""
