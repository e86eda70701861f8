"""The Judgments tab: the index system, and the experts' comparisons that weigh it."""
