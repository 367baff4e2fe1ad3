"""Stored numbers in, text and tables out."""
