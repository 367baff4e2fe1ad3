"""Learn the target's density over the original's, without one fold."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, fold, threads = sys.argv[1:]
start_task(results, f"train_ratio/{study}/{fold}", int(threads))
