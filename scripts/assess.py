"""Find a classifier's decision boundary, and the importance of each feature to it."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, classifier, threads = sys.argv[1:]
start_task(results, f"assess/{study}/{classifier}", int(threads))
