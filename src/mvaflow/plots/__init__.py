"""Stored numbers in, figures out."""
