"""Draw a study's plots, and write its tables and its section of the report, from stored numbers."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"present/{study}", int(threads))
