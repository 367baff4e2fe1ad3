"""Choose a classifier's working points, and store them with its model."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, classifier, threads = sys.argv[1:]
start_task(results, f"choose_cuts/{study}/{classifier}", int(threads))
