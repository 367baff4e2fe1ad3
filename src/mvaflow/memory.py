"""Refuses work that cannot fit in memory, before it starts."""

from pathlib import Path

import psutil

from mvaflow.errors import InputError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_limit() -> int:
    """The machine's or the container's bytes. Not a cluster job's request, which a retry doubles."""
    limits = [psutil.virtual_memory().total]
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        limits.append(int(limit))
    return min(limits)


def require_memory(n_bytes: float, work: str, remedy: str) -> None:
    """Raise unless `n_bytes` fit. `remedy` names the option that would shrink the work."""
    if n_bytes > (limit := memory_limit()):
        raise InputError(
            f"{work} needs about {n_bytes / 1e9:,.1f} GB of memory, and there are {limit / 1e9:,.1f} GB. "
            f"{remedy}"
        )
