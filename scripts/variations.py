"""Shift the selected events' features and weights, for each systematic variation."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"variations/{study}", int(threads))
