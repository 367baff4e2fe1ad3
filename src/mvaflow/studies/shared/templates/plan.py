"""The step that chooses a fit's bins. The fit's plan holds it, and so may that of the study."""

from collections.abc import Mapping
from typing import Any

from mvaflow.pipeline.step import Step, by_name
from mvaflow.studies.shared.templates.options import BinOptions
from mvaflow.studies.shared.training.plan import out_of_fold_steps


def bins_step(fit: BinOptions, steps: Mapping[str, Step], name: str = "own") -> Step:
    """`steps` are the study's, `by_name`. `name` tells apart the steps of several fits in one plan."""
    options = simulation_options(fit, steps)
    for step in steps.values():
        if step.rule == "bins" and step.options == options:
            return step
    inputs = simulation_inputs(fit, steps)
    trained = [step for step in inputs.values() if step.rule == "train"]
    if fit.chooses_edges:
        inputs |= {key: steps.get(key, step) for key, step in by_name(out_of_fold_steps(trained)).items()}
    return Step(
        rule="bins",
        function="mvaflow.studies.shared.templates.choosing:choose_bins",
        label="bins",
        wildcards={"fit": name},
        options=options,
        inputs=inputs,
        threads=2,
        effort=max((step.effort for step in trained), default=1.0),
    )


def simulation_inputs(fit: BinOptions, steps: Mapping[str, Step]) -> dict[str, Step]:
    """The nominal events, and the scores and cuts of the classifiers that the fit's formulas use."""
    used = _used_classifiers(fit, steps)
    return {
        name: step
        for name, step in steps.items()
        if step.rule in ("events", "spectators")
        or (step.rule in ("train", "choose_cuts") and step.wildcards["classifier"] in used)
    }


def simulation_options(fit: BinOptions, steps: Mapping[str, Step]) -> dict[str, Any]:
    # A list, since the order of the regions matters and the keys of a mapping may be sorted.
    return {
        "bins": fit.dump(only=BinOptions) | {"regions": [list(item) for item in fit.regions.items()]},
        "classifiers": _used_classifiers(fit, steps),
    }


def _used_classifiers(fit: BinOptions, steps: Mapping[str, Step]) -> list[str]:
    classifiers = {step.wildcards["classifier"] for step in steps.values() if step.rule == "train"}
    return sorted(classifiers.intersection(fit.names(classifiers)))
