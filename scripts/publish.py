"""Make results/<study>/ show the current artifacts, and record that version."""

import sys

from mvaflow.pipeline.starting import start_task

results, study = sys.argv[1:]
start_task(results, f"publish/{study}")
