"""Choose a fit's bins, without the events that will fill them."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, fit, threads = sys.argv[1:]
start_task(results, f"bins/{study}/{fit}", int(threads))
