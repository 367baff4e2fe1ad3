"""Read about 100 MB of a sample's files, for a step that has too many to read them itself."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, reading, number, threads = sys.argv[1:]
start_task(results, f"shard/{study}/{reading}/{number}", int(threads))
