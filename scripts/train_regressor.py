"""Train one regressor on one fold, and estimate the target of that fold's events."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, regressor, fold, threads = sys.argv[1:]
start_task(results, f"train_regressor/{study}/{regressor}/{fold}", int(threads))
