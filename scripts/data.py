"""Read and select a study's data."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"data/{study}", int(threads))
