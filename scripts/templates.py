"""Fill the templates, and write them as a workspace, as ROOT histograms and as a datacard."""

import sys

from mvaflow.pipeline.worker import run_task

results, study, threads = sys.argv[1:]
run_task(results, f"templates/{study}", int(threads))
