"""Fit a workspace: the signal strength, its significance and its upper limit."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"template_fit/{study}", int(threads))
