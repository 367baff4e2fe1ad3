"""Classifiers whose efficiency for one class is flat in one or two spectators."""
