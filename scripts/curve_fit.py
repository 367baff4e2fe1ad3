"""Fit a curve to points."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"curve_fit/{study}", int(threads))
