"""Support for the operator: monitoring, setting optimisation and tasks."""
