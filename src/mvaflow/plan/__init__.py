"""Turns each study of a config into steps. Every job imports this, so it stays light."""
