"""Average measurements. This takes less time than a cluster needs to start a job."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"average/{study}", int(threads))
