"""Read or generate a study's events, select and weight them, check them for leaks, and split them."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"events/{study}", int(threads))
