"""A run as Snakemake's graph of jobs, and the files that link them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from mvaflow.errors import InputError, one_message
from mvaflow.pipeline.orders import REPORT, StepOrder
from mvaflow.pipeline.plan import StudyPlan
from mvaflow.pipeline.run import Run
from mvaflow.pipeline.scheduling.hooks import Hooks
from mvaflow.pipeline.state import RunState


class JobGraph:
    """The graph as a job on a cluster sees it, for which Snakemake reads the Snakefile again.

    Such a job plans nothing and waits for nothing, so it has no studies and no inputs. `PlannedGraph` has.
    """

    def __init__(self, hooks: Hooks, results: Path) -> None:
        self.hooks = hooks
        self.state = RunState(results.resolve())
        self.results = results
        if set(self.receipt(REPORT)) & set("{}"):
            raise InputError(f"{results}: Snakemake cannot use a path with {{ or }}.")
        if not hooks.claim(results.resolve()):
            raise InputError(
                f"Two modules write to {results}. Give each config a `results` folder of its own."
            )
        self.studies: Mapping[str, StudyPlan] = {}
        self.wants_report = False

    def receipt(self, task: str) -> str:
        return os.path.relpath(self.state.receipt(task))

    def log(self, task: str) -> str:
        return os.path.relpath(self.state.log(task))

    def refuse_late_config(self) -> None:
        """The default config must not stand in for one that the Snakefile names further down."""
        if not (self.hooks.in_module or self.hooks.config_files) and self.hooks.named_configs():
            with one_message():
                raise InputError("Put `configfile:` above the line of the Snakefile that loads mvaflow.")

    @property
    def begun(self) -> Run | None:
        """The run, once Snakemake has wanted one of its jobs."""
        return None

    def order(self, task: str) -> StepOrder:
        return self.state.read_order(task)

    def is_pending(self, task: str) -> bool:
        return False

    def receipts(self, task: str, rules: Iterable[str] | None = None) -> list[str]:
        """Of the tasks that `task` needs, all or those of some rules."""
        return []

    def receipts_behind(self, output: str, task: str) -> list[str]:
        """The input of a job that stands for a file of `task`. That job runs whenever the task does."""
        return []

    def user_files(self, task: str) -> list[str]:
        return []
