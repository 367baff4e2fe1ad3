"""Find principal components, clusters and anomalies."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"explore/{study}", int(threads))
