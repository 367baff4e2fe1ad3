"""Fill the templates, and write them as a workspace, as ROOT histograms and as a datacard."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"templates/{study}", int(threads))
