"""The steps of every study in a config."""

from importlib import import_module

from mvaflow.config.base import Study
from mvaflow.config.style import Style
from mvaflow.pipeline.plan import StudyPlan, in_order
from mvaflow.pipeline.step import Step, as_named
from mvaflow.studies.registry import Config


def plan_studies(config: Config, present: bool = True) -> dict[str, StudyPlan]:
    """Each study after those that it uses. Without `present`, they get no plots, tables or report section."""
    own_steps: dict[str, list[Step]] = {}
    plans: dict[str, StudyPlan] = {}
    for kind, name, study in config.in_order_of_use():
        used = {use.study: own_steps[use.study] for use in study.uses()}
        users = {n: other for _, n, other in config.studies() if any(u.study == name for u in other.uses())}
        last = import_module(f"mvaflow.studies.{kind}.plan").plan(study.used_by(users), config.seed, used)
        borrowed = {step for other in used for step in plans[other].steps}
        own_steps[name] = [step for step in in_order(last) if step not in borrowed]
        own = [step for step in own_steps[name] if step.publish]
        if present:
            shown = study.as_shown(config.by_name())
            own.append(_present_step(kind, name, shown, config.style_of(kind, study), own))
        plans[name] = StudyPlan(name, kind, study.dump(), in_order([*last, *own]), own)
    return plans


def _present_step(kind: str, name: str, study: Study, style: Style, publishing: list[Step]) -> Step:
    inputs = {str(index): step for index, step in enumerate(publishing)}
    return Step(
        rule="present",
        function="mvaflow.studies.shared.present:present",
        label="plots and tables",
        options={
            "kind": kind,
            "name": name,
            "options_class": type(study).__name__,
            "study": study.dump(),
            "style": style.dump(),
            "published": {index: dict(step.publish) for index, step in inputs.items()},
        },
        inputs=inputs,
        modules=(
            f"mvaflow.studies.{kind}.options",
            *(f"{study.package(kind)}.{part}" for part in ("summary", "plots", "report")),
        ),
        publish=as_named("plots", "tables", "section.json"),
        threads=4,
        effort=100,
    )
