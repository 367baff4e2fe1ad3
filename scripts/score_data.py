"""Score the data with one classifier."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, classifier, threads = sys.argv[1:]
start_task(results, f"score_data/{study}/{classifier}", int(threads))
