"""Score a file, or some small ones, with stored models, or with those of another study."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, file, threads = sys.argv[1:]
start_task(results, f"apply/{study}/{file}", int(threads))
