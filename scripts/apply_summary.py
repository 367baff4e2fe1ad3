"""Add up how many events were scored in each file."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"apply_summary/{study}", int(threads))
