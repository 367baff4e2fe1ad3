"""Learn the target's density over the original's, without one fold."""

import sys

from mvaflow.pipeline.worker import run_task

results, study, fold, threads = sys.argv[1:]
run_task(results, f"train_ratio/{study}/{fold}", int(threads))
