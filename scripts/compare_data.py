"""Decide which events are blind, and compare the other data with the simulation."""

import sys

from mvaflow.pipeline.worker import run_task

results, study, threads = sys.argv[1:]
run_task(results, f"compare_data/{study}", int(threads))
