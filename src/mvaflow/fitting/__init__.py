"""Least squares: averages, curve fits and constrained fits."""
