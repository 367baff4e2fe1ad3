"""Compare the original with the target, without and with the factor."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"closure/{study}", int(threads))
