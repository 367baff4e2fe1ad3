"""Compare the original with the target, without and with the factor."""

import sys

from mvaflow.pipeline.worker import run_task

results, study, threads = sys.argv[1:]
run_task(results, f"closure/{study}", int(threads))
