"""The graph of jobs in the process that plans a run, and tells Snakemake which jobs have to run."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from snakemake.io import ancient

from mvaflow.errors import InputError, one_message
from mvaflow.pipeline.fork_server import start_server
from mvaflow.pipeline.orders import REPORT, StepOrder
from mvaflow.pipeline.plan import RunPlan
from mvaflow.pipeline.run import Run
from mvaflow.pipeline.scheduling.graph import JobGraph
from mvaflow.pipeline.scheduling.hooks import Hooks
from mvaflow.pipeline.shards import is_shard
from mvaflow.remote.urls import is_url

_MOST_LISTED = 100
"""Snakemake takes a while over each input. Of more files than this, it is told only those that it makes."""


class PlannedGraph(JobGraph):
    """Keys decide what is computed, and Snakemake is told to run the pending tasks.

    It may start others too: those after a file that another rule makes again, say. Each job works out its
    key when it starts, and computes only what the store lacks.
    """

    def __init__(self, hooks: Hooks, results: Path, planner: Callable[[bool], RunPlan]) -> None:
        """`planner(files_pending)` checks and plans the config."""
        super().__init__(hooks, results)
        self._planner, self._plan = planner, planner(True)
        self.studies = self._plan.studies

    @cached_property
    def run(self) -> Run:
        """Begun when Snakemake first wants one of our jobs, so a run of other rules touches nothing."""
        self.refuse_late_config()
        with one_message():
            run = Run(self._plan)
            self._require_files(run)
            run.force([task for task in run.orders if self.hooks.is_forced(self.receipt(task))])
            if self.hooks.runs_jobs:
                partial = self.hooks.may_stop_early(map(self.receipt, run.orders.keys() - {REPORT}))
                run.begin(read_large_files=self.hooks.jobs_are_local, partial=partial)
                if run.pending and self.hooks.jobs_are_local:
                    start_server(self.state.store.results)
            else:
                run.survey(read_large_files=False, writes=False)
            self.hooks.ignore_input_lists(self.receipt("") + os.sep)
            for task in run.pending:
                self.hooks.force(self.receipt(task))
        return run

    @property
    def begun(self) -> Run | None:
        return vars(self).get("run")

    def order(self, task: str) -> StepOrder:
        order = self.run.orders[task]
        assert isinstance(order, StepOrder)
        return order

    def is_pending(self, task: str) -> bool:
        return task in self.run.pending

    def receipts_behind(self, output: str, task: str) -> list[str]:
        if self.is_pending(task):
            self.hooks.force(output)
        return [self.receipt(task)]

    def receipts(self, task: str, rules: Iterable[str] | None = None) -> list[str]:
        if task not in self.run.orders:
            with one_message():
                raise InputError(f"The config has no step {task}.")
        self.wants_report |= task == REPORT
        needs = [need for need in self.run.orders[task].needs if not rules or need.partition("/")[0] in rules]
        if not self._made_files:  # Then nothing can outdate a stored shard, and Snakemake need not know it.
            needs = [need for need in needs if need in self.run.pending or not is_shard(need)]
        return [self.receipt(need) for need in needs]

    def user_files(self, task: str) -> list[str]:
        """Their dates are ignored, since keys see their content."""
        files = self.order(task).files
        if is_shard(task) or len(files) > _MOST_LISTED:
            return [self._made_files[file] for file in files if file in self._made_files]
        return [
            self._made_files.get(file) or ancient(_spelt(self._plan.folder, file))
            for file in files
            if not is_url(file)
        ]

    @cached_property
    def _made_files(self) -> dict[str, str]:
        """Those that another rule makes, and how it names them."""
        files = {file for study in self._plan.studies.values() for file in study.files if not is_url(file)}
        names = {file: _spelt(self._plan.folder, file) for file in files}
        return {file: name for file, name in names.items() if self.hooks.has_producer(name)}

    def _require_files(self, run: Run) -> None:
        for order in (order for order in run.orders.values() if isinstance(order, StepOrder)):
            for file, seen in order.files.items():
                if not seen and file not in self._made_files:
                    if not self._made_files:
                        self._planner(False)  # Its message has the line of the config.
                    name = _spelt(Path(order.folder), file)
                    raise InputError(f"the file {name} does not exist, and no rule makes it.")


def _spelt(folder: Path, file: str) -> str:
    """A file of the config, as another rule would name it."""
    return file if Path(file).is_absolute() else os.path.relpath(folder / file)
