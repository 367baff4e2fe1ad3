"""Measure efficiencies, purities, significances and ROC curves."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"evaluate/{study}", int(threads))
