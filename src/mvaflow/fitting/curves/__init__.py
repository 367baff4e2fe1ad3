"""Fits of a formula to points or to a histogram. `points` and `histograms` are the ways in."""
