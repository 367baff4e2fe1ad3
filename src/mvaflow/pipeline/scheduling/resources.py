"""The threads, memory and time that a job asks a scheduler for."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from mvaflow.pipeline.orders import StepOrder
from mvaflow.pipeline.state import RunState

_MOST_MEMORY_MB = 16_000
"""Of a first attempt whose input is still unread: few of a large ntuple's branches are ever used."""


@dataclass(frozen=True)
class Request:
    """From the size of a job's data. Memory and time double with each attempt."""

    megabytes: float
    size_is_known: bool = True
    effort: float = 1.0
    most_threads: int = 1

    @property
    def threads(self) -> int:
        # On little data a job is mostly imports, which two jobs side by side do better than two threads.
        return self.most_threads if self.megabytes * self.effort > 20 else 1

    def memory_mb(self, attempt: int) -> int:
        needed = 1000 + 5 * self.megabytes
        return round((needed if self.size_is_known else min(needed, _MOST_MEMORY_MB)) * 2 ** (attempt - 1))

    def minutes(self, attempt: int) -> int:
        return round(min(15 + self.megabytes * self.effort / 100, 12 * 60) * 2 ** (attempt - 1))


def resource_names() -> dict[str, Callable[[Request, int], int | str]]:
    """Each of Snakemake's resources, from a request and the attempt."""
    usual: dict[str, Callable[[Request, int], int | str]] = {
        "mem_mb": Request.memory_mb,
        "runtime": Request.minutes,
    }
    if not find_spec("snakemake_executor_plugin_htcondor"):
        return usual
    # That executor reads neither of the above. In a profile, --default-resources would wipe these.
    return usual | {
        "htcondor_request_mem_mb": Request.memory_mb,
        "classad_MaxRuntime": lambda request, attempt: 60 * request.minutes(attempt),
        "getenv": lambda request, attempt: "True",
    }


def size_request(state: RunState, task: str, order_of: Callable[[str], StepOrder]) -> Request:
    """Sized by the largest artifact upstream; before they exist, by the files and generators."""
    order = order_of(task)
    addresses = [state.product(upstream) for upstream in order.inputs.values()]
    known = not order.files and all(
        address and (state.store.root / address).exists() for address in addresses
    )
    if known:
        size = order.generated_bytes + max(map(state.store.size, addresses), default=0)
    else:
        sources, waiting = {}, [task]
        while waiting:
            if (upstream := waiting.pop()) not in sources:
                sources[upstream] = order_of(upstream)
                waiting += sources[upstream].inputs.values()
        files = {
            (source.folder, file): seen for source in sources.values() for file, seen in source.files.items()
        }
        size = sum(source.generated_bytes for source in sources.values())
        size += sum(seen[0] if seen else _size_by_now(*place) for place, seen in files.items())
    return Request(size / 1e6, known, order.effort, order.threads)


def _size_by_now(folder: str, file: str) -> int:
    """Of a file that another rule makes."""
    path = Path(folder, file)
    return path.stat().st_size if path.exists() else 0
