"""The steps of every study in a config."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from mvaflow.config.base import Study
from mvaflow.config.root import Config
from mvaflow.plan.step import Step


@dataclass(frozen=True)
class StudyPlan:
    name: str
    kind: str
    options: Mapping[str, Any]
    steps: list[Step]
    """Each after its inputs."""
    publishing: list[Step]
    """The study's own steps. The others are those of a study that it borrows a model from."""

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(file for step in self.steps for file in step.files))


def plan_studies(config: Config, present: bool = True) -> dict[str, StudyPlan]:
    """Without `present`, the studies get no plots, tables or report section."""
    numerical: dict[str, list[Step]] = {}
    plans = {}
    for kind, name, study in config.studies():
        plan = import_module(f"mvaflow.plan.{kind}").plan
        borrowed = {step for steps in numerical.values() for step in steps}
        # `apply` comes last, and is the one kind that builds on other studies.
        last = plan(study, config.seed, dict(numerical)) if kind == "apply" else plan(study, config.seed)
        numerical[name] = in_order(last)
        own = [step for step in numerical[name] if step.publish and step not in borrowed]
        if present:
            own.append(_present_step(kind, name, study, config.style, own))
        plans[name] = StudyPlan(name, kind, study.dump(), in_order([*last, *own]), own)
    return plans


def in_order(steps: Iterable[Step]) -> list[Step]:
    """The steps and all that they need, each after its inputs."""
    ordered: dict[Step, None] = {}

    def visit(step: Step) -> None:
        if step not in ordered:
            for upstream in step.inputs.values():
                visit(upstream)
            ordered[step] = None

    for step in steps:
        visit(step)
    return list(ordered)


def _present_step(kind: str, name: str, study: Study, style: str, publishing: list[Step]) -> Step:
    inputs = {str(index): step for index, step in enumerate(publishing)}
    return Step(
        rule="present",
        function="mvaflow.steps.present:present",
        label="plots and tables",
        options={
            "kind": kind,
            "name": name,
            "study": study.dump(),
            "style": style,
            "published": {index: dict(step.publish) for index, step in inputs.items()},
        },
        inputs=inputs,
        modules=(f"mvaflow.plots.{kind}", f"mvaflow.report.{kind}"),
        publish={"plots": "plots", "tables": "tables", "section.json": "section.json"},
        threads=4,
        effort=100,
    )
