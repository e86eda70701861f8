"""The analytic hierarchy process: from experts' pairwise judgments to weights."""
