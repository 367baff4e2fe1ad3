"""Cuts lists of files into shards, which jobs of their own read side by side."""

from collections.abc import Sequence

import xxhash

RULE = "shard"
COUNTS = "counts.json"
"""In a shard's artifact: the number of events that were read, under "events"."""

MOST_BYTES = 200 * 10**6
"""Of a shard with several files. They come out half as large on average."""
LEAST_BYTES = 2 * 10**6
"""What a smaller file counts as, since opening it takes time too."""


def is_shard(task: str) -> bool:
    return task.startswith(f"{RULE}/")


def cost(sizes: Sequence[int]) -> int:
    return sum(max(size, LEAST_BYTES) for size in sizes)


def cut(names: Sequence[str], sizes: Sequence[int]) -> list[slice]:
    """Consecutive runs of files. One that is too large is cut before the name with the lowest hash.

    So a boundary depends on the files near it alone. A file that is added, removed or resized changes its
    own shard and, if it gains or loses a boundary, a neighbour or two.
    """
    ranks = [xxhash.xxh3_64_intdigest(name.encode(errors="surrogatepass")) for name in names]
    shards, waiting = [], [slice(0, len(names))] * bool(names)
    while waiting:
        run = waiting.pop()
        if run.stop - run.start == 1 or cost(sizes[run]) <= MOST_BYTES:
            shards.append(run)
        else:
            boundary = min(range(run.start + 1, run.stop), key=ranks.__getitem__)
            waiting += [slice(boundary, run.stop), slice(run.start, boundary)]
    return shards
