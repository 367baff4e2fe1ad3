"""A file on a server, with as much of `Path` as the readers and the pipeline use."""

import io
import os
import shutil
import tempfile
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self, TypeVar, cast

from mvaflow.errors import InputError
from mvaflow.remote.servers import Http, Status, XRootD
from mvaflow.remote.urls import full_url, is_url, split

T = TypeVar("T")

CONNECTIONS = 8
"""How many requests wait for their answers at once."""
_PAUSES = (0.2, 1.0, 3.0, 8.0)
"""The seconds before each further attempt."""
_LAST_SIZES: dict[str, int] = {}
"""Planning wants each size many times, and only to share out the work."""


@dataclass(frozen=True)
class RemoteFile:
    """It asks for the file's status once, so make a new one to see a change."""

    url: str
    """As `urls.public_name` gives it."""

    def __str__(self) -> str:
        return self.url

    @property
    def _path(self) -> PurePosixPath:
        return PurePosixPath(split(self.url)[3])

    @property
    def name(self) -> str:
        return self._path.name

    @property
    def suffix(self) -> str:
        return self._path.suffix

    @property
    def parent(self) -> PurePosixPath:
        return self._path.parent

    def resolve(self) -> Self:
        return self

    def is_file(self) -> bool:
        """Checking the config has shown that it is."""
        return True

    def stat(self) -> os.stat_result:
        """Only the size is filled in, as it was last seen."""
        size = _LAST_SIZES.get(self.url) or self.status.size or 0
        return os.stat_result((0, 0, 0, 0, 0, 0, size, 0, 0, 0))

    @cached_property
    def status(self) -> Status:
        status = self._ask(lambda server: server.status())
        _LAST_SIZES[self.url] = status.size or 0
        return status

    @cached_property
    def reads_ranges(self) -> bool:
        size = self.status.size
        return size is not None and (size == 0 or self._ask(lambda server: server.reads_ranges(size)))

    @cached_property
    def marks(self) -> tuple[int | None, str, str]:
        """What tells its versions apart. A date counts in seconds, but a ROOT file starts with a UUID."""
        start = self.read(0, 1024) if self.reads_ranges else b""
        self.release()
        return self.status.size, self.status.version, start.hex()

    def read(self, start: int, stop: int) -> bytes:
        """Needs `reads_ranges`. It stops at the file's end."""
        stop = min(stop, self.status.size or 0)
        if start >= stop:
            return b""
        return self._ask(lambda server: _complete(server.read(start, stop), stop - start))

    def open(self, mode: str = "rb") -> IO[bytes]:
        return io.BufferedReader(_Ranges(self), 1024) if self.reads_ranges else self.downloaded().open("rb")

    def release(self) -> None:
        """While a file is open, an XRootD server goes on serving it even if it has been replaced."""
        if self.url.startswith("root:"):
            XRootD(full_url(self.url)).release()

    def downloaded(self) -> "Download":
        """A pass over the files opens each several times in a row, so the last few are kept."""
        return _download(self, self.marks) if self.status.version else self._download

    @cached_property
    def _download(self) -> "Download":
        copy = Download(self.url, self.name)

        def fetch(server: Any) -> None:
            server.download(copy.resolve())
            if self.status.size not in (None, copy.resolve().stat().st_size):
                raise ConnectionResetError

        if self.reads_ranges:  # A drop then costs one block, and not the whole file.
            with self.open() as stream, copy.open("wb") as target:
                shutil.copyfileobj(stream, target, 2**22)
        else:
            self._ask(fetch)
        return copy

    def matches(self) -> list[str]:
        """The files that a root:// URL with * stands for, in order."""
        scheme, _, host, path, query = split(self.url)
        if scheme != "root":
            raise InputError(f"{self} has a *, but a web server lists no files. Name each file.")
        fixed = path[: path.index("*")].rpartition("/")[0]
        *folders, last = path[len(fixed) + 1 :].split("/")
        found, ending = [f"{scheme}://{host}{fixed}"], f"?{query}" if query else ""
        for pattern, wants_folder in [*((folder, True) for folder in folders), (last, False)]:
            found = [
                f"{parent}/{name}"
                for parent in found
                for name, is_folder in RemoteFile(f"{parent}/{ending}")._ask(XRootD.listing).items()
                if is_folder == wants_folder and fnmatchcase(name, pattern) and not name.startswith(".")
            ]
        return [name + ending for name in sorted(found)]

    def _ask(self, request: Callable[[Any], T]) -> T:
        """Failures are raised outside `except`, so that no traceback has the library's message."""
        url = full_url(self.url)
        try:
            server = XRootD(url) if url.startswith("root:") else Http(url)
        except ImportError:
            extra = "xrootd" if url.startswith("root:") else "http"
            raise InputError(f"{self} is on a server, which needs: pip install 'mvaflow[{extra}]'") from None
        for pause in (*_PAUSES, None):
            try:
                return request(server)
            except MemoryError:
                raise
            except Exception as error:
                cause = server.diagnose(error)
            if isinstance(cause, str):
                raise InputError(f"{self} {cause}.")
            if pause is not None:
                time.sleep(pause)
                self.release()
        assert isinstance(cause, int)
        raise OSError(cause, os.strerror(cause), self.url)


File = Path | RemoteFile


def file_in(folder: Path, name: str) -> File:
    """A file as a checked config names it: by a URL, or by a path from the config's folder."""
    return RemoteFile(name) if is_url(name) else folder / name


def on_disk(file: File) -> Path:
    """For a library that wants a path. A download serves as one, as far as the readers go."""
    return cast(Path, file.downloaded()) if isinstance(file, RemoteFile) else file


def path_part(name: str) -> str:
    """Of a URL, the host and the path. Any other name stays as it is."""
    return "".join(split(name)[2:4]) if is_url(name) else name


def _complete(data: bytes, length: int) -> bytes:
    if len(data) != length:
        raise ConnectionResetError
    return data


@lru_cache(maxsize=4)
def _download(file: RemoteFile, marks: object) -> "Download":
    return file._download


class Download:
    """A temporary copy, which lasts while it is referred to. Libraries get its path, and messages the URL."""

    def __init__(self, url: str, name: str) -> None:
        self._url, self.name = url, name
        self.parent = Path(tempfile.mkdtemp(prefix="mvaflow-"))
        weakref.finalize(self, shutil.rmtree, self.parent, ignore_errors=True)

    def __str__(self) -> str:
        return self._url

    def __fspath__(self) -> str:
        return str(self.resolve())

    def resolve(self) -> Path:
        return self.parent / self.name

    def __getattr__(self, name: str) -> Any:
        return getattr(self.resolve(), name)


class _Ranges(io.RawIOBase):
    def __init__(self, file: RemoteFile) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        if not self.closed:
            self._file.release()
        super().close()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.status.size or 0)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(self._position, self._position + len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
