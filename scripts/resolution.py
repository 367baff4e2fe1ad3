"""Measure each regressor's bias, resolution and coverage, and fit the resolution against the energy."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"resolution/{study}", int(threads))
