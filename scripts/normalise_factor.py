"""Limit and scale the folds' ratios, so that the original keeps its total weight."""

import sys

from mvaflow.pipeline.worker import run_task

results, study, threads = sys.argv[1:]
run_task(results, f"normalise_factor/{study}", int(threads))
