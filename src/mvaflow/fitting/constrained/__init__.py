"""Least squares with constraints. `fit` and `event_fits` are the ways in."""
