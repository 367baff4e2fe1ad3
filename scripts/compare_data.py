"""Decide which events are blind, and compare the other data with the simulation."""

import sys

from mvaflow.pipeline.starting import start_task

results, study, threads = sys.argv[1:]
start_task(results, f"compare_data/{study}", int(threads))
