"""Cleaner-production audits: index system, AHP, scores and the LSSVM evaluator."""
