"""Digests of files and values."""

import contextlib
import json
import os
import time
from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import xxhash

from mvaflow.atomic import write_atomically
from mvaflow.jsonfiles import read_json
from mvaflow.remote.files import File, RemoteFile

_ALWAYS_READ = 2**15
"""Below this size, reading a file costs no more than looking it up."""


def digest_value(value: Any) -> str:
    """The digest of JSON data. The order of keys counts, as it does for parameters and classifiers."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value).encode())


def digest_file(path: File) -> str:
    state = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(2**20):
            state.update(block)
    return state.hexdigest()


def identify(file: RemoteFile) -> str:
    """Stands in for the digest of a remote file, which would take a download.

    Only a file whose server gives neither a checksum, an ETag nor a date has to be read whole.
    """
    return digest_value(file.marks) if file.status.version else digest_file(file)


def content_keys(files: Iterable[File]) -> dict[File, Hashable]:
    """Files have equal keys just if they are copies. Only those whose sizes and ends agree are read whole."""
    keys: dict[File, Hashable] = dict.fromkeys(files, ())
    for measure in (lambda file: file.stat().st_size, _digest_ends, digest_file):
        n_alike = Counter(keys.values())
        keys |= {file: (key, measure(file)) for file, key in keys.items() if n_alike[key] > 1}
    return keys


def _digest_ends(path: File) -> str:
    with path.open("rb") as file:
        start = file.read(1024)
        file.seek(max(file.seek(0, os.SEEK_END) - 1024, 0))
        return xxhash.xxh3_128_hexdigest(start + file.read(1024))


Signature = list[int]
"""A file's size, mtime, ctime and inode. No program can set ctime, so it shows any change of content."""


def signature(path: File) -> Signature:
    status = path.stat()
    if isinstance(path, RemoteFile):
        return [status.st_size, 0, 0, 0]
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


class DigestCache:
    """Digests of large files, remembered by path and signature."""

    def __init__(self, folder: Path, writes: bool = True) -> None:
        self.folder, self._writes = folder, writes

    def _entry(self, path: Path) -> Path:
        return self.folder / digest_value(os.fspath(path.absolute()))

    def known(self, path: File, current: Signature | None = None) -> str | None:
        """The digest, if it can be had without reading the file."""
        if isinstance(path, RemoteFile):
            return identify(path) if path.status.version else None
        with contextlib.suppress(OSError, ValueError):
            remembered, digest = read_json(self._entry(path))
            if remembered == (current or signature(path)):
                return digest
        return None

    def digest(self, path: File, use_cache: bool = True, seen_as: Signature | None = None) -> str:
        """`seen_as` is the signature on the machine that planned the run, whose inode numbers may differ."""
        if isinstance(path, RemoteFile):
            return identify(path)
        current = signature(path)
        if seen_as and seen_as[:-1] == current[:-1]:
            current = seen_as
        size, _, changed, _ = current
        if size < _ALWAYS_READ or not use_cache:
            return digest_file(path)
        if digest := self.known(path, current):
            return digest
        # A write within the same tick of the file system's clock would leave the signature as it is.
        tick = 0.02 if changed % 10**9 else 2.0
        time.sleep(min(tick, max(0.0, tick - (time.time_ns() - changed) / 1e9)))
        digest = digest_file(path)
        if self._writes:
            with contextlib.suppress(OSError):  # Results that are read-only can still be read.
                write_atomically(self._entry(path), json.dumps([current, digest]).encode())
        return digest
