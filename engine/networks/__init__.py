"""Neural networks: forward pass, Levenberg-Marquardt training and pruning."""
