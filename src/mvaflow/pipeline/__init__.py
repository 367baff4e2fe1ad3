"""Runs planned steps against the store, through Snakemake or in this process. It knows no kind of study."""

STATE_FOLDER = ".mvaflow"
"""Under the results: what runs leave for each other and for their jobs."""
