"""Score the shifted events with the nominal models of a classifier or a regressor."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, model, threads = sys.argv[1:]
start_task(results, f"score_variations/{study}/{model}", int(threads))
