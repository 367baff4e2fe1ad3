"""Score the shifted events with a classifier's nominal models."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, classifier, threads = sys.argv[1:]
start_task(results, f"score_variations/{study}/{classifier}", int(threads))
