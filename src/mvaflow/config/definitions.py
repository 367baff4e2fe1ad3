"""`define`: the named formulas of a study or a sample."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from pydantic_core import PydanticCustomError

from mvaflow.config.base import Use
from mvaflow.errors import InputError
from mvaflow.formulas import parse


class ModelOutput(Use):
    """An output of another study's model, computed from this study's columns."""

    model: str | None = None
    """The name of one of its models. Optional where it has one."""
    output: str | None = None
    """Which of the model's outputs to take, such as `high`, or a yield's name for its sWeights. The default
    is the score or the estimate."""

    @property
    def source(self) -> str:
        """The model, in messages and in the files of the models that carry it along."""
        return f"{self.study}:{self.model}" if self.model else self.study


Definition = str | ModelOutput
D = TypeVar("D", bound=Definition)


def _names_in(definition: Definition) -> tuple[str, ...]:
    return parse(definition).names if isinstance(definition, str) else ()


def _is_plain_name(name: str) -> bool:
    try:
        return parse(name).column == name
    except InputError:
        return False


def check_definitions(definitions: dict[str, D]) -> dict[str, D]:
    later = set(definitions)
    for name, definition in definitions.items():
        early = [used for used in _names_in(definition) if used in later]
        if not _is_plain_name(name):
            cause = "a formula would not read this as a name. Use letters, digits and _, and no word like pi"
        elif name in early:
            cause = "it uses its own name. A definition cannot replace a column, so give it another name"
        elif early:
            cause = f"it uses {early[0]}, which is defined after it. Move {early[0]} up"
        else:
            later.remove(name)
            continue
        raise PydanticCustomError("bad_entry", "{cause}", {"key": name, "cause": cause})
    return definitions


def merged(study: Mapping[str, D], sample: Mapping[str, D]) -> dict[str, D]:
    """A sample's definitions and its study's, each after those that it uses. The sample's own wins.

    A model may need any name above it, and any of the sample's that do not themselves rest on a model.
    """
    both = {**study, **sample}
    uses = {name: [used for used in _names_in(both[name]) if used in both] for name in both}
    from_models: set[str] = set()
    try:
        for name in TopologicalSorter(uses).static_order():
            if isinstance(both[name], ModelOutput) or from_models.intersection(uses[name]):
                from_models.add(name)
    except CycleError as error:
        first, *others = reversed(error.args[1])
        raise ValueError(f"define: {first} uses {', which uses '.join(others)}") from None
    for name in both:
        if isinstance(both[name], ModelOutput):
            uses[name] = [other for other in sample if other not in from_models]
    done: dict[str, D] = {}
    stack = list(both)[::-1]
    while stack:
        if waiting := [used for used in uses[stack[-1]] if used not in done]:
            stack += waiting[::-1]
        else:
            name = stack.pop()
            done[name] = both[name]
    return done
