"""Train a regressor on ever smaller parts of the training events."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, regressor, threads = sys.argv[1:]
start_task(results, f"learning_curve/{study}/{regressor}", int(threads))
