"""The steps of a template fit: the bins, the templates, and the fit of their workspace."""

from collections.abc import Mapping

from mvaflow.pipeline.step import Step, as_named, by_name
from mvaflow.seeds import derive_seed
from mvaflow.studies.shared.data.options import BLIND_ABOVE
from mvaflow.studies.shared.templates.plan import (
    bins_step,
    simulation_inputs,
    simulation_options,
)
from mvaflow.studies.shared.uses import UsedSteps
from mvaflow.studies.template_fits.options import TemplateFit

FILES = ("workspace.json", "templates.root", "datacard.txt")


def plan(study: TemplateFit, seed: int, used: UsedSteps) -> list[Step]:
    steps = by_name(used[study.study]) if study.study else {}
    rich = steps["compare_data"].options["blind_above"] if "compare_data" in steps else BLIND_ABOVE
    fit = Step(
        rule="template_fit",
        function="mvaflow.studies.template_fits.fit:run_fit",
        label="fit",
        options={
            "workspace": study.workspace,
            "measurement": study.measurement,
            "toys": study.toys,
            "blind_above": rich,
        },
        seed=derive_seed(seed, "toys"),
        inputs={"templates": _templates_step(study, steps)} if study.study else {},
        files=tuple(study.workspace or ()),
        publish=as_named("summary.json", "fits.json"),
        threads=4,
        generated_bytes=6000 * (study.toys or 0),
        effort=1000,
    )
    return [fit]


def _templates_step(fit: TemplateFit, steps: Mapping[str, Step]) -> Step:
    options = simulation_options(fit, steps)
    inputs = simulation_inputs(fit, steps) | {"bins": bins_step(fit, steps)}
    if "variations" in steps:
        varied = ["variations", *(f"score_variations/{name}" for name in options["classifiers"])]
        inputs |= {name: steps[name] for name in varied}
    blind_as = None
    if comparison := steps.get("compare_data"):
        scored = [step for step in steps.values() if step.rule == "score_data"]
        used = [step for step in scored if f"train/{step.wildcards['classifier']}/0" in inputs]
        inputs |= by_name([steps["data"], *(used or scored[:1])])
        if not (fit.unblind or comparison.options["unblind"]):
            inputs["compare_data"], blind_as = comparison, inputs["bins"].wildcards["fit"]
    files = ("points",) if steps["events"].options["study"].get("parameter") else FILES
    return Step(
        rule="templates",
        function="mvaflow.studies.template_fits.filling:make_templates",
        label="templates",
        options=options
        | {
            "blind_as": blind_as,
            "free": fit.free,
            "simulation_statistics": fit.simulation_statistics,
            "background_uncertainty": steps["evaluate"].options["background_uncertainty"],
        },
        inputs=inputs,
        publish=as_named("templates.json", *files),
        threads=2,
        effort=inputs["bins"].effort,
    )
