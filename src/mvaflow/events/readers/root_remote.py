"""Gives uproot the bytes of a remote file. Only the baskets in use cross the network."""

from queue import Queue
from typing import Any, Self

from uproot.source.chunk import Chunk, Source
from uproot.source.futures import TrivialFuture

from mvaflow.parallel import thread_map
from mvaflow.remote.files import CONNECTIONS, RemoteFile

_GAP_BYTES = 2**15
"""Fetching this much in vain costs less than another request."""
_REQUEST_BYTES = 2**23


def source_of(file: RemoteFile) -> type[Source]:
    """uproot takes a class as its `handler`."""

    class RemoteSource(Source):
        closed = False

        def __init__(self, name: str, **options: Any) -> None:
            super().__init__()
            self._file_path, self._num_bytes = name, file.status.size

        def chunk(self, start: int, stop: int) -> Chunk:
            return Chunk(self, start, stop, TrivialFuture(file.read(start, stop)))

        def chunks(self, ranges: list[tuple[int, int]], notifications: Queue[Chunk]) -> list[Chunk]:
            requests = _joined(ranges)
            answers = thread_map(lambda parts: file.read(parts[0][0], parts[-1][1]), requests, CONNECTIONS)
            found = {}
            for parts, data in zip(requests, answers, strict=True):
                for start, stop in parts:
                    part = memoryview(data)[start - parts[0][0] : stop - parts[0][0]]
                    found[start, stop] = Chunk(self, start, stop, TrivialFuture(part))
            for wanted in ranges:
                notifications.put(found[wanted])
            return [found[wanted] for wanted in ranges]

        def __enter__(self) -> Self:
            return self

        def __exit__(self, *exception: object) -> None:
            if not self.closed:  # uproot closes it again when it is collected.
                file.release()
            self.closed = True

    return RemoteSource


def _joined(ranges: list[tuple[int, int]]) -> list[list[tuple[int, int]]]:
    """The ranges that each request covers."""
    requests: list[list[tuple[int, int]]] = []
    for start, stop in sorted(ranges):
        last = requests[-1] if requests else None
        if last and 0 <= start - last[-1][1] <= _GAP_BYTES and stop - last[0][0] <= _REQUEST_BYTES:
            last.append((start, stop))
        else:
            requests.append([(start, stop)])
    return requests
