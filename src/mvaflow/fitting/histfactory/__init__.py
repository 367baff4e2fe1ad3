"""Fits of HistFactory workspaces: the signal strength, its significance and its upper limits."""
