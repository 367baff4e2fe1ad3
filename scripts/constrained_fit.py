"""Fit measurements under constraints, once or for each event of a table."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"constrained_fit/{study}", int(threads))
