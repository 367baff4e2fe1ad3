"""Score a fold's training events by cross-validation, so that cuts can be chosen on them."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, classifier, fold, threads = sys.argv[1:]
start_task(results, f"out_of_fold/{study}/{classifier}/{fold}", int(threads))
