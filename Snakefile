# mvaflow: snakemake --cores all [--configfile my.yaml]
# There is no `configfile:` here, because Snakemake would merge the default studies into the user's config.

from pathlib import Path

from snakemake.utils import min_version

from mvaflow.pipeline.scheduling.handlers import Handlers
from mvaflow.workflow_files import job_graph

min_version("9.27")

HOME = Path(workflow.current_basedir.get_path_or_uri(secret_free=True))
graph = job_graph(workflow, config, default_config=HOME / "config.yaml")
handlers = Handlers(graph)


rule all:
    """Every study, and the report."""
    default_target: True
    input:
        graph.receipt("report.html"),


include: "workflow/rules/common.smk"
include: "workflow/rules/events.smk"
include: "workflow/rules/variations.smk"
include: "workflow/rules/classification.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/regression.smk"
include: "workflow/rules/reweighting.smk"
include: "workflow/rules/unsupervised.smk"
include: "workflow/rules/fits.smk"
include: "workflow/rules/templates.smk"
include: "workflow/rules/apply.smk"
include: "workflow/rules/report.smk"


onstart:
    handlers.start()


onsuccess:
    handlers.show_headlines()


onerror:
    handlers.explain_failures()
