"""A step: one job, and one artifact in the store."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class FileSet:
    """Files that a step reads one by one. If they are many, jobs of their own do that, a shard each.

    A shard is a step whose options also have its `files`. It only saves the step work, and is not in its key.
    """

    label: str
    function: str
    options: Mapping[str, Any]
    files: Sequence[Sequence[str]]
    """Each file, and then those that are read along with it."""
    inputs: Mapping[str, "Step"] = field(default_factory=dict)
    modules: tuple[str, ...] = ()
    follows: "FileSet | None" = None
    """A set of the same files. Its shards are the input `follows` of this one's."""


@dataclass(frozen=True, eq=False)
class Step:
    """Everything that decides an artifact's content, and hints for the scheduler.

    The key hashes `function`, `options`, `seed`, the keys of `inputs`, the content of `files`, the source
    of every module that the function's module or `modules` import, and the versions of the libraries that
    those import. So `options` holds what the step needs and no more: anything else recomputes in vain.
    """

    rule: str
    """The Snakemake rule, and the folder under results/store/."""
    function: str
    """'module:function', a function that takes a `Job`."""
    label: str
    """Where the step is in its study, for messages: 'classifiers.bdt', say."""
    wildcards: Mapping[str, str] = field(default_factory=dict)
    """What tells the step from others of its rule and study: {"classifier": "bdt", "fold": "0"}, say."""
    options: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    inputs: Mapping[str, "Step"] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    """The user's files that the step reads, as the config names them."""
    file_sets: Mapping[str, FileSet] = field(default_factory=dict)
    """Those of them that can be read in shards."""
    modules: tuple[str, ...] = ()
    """Modules that the function imports by name at run time, such as a method's."""
    publish: Mapping[str, str] = field(default_factory=dict)
    """File or folder in the artifact -> its name under results/<study>/."""
    threads: int = 1
    """The most threads that the step can use."""
    generated_bytes: int = 0
    """The size of the data that the step makes from no file; memory and time requests grow with it."""
    effort: float = 1.0
    """Run time relative to reading the same data."""

    def name(self, *study: str) -> str:
        """'train/bdt/0', or with its study, 'train/higgs/bdt/0'."""
        return "/".join([self.rule, *study, *self.wildcards.values()])


def by_name(steps: Iterable[Step]) -> dict[str, Step]:
    """Steps of one study, as the inputs of a later one."""
    return {step.name(): step for step in steps}


def as_named(*files: str) -> dict[str, str]:
    """`Step.publish` for files that keep their names."""
    return {file: file for file in files}
