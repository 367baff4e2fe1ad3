"""What each job of a run is to do.

A task is named like its rule and wildcards: 'train/<study>/<classifier>/<fold>', 'publish/<study>' or
'report.html'. Its order holds all that the job needs, so a job neither reads the config nor plans.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from mvaflow.digests import Signature, digest_value, signature
from mvaflow.hdf5_links import linked_files
from mvaflow.jsonfiles import plain
from mvaflow.pipeline.plan import RunPlan
from mvaflow.pipeline.step import Step
from mvaflow.pipeline.store.artifacts import Recipe
from mvaflow.pipeline.store.code import fingerprint
from mvaflow.remote.files import File, file_in

REPORT = "report.html"


def publishing_task(study: str) -> str:
    return f"publish/{study}"


@dataclass(frozen=True)
class StepOrder:
    """A recipe, short of the addresses of its inputs and the digests of its files."""

    study: str
    label: str
    rule: str
    function: str
    options: Mapping[str, Any]
    seed: int
    inputs: Mapping[str, str]
    """The task behind each input."""
    folder: str
    files: Mapping[str, Signature | None]
    """The user's files as the planner saw them; None for one that another rule has yet to make."""
    modules: list[str]
    code: Mapping[str, str]
    libraries: Mapping[str, str]
    threads: int
    effort: float
    generated_bytes: int
    recompute: bool = False
    """Compute the artifact even if the store has it, and compare the two."""

    @property
    def needs(self) -> list[str]:
        return list(dict.fromkeys(self.inputs.values()))

    def path(self, file: str) -> File:
        return file_in(Path(self.folder), file)

    def recipe(self, addresses: Mapping[str, str], digests: Mapping[str, str]) -> Recipe:
        """`addresses` are by task, and `digests` by file."""
        inputs = {name: addresses[task] for name, task in self.inputs.items()}
        files = {file: digests[file] for file in self.files}
        return Recipe(
            self.rule, self.function, self.options, self.seed, inputs, files, self.code, self.libraries
        )


@dataclass(frozen=True)
class PublishOrder:
    study: str
    kind: str
    settings: Mapping[str, Any]
    options: Mapping[str, Any]
    needs: list[str]
    """The tasks of all the study's steps, each after its inputs."""
    published: Mapping[str, list[str]]
    """By its name under results/<study>/, the task that makes a file or folder and its name there."""


@dataclass(frozen=True)
class ReportOrder:
    title: str
    config: str
    """The config file's name."""
    headings: Mapping[str, str]
    """By study, what the report calls its kind."""

    @property
    def needs(self) -> list[str]:
        return [publishing_task(study) for study in self.headings]


Order = StepOrder | PublishOrder | ReportOrder


def order_type(task: str) -> type[Order]:
    return ReportOrder if task == REPORT else PublishOrder if task.startswith("publish/") else StepOrder


def write_orders(plan: RunPlan) -> dict[str, Order]:
    """By task, each after those that it needs. Steps that would make one artifact are one task."""
    orders: dict[str, Order] = {}
    tasks: dict[Step, str] = {}
    by_content: dict[str, str] = {}
    code_of = cache(fingerprint)  # Many steps run the same code.
    links_of = cache(linked_files)
    owners = {step: study.name for study in plan.studies.values() for step in study.publishing}
    for study in plan.studies.values():
        for step in study.steps:
            if step in tasks:
                continue
            order = _step_order(owners.get(step, study.name), step, tasks, plan.folder, code_of, links_of)
            content = [step.rule, step.function, order.options, step.seed, order.inputs, step.files]
            task = "/".join([step.rule, order.study, *step.wildcards.values()])
            tasks[step] = by_content.setdefault(digest_value([*content, order.code, order.libraries]), task)
            if tasks[step] == task:
                assert task not in orders, f"two steps are named {task}"
                orders[task] = order
        orders[publishing_task(study.name)] = PublishOrder(
            study.name,
            study.kind,
            plan.settings,
            study.options,
            list(dict.fromkeys(tasks[step] for step in study.steps)),
            {
                name: [tasks[step], source]
                for step in study.publishing
                for source, name in step.publish.items()
            },
        )
    headings = {name: plan.headings[study.kind] for name, study in plan.studies.items()}
    return orders | {REPORT: ReportOrder(plan.title, plan.config_name, headings)}


def _step_order(
    study: str,
    step: Step,
    tasks: Mapping[Step, str],
    folder: Path,
    code_of: Callable[[tuple[str, ...]], tuple[dict[str, str], dict[str, str]]],
    links_of: Callable[[File], list[Path]],
) -> StepOrder:
    modules = [step.function.partition(":")[0], *step.modules]
    place = partial(file_in, folder)
    linked = [other for file in step.files if place(file).is_file() for other in links_of(place(file))]
    files = [*step.files, *(str(p.relative_to(folder) if p.is_relative_to(folder) else p) for p in linked)]
    return StepOrder(
        study,
        step.label,
        step.rule,
        step.function,
        plain(step.options),
        step.seed,
        {name: tasks[upstream] for name, upstream in step.inputs.items()},
        str(folder),
        {file: signature(place(file)) if place(file).is_file() else None for file in files},
        modules,
        *code_of(tuple(modules)),
        step.threads,
        step.effort,
        step.generated_bytes,
    )
