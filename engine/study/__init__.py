"""A NOx study: training any kind of model, choosing among them, and applying one to new data."""
