"""Figures of merit, each with its uncertainty."""
