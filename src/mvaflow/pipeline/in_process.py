"""Runs a plan in this process, one task after another, and shards side by side."""

from collections.abc import Iterator
from functools import partial

from mvaflow.blas import one_blas_thread
from mvaflow.errors import EXPECTED, InputError
from mvaflow.parallel import thread_map
from mvaflow.pipeline.orders import REPORT
from mvaflow.pipeline.plan import RunPlan
from mvaflow.pipeline.reporting import failures, write_report
from mvaflow.pipeline.run import Run
from mvaflow.pipeline.shard_progress import showing_shards
from mvaflow.pipeline.shards import is_shard
from mvaflow.pipeline.tasks import perform


def run_in_process(plan: RunPlan, threads: int, with_report: bool) -> None:
    """If a study fails, the others are finished and then `InputError` is raised."""
    run = Run(plan)
    try:
        run.begin()
        if not with_report:  # An earlier run's report would be stale.
            run.state.report.unlink(missing_ok=True)
        with one_blas_thread(), showing_shards(run):
            for tasks in _batches(run):
                n_workers = min(threads, len(tasks))
                work = partial(perform, run.state, threads=threads // n_workers, caught=EXPECTED)
                thread_map(work, tasks, n_workers)
        if with_report and REPORT in run.pending:
            write_report(run.state)
        failed = failures(run.state)
    finally:
        run.state.release()
    if failed:
        raise InputError("\n".join(f"{study}: {why}" for study, why in failed.items()))


def _batches(run: Run) -> Iterator[list[str]]:
    """The pending tasks in order. Shards that follow each other go together, unless one needs another."""
    batch: dict[str, None] = {}
    for task, order in run.orders.items():
        if task in run.pending and task != REPORT:
            if batch and (not is_shard(task) or any(need in batch for need in order.needs)):
                yield list(batch)
                batch = {}
            if is_shard(task):
                batch[task] = None
            else:
                yield [task]
