"""One piece of work, done by mvaflow and by its peers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Case:
    """Each contender runs in a process of its own: `prepare`, a warm-up, then the timed calls.

    A contender that raises ImportError is reported as not installed. Import peers inside their functions.
    """

    name: str
    """Short, for the command line: 'boosting-train-500k'."""
    title: str
    prepare: Callable[[], Any]
    """Makes the input, always the same one. It is not timed, and runs in an empty working folder."""
    contenders: Mapping[str, Callable[[Any, int], Any]]
    """(input, threads) -> result. Ours have names that start with 'mvaflow'. One that must leave out its
    own set-up, such as copying events into ROOT, returns `Timed`."""
    quality: Callable[[Any, Any], float] | None = None
    """(input, result) -> the figure that shows equal quality. It is not timed."""
    quality_name: str = ""
    warm_up: Callable[[], Any] | None = None
    """Makes a small input for one untimed call, which pays for imports and for loading compiled code.
    Without it, the first call is on the real input, and counts only if it is the only one."""
    slow: bool = False
    """Left out unless asked for."""


@dataclass(frozen=True)
class Timed:
    result: Any
    seconds: float
