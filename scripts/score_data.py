"""Score the data with one classifier."""

import sys

from mvaflow.pipeline.worker import run_task

results, study, classifier, threads = sys.argv[1:]
run_task(results, f"score_data/{study}/{classifier}", int(threads))
