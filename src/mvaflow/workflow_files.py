"""Where the Snakemake workflow is, and how its Snakefile gets from a config to jobs."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mvaflow.pipeline.scheduling.graph import JobGraph


def snakefile() -> Path:
    """This installation's Snakefile: the one in the wheel or, if it is editable, the checkout's."""
    package = Path(__file__).resolve().parent
    packaged = package / "pipeline" / "Snakefile"
    return packaged if packaged.exists() else package.parents[1] / "Snakefile"


def job_graph(workflow: Any, config: Mapping[str, Any], default_config: Path) -> "JobGraph":
    """Checks and plans the config that Snakemake was given. In a cluster job it only finds the results."""
    from mvaflow.errors import one_message
    from mvaflow.pipeline.scheduling.graph import JobGraph
    from mvaflow.pipeline.scheduling.hooks import Hooks
    from mvaflow.pipeline.scheduling.planned_graph import PlannedGraph
    from mvaflow.pipeline.scheduling.source import given_config
    from mvaflow.studies.project import check_project
    from mvaflow.studies.registry import results_folder

    with one_message():
        hooks = Hooks(workflow)
        document, path = given_config(hooks, config, default_config)
        results = results_folder(document.data, path.absolute().parent)
        if not hooks.leads:
            return JobGraph(hooks, results)
        return PlannedGraph(hooks, results, lambda pending: check_project(document, path, pending).plan())
