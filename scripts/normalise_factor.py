"""Limit and scale the folds' ratios, so that the original keeps its total weight."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"normalise_factor/{study}", int(threads))
