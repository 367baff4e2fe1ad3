"""Read and select a study's data."""

import sys

from mvaflow.pipeline.worker import run_task

results, study, threads = sys.argv[1:]
run_task(results, f"data/{study}", int(threads))
