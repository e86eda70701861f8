"""Numbers that several layers share."""

HOUR_S, DAY_S = 3600.0, 86_400.0

TRAINING_SHARE, VALIDATION_SHARE = 0.6, 0.2  # The customary split, which leaves a fifth for the test.

Z_90 = 1.645
"""Standard deviations that hold 90% of normal values."""
