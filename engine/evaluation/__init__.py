"""How good a model is: errors, baselines, intervals and acceptance checks."""
