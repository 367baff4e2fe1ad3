"""A reproducible pipeline for the statistics of particle physics."""
