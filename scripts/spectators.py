"""Read the columns that are carried along with the selected events, and never trained on."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"spectators/{study}", int(threads))
