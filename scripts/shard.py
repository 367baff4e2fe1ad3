"""Read about 100 MB of a sample's files, for a step that has too many to read them itself."""

import sys

from mvaflow.pipeline.worker import run_task

results, study, reading, number, threads = sys.argv[1:]
run_task(results, f"shard/{study}/{reading}/{number}", int(threads))
