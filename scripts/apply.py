"""Score a file, or some small ones, with stored models, or with those of another study."""

import sys

from mvaflow.pipeline.worker import run_task

results, study, file, threads = sys.argv[1:]
run_task(results, f"apply/{study}/{file}", int(threads))
