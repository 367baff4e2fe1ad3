"""Published files as Snakemake sees them: as targets, as inputs of users' rules, and in its own report."""

import os
import re
import sys
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any

from snakemake.io import report

from mvaflow.errors import InputError, one_message
from mvaflow.pipeline.orders import REPORT, publishing_task
from mvaflow.pipeline.scheduling.graph import JobGraph
from mvaflow.pipeline.store.publish import RECORD, current_version, our_files

_NOT_OURS = ["(mvaflow does not publish this file)"]
"""An input that nothing makes. Snakemake then leaves the file to other rules, or takes it as it is."""


class PublishedFiles:
    """Publishing writes them. A job that stands for one runs whenever its study is published again."""

    def __init__(self, graph: JobGraph) -> None:
        self._graph = graph
        self._studies = graph.studies
        self._former = {path.parent.name for path in graph.results.glob(f"*/{RECORD}")} - self._studies.keys()
        self._our_files = cache(partial(our_files, graph.state.store))
        steps = [step for study in self._studies.values() for step in study.publishing]
        tops = {RECORD, *(PurePosixPath(name).parts[0] for step in steps for name in step.publish.values())}
        self.patterns = {
            "study": _any_of([*self._studies, *self._former]),
            "name": f"(?:{_any_of(tops)})(?:/.+)?",
        }
        """Wildcard constraints. The results folder has none, since a rule can reach it through any link."""

    def study_behind(self, wildcards: Any) -> list[str]:
        folder = f"{wildcards.results}/{wildcards.study}"
        output = f"{folder}/{wildcards.name}"
        if not self._is_results(wildcards.results) or wildcards.study not in self._studies:
            other_modules = self._graph.hooks.results_folders - {self._graph.state.store.results}
            if Path(folder, RECORD).exists() and Path(wildcards.results).resolve() not in other_modules:
                _warn_once(f"{folder} is no study of this config, so this run does not bring it up to date.")
            return _NOT_OURS
        if Path(output).is_dir():
            with one_message():
                raise InputError(
                    f"{output} is a folder, whose changes Snakemake cannot follow. Name files in it, or "
                    f"{folder}/{RECORD}, which changes whenever one of them does."
                )
        if Path(output).exists() and wildcards.name not in self._our_files(wildcards.study):
            return _NOT_OURS
        return self._graph.receipts_behind(output, publishing_task(wildcards.study))

    def report_behind(self, wildcards: Any) -> list[str]:
        output = f"{wildcards.results}/{self._graph.state.report.name}"
        return (
            self._graph.receipts_behind(output, REPORT) if self._is_results(wildcards.results) else _NOT_OURS
        )

    def plots(self, wildcards: Any) -> list[str]:
        """The current plots, marked for `snakemake --report`."""
        store, found = self._graph.state.store, []
        for study in self._studies if self._graph.hooks.only_looks else ():
            version = current_version(store, study)
            if version and not self._graph.is_pending(publishing_task(study)):
                for name, file in version.files.items():
                    if plot := re.fullmatch(r"plots/(.*)\.png", name):
                        path = os.path.relpath(store.root / file["source"])
                        found.append(report(path, category=study, labels={"plot": plot[1]}))
        return found

    def _is_results(self, folder: str) -> bool:
        self._graph.refuse_late_config()
        return Path(folder).resolve() == self._graph.state.store.results


@cache
def _warn_once(message: str) -> None:
    print(f"mvaflow: {message}", file=sys.stderr)


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names))) or "(?!)"
