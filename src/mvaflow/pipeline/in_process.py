"""Runs a plan in this process, one task after another."""

from mvaflow.blas import one_blas_thread
from mvaflow.errors import EXPECTED, InputError
from mvaflow.pipeline.orders import REPORT
from mvaflow.pipeline.plan import RunPlan
from mvaflow.pipeline.reporting import failures, write_report
from mvaflow.pipeline.run import Run
from mvaflow.pipeline.tasks import perform


def run_in_process(plan: RunPlan, threads: int, with_report: bool) -> None:
    """If a study fails, the others are finished and then `InputError` is raised."""
    run = Run(plan)
    try:
        run.begin()
        if not with_report:  # An earlier run's report would be stale.
            run.state.report.unlink(missing_ok=True)
        with one_blas_thread():
            for task in run.orders:
                if task in run.pending and task != REPORT:
                    perform(run.state, task, threads, caught=EXPECTED)
        if with_report and REPORT in run.pending:
            write_report(run.state)
        failed = failures(run.state)
    finally:
        run.state.release()
    if failed:
        raise InputError("\n".join(f"{study}: {why}" for study, why in failed.items()))
