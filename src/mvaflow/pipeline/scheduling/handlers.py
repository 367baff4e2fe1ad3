"""What the Snakefile does on start, on success and on error. Snakemake calls none of these for a module."""

import atexit
import signal
import sys
from contextlib import ExitStack
from functools import partial
from typing import Any

from mvaflow.errors import one_message
from mvaflow.pipeline.orders import REPORT, StepOrder
from mvaflow.pipeline.reporting import failures, write_report
from mvaflow.pipeline.run import Run
from mvaflow.pipeline.scheduling.graph import JobGraph
from mvaflow.pipeline.shard_progress import showing_shards


class ExplainedExit(SystemExit):
    """The end of a run whose failures have had their messages."""


class Handlers:
    """What they print is left to the process's exit, so that it comes after all that Snakemake says."""

    def __init__(self, graph: JobGraph) -> None:
        self.graph, self.state = graph, graph.state
        self.interrupted = False
        self._showing = ExitStack()

    def start(self) -> None:
        self._watch_signals()
        if run := self.graph.begun:
            # `mvaflow run` holds back what goes to sys.stderr, which is Snakemake's log.
            self._showing.enter_context(showing_shards(run, sys.__stderr__))

    def _watch_signals(self) -> None:
        """Snakemake reports Ctrl-C as a failure, but it is no reason to replace the last report."""

        def note(handler: Any, *arguments: Any) -> None:
            self.interrupted = True
            handler(*arguments)

        for number in (signal.SIGINT, signal.SIGTERM):
            if callable(handler := signal.getsignal(number)):
                signal.signal(number, partial(note, handler))

    def show_headlines(self) -> None:
        from mvaflow.pipeline.closing import print_closing

        self._end()
        if self.graph.wants_report and self.state.receipt(REPORT).exists():
            atexit.register(print_closing, self.state)

    def explain_failures(self) -> None:
        """A failure of someone else's rule changes nothing of ours."""
        from mvaflow.pipeline.closing import print_closing, print_failures

        self._end()
        if not (run := self.graph.begun):
            return
        with one_message():
            self._note_stopped_jobs(run)
            if not (failed := failures(self.state)):
                return
            if self.graph.wants_report and not self.state.is_partial():
                write_report(self.state)
                atexit.register(print_closing, self.state)
            else:
                atexit.register(print_failures, failed)
        raise ExplainedExit(1)

    def _note_stopped_jobs(self, run: Run) -> None:
        outputs = self.graph.hooks.failed_outputs()
        for task, order in run.orders.items():
            if task != REPORT and self.graph.receipt(task) in outputs and not self.state.failure(task):
                work = order.label if isinstance(order, StepOrder) else "publishing"
                self.state.set_failure(
                    task,
                    f"The job for {work} was stopped before it ended: it was killed or cancelled, or ran out "
                    f"of memory or time. Its log is {self.state.log(task)}.",
                )

    def _end(self) -> None:
        """Takes the progress line away, and stops here after Ctrl-C."""
        self._showing.close()
        if self.interrupted:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # A second Ctrl-C would break off the tidying up.
            message = "mvaflow: interrupted. The same command goes on from here."
            atexit.register(print, message, file=sys.__stderr__)
            raise ExplainedExit(130)
