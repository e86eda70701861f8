"""A seeded boiler simulator, the source of the example's data and of known truths for tests."""
