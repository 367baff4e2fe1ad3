"""Follow AdaBoost's training, cross-validated and test error through its iterations."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"scan/{study}", int(threads))
