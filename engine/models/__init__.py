"""The one interface that every kind of model has, and how a model is run."""
