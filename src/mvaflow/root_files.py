"""ROOT files whose bytes depend on their content alone."""

import datetime
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import xxhash

from mvaflow.hooks import private


@contextmanager
def reproducible_root_file(path: Path, identity: bytes) -> Iterator[Any]:
    """A new file, to be filled through uproot. Its UUIDs follow from `identity`."""
    import uproot

    number = uuid.UUID(bytes=xxhash.xxh3_128_digest(identity))
    # Deflating scores takes longer than computing them, and saves a twentieth.
    options = {"compression": None, "uuid_function": lambda: number}
    with _stopped_clock(), path.open("w+b") as stream, uproot.recreate(stream, **options) as file:
        yield file


@contextmanager
def _stopped_clock() -> Iterator[None]:
    """uproot has no option against dating each record."""
    import uproot

    _cascade = private(uproot, "writing._cascade", "datetime")
    _cascadetree = private(uproot, "writing._cascadetree", "datetime")
    stopped = SimpleNamespace(datetime=SimpleNamespace(now=lambda: datetime.datetime(2000, 1, 1)))
    _cascade.datetime = _cascadetree.datetime = stopped
    try:
        yield
    finally:
        _cascade.datetime = _cascadetree.datetime = datetime
