"""Choose a fit's bins, without the events that will fill them."""

import sys

from mvaflow.pipeline.worker import run_task

results, study, fit, threads = sys.argv[1:]
run_task(results, f"bins/{study}/{fit}", int(threads))
