"""What each job of a run is to do.

A task is named like its rule and wildcards: 'train/<study>/<classifier>/<fold>', 'publish/<study>' or
'report.html'. Its order holds all that the job needs, so a job neither reads the config nor plans.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from mvaflow.digests import Signature, digest_value, signature
from mvaflow.hdf5_links import linked_files
from mvaflow.jsonfiles import plain
from mvaflow.pipeline import shards
from mvaflow.pipeline.plan import RunPlan
from mvaflow.pipeline.step import FileSet, Step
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
    shards: Mapping[str, list[str]] = field(default_factory=dict)
    """By file set, the tasks that read its files for this one."""
    recompute: bool = False
    """Compute the artifact even if the store has it, and compare the two."""

    @property
    def needs(self) -> list[str]:
        return list(dict.fromkeys([*self.inputs.values(), *self.shard_tasks]))

    @property
    def shard_tasks(self) -> list[str]:
        return [task for tasks in self.shards.values() for task in tasks]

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
    writer = _Writer(plan.folder)
    orders, tasks = writer.orders, writer.tasks
    owners = {step: study.name for study in plan.studies.values() for step in study.publishing}
    for study in plan.studies.values():
        for step in study.steps:
            writer.add(owners.get(step, study.name), step)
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


class _Writer:
    def __init__(self, folder: Path) -> None:
        self.orders: dict[str, Order] = {}
        self.tasks: dict[Step, str] = {}
        self._folder = folder
        self._by_content: dict[str, str] = {}
        self._shards: dict[FileSet, list[Step]] = {}
        self._n_shards: Counter[tuple[str, str]] = Counter()
        # Many steps run the same code, and read the same files.
        self._code_of, self._seen = cache(fingerprint), cache(self._look_at)

    def add(self, study: str, step: Step) -> str:
        """The step's task. Its inputs have theirs."""
        if step not in self.tasks:
            order = self._order(study, step)
            content = [step.rule, step.function, order.options, step.seed, order.inputs, step.files]
            task = step.name(study)
            self.tasks[step] = self._by_content.setdefault(digest_value([*content, order.modules]), task)
            if self.tasks[step] == task:
                assert task not in self.orders, f"two steps are named {task}"
                self.orders[task] = replace(order, shards=self._shard_tasks(study, step.file_sets))
        return self.tasks[step]

    def _order(self, study: str, step: Step) -> StepOrder:
        modules = [step.function.partition(":")[0], *step.modules]
        return StepOrder(
            study,
            step.label,
            step.rule,
            step.function,
            plain(step.options),
            step.seed,
            {name: self.tasks[upstream] for name, upstream in step.inputs.items()},
            str(self._folder),
            {name: seen for file in step.files for name, seen in self._seen(file).items()},
            modules,
            *self._code_of(tuple(modules)),
            step.threads,
            step.effort,
            step.generated_bytes,
        )

    def _look_at(self, file: str) -> dict[str, Signature | None]:
        """The file, and those that it links to."""
        folder = self._folder
        if not (place := file_in(folder, file)).is_file():
            return {file: None}
        linked = {
            str(p.relative_to(folder) if p.is_relative_to(folder) else p): p for p in linked_files(place)
        }
        return {name: signature(path) for name, path in ({file: place} | linked).items()}

    def _sizes(self, files: FileSet) -> list[int]:
        """A file that another rule has yet to make counts as small."""
        return [
            sum(seen[0] for name in set(names) for seen in self._seen(name).values() if seen)
            for names in files.files
        ]

    def _shard_tasks(self, study: str, sets: Mapping[str, FileSet]) -> dict[str, list[str]]:
        """None for a step that would have one shard's worth: it reads that itself."""
        sizes = [size for files in sets.values() for size in self._sizes(files)]
        if len(sizes) < 2 or shards.cost(sizes) <= shards.MOST_BYTES:
            return {}
        return {
            key: [self.tasks[shard] for shard in self._cut(study, files, len(sizes))]
            for key, files in sets.items()
        }

    def _cut(self, study: str, files: FileSet, n_files: int) -> list[Step]:
        """`n_files` are all that the step reads."""
        if files not in self._shards:
            earlier = self._cut(study, files.follows, n_files) if files.follows else None
            self._shards[files] = []
            for i, run in enumerate(shards.cut([name for name, *_ in files.files], self._sizes(files))):
                self._n_shards[study, files.label] += 1
                number = self._n_shards[study, files.label]
                shard = Step(
                    rule=shards.RULE,
                    function=files.function,
                    label=f"{files.label}, shard {number}",
                    wildcards={"reading": files.label, "number": str(number)},
                    options={**files.options, "files": files.files[run]},
                    inputs={**files.inputs, **({"follows": earlier[i]} if earlier else {})},
                    files=tuple(dict.fromkeys(name for names in files.files[run] for name in names)),
                    modules=files.modules,
                    threads=max(1, 4 // n_files),  # Jobs side by side use the cores better than threads.
                )
                self.add(study, shard)
                self._shards[files].append(shard)
        return self._shards[files]
