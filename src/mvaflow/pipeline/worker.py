"""The whole life of a job's process."""

import atexit
import gc
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mvaflow.errors import describe, one_message, suggest
from mvaflow.pipeline.orders import REPORT, StepOrder, publishing_task
from mvaflow.pipeline.reporting import failures, outcomes, write_report
from mvaflow.pipeline.starting import stop_at_interrupt
from mvaflow.pipeline.state import RunState
from mvaflow.pipeline.tasks import perform

_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "BLIS_NUM_THREADS")


def prepare_process(threads: int) -> None:
    """Before any numerical library is imported."""
    # Sums in a threaded BLAS depend on the number of threads. Steps use theirs on fixed blocks instead.
    os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"), OMP_NUM_THREADS=str(threads))
    atexit.register(gc.freeze)  # Collecting numba's objects at exit would take longer than many jobs.
    gc.set_threshold(50_000)  # Imports make many objects, and little garbage.
    stop_at_interrupt()


def run_task(results: str, task: str, threads: int = 1) -> None:
    """Exits with 1 if another attempt may succeed, or if no later job would tell of a failure."""
    prepare_process(threads)
    started = time.perf_counter()
    with _working_in(results, task) as state:
        order = state.read_order(task)
        name = f"{order.study}: {order.label}" if isinstance(order, StepOrder) else task
        state.log(task).write_text(f"{name}: started with {threads} threads\n", encoding="utf-8")
        settled = perform(state, task, threads)
        failure, line = state.failure(task), f"{name} ({time.perf_counter() - started:.1f} s)"
        with state.log(task).open("a", encoding="utf-8") as log:
            print(failure or line, file=log)
        if failure and (not settled or state.is_partial()):
            sys.exit(f"mvaflow: the study {order.study} failed: {failure}")
    if not failure and isinstance(order, StepOrder):
        print(f"  done  {line}", file=sys.stderr)


def finish_report(results: str, closes: bool) -> None:
    """Exits with 1 if a study failed, so that no rule goes on from its earlier results.

    With `closes` it prints the headlines too: Snakemake gives a module no other place to do so.
    """
    with _working_in(results, REPORT) as state:
        write_report(state)
        if closes:
            from mvaflow.pipeline.closing import print_closing

            print_closing(state)
        if failures(state):
            sys.exit(1)


def require_published(results: str, study: str, file: str) -> None:
    """Exits with 1 unless this run stands behind results/<study>/<file>."""
    with _working_in(results, publishing_task(study)) as state, one_message():
        if isinstance(outcome := outcomes(state)[study], str):
            sys.exit(f"mvaflow: the study {study} failed: {outcome}")
        if file not in (names := ["version.json", *outcome.files]):
            sys.exit(f"mvaflow: the study {study} has no file {file}. {suggest(file, names)}")


@contextmanager
def _working_in(results: str, task: str) -> Iterator[RunState]:
    stop_at_interrupt()
    try:
        state = RunState(Path(results))
        state.log(task).parent.mkdir(parents=True, exist_ok=True)
        yield state
    except OSError as error:
        sys.exit(f"mvaflow: cannot write to {results}: {describe(error)}")
