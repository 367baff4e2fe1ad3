"""Train one classifier on one fold, and score that fold's events."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, classifier, fold, threads = sys.argv[1:]
start_task(results, f"train/{study}/{classifier}/{fold}", int(threads))
