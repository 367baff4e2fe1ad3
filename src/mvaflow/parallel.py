"""Threads whose number never changes a result."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from mvaflow.cgroups import cpu_limits

T = TypeVar("T")
R = TypeVar("R")


def thread_map(function: Callable[[T], R], items: Iterable[T], threads: int) -> list[R]:
    """`function` of each item, in order. Cut the work into items without regard to `threads`."""
    items = list(items)
    if threads <= 1 or len(items) <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def concurrently(first: Callable[[], T], second: Callable[[], R], threads: int) -> tuple[T, R]:
    """The results of two functions, which run at the same time if there is a thread for each."""
    if threads <= 1:
        return first(), second()
    with ThreadPoolExecutor(1) as pool:
        started = pool.submit(second)
        return first(), started.result()


def thread_stream(function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """As `thread_map`, but only `threads` items ahead of the reader, so that memory stays bounded."""
    if threads <= 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        started: deque[Future[R]] = deque()
        for item in items:
            started.append(pool.submit(function, item))
            if len(started) > threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()


def blocks(n: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover range(n)."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def cached_blocks(n: int) -> list[slice]:
    """Blocks of rows that stay in the processor's cache, where a chain of NumPy operations runs faster."""
    return blocks(n, 2**14)


def available_cores() -> int:
    """The cores that this process may use. On a cluster or in a container, the machine has more."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *map(math.ceil, cpu_limits())])
