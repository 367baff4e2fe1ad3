"""All that mvaflow uses of Snakemake's `workflow` object beyond its documented interface.

pyproject.toml caps Snakemake's version for the sake of these. If one is gone, the run stops and says so.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import snakemake

from mvaflow.hooks import require_members


class Hooks:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self.in_module: bool = not self._get("modifier.is_main_snakefile")()
        self.leads: bool = self._get("is_main_process")
        """False in a cluster job, for which Snakemake reads the Snakefile again."""
        self.has_prefix = self.in_module and bool(self._get("modifier.path_modifier.prefix"))
        self.results_folders: set[Path] = vars(workflow).setdefault("mvaflow_results", set())
        """Of all the configs that this workflow has loaded."""
        self.config_files = self.named_configs()
        self.config_arguments: dict[str, Any] = dict(self._get("config_settings.config"))
        """What --config has set."""

    def named_configs(self) -> list[Path]:
        """Those of --configfile, or else of the `configfile:` directives that Snakemake has read so far."""
        return list(map(Path, self._get("overwrite_configfiles") or self._get("configfiles")))

    def claim(self, results: Path) -> bool:
        """Whether no other module of this workflow has the same results folder."""
        is_free = results not in self.results_folders
        self.results_folders.add(results)
        return is_free

    def _get(self, name: str) -> Any:
        found = self._workflow
        for member in name.split("."):
            require_members(snakemake, found, member)
            found = getattr(found, member)
        return found

    # Snakemake knows the following only once it builds the graph of jobs.

    @property
    def only_looks(self) -> bool:
        """Whether it does something other than schedule jobs: --dag, --report, --summary, ..."""
        return self._get("executor_plugin") is None

    @property
    def runs_jobs(self) -> bool:
        return not (self.only_looks or self._get("dryrun") or self._get("touch"))

    @property
    def jobs_are_local(self) -> bool:
        return self._get("executor_plugin.common_settings.local_exec")

    def may_stop_early(self, receipts: Iterable[str]) -> bool:
        """Whether --until, --omit-from or a named receipt can make a step the run's last job."""
        cut = self._get("dag_settings.until") or self._get("dag_settings.omit_from")
        return bool(cut or self._get("dag.targetfiles").intersection(receipts))

    def is_forced(self, path: str) -> bool:
        """Whether --forcerun or --forceall names this output or its rule."""
        rules = self._get("dag.forcerules")
        return path in self._get("dag.forcefiles") or any(rule.is_producer(path) for rule in rules)

    def force(self, path: str) -> None:
        """Have the job for this output run.

        Deleting the output would not do. A dry run deletes nothing, and Snakemake does not make a missing
        file for a rule whose own output exists.
        """
        self._get("dag.forcefiles").add(path)

    def ignore_input_lists(self, folder: str) -> None:
        """Have no job with its output in `folder` run just because it lists other inputs than last time.

        A step lists only the shards that it still needs, and a module's workflow may have that trigger on.
        """
        has_changed = self._get("persistence._input_changed")
        self._get("persistence")._input_changed = lambda job, file=None: (
            not str(file).startswith(folder) and has_changed(job, file=file)
        )

    def has_producer(self, path: str) -> bool:
        return any(rule.is_producer(path) for rule in self._get("rules"))

    def failed_outputs(self) -> set[str]:
        return {str(path) for job in self._get("scheduler.failed") for path in job.output}
