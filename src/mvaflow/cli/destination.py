"""Writes a file that the user names: whole or not at all, and never over someone else's."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from mvaflow.atomic import write_atomically
from mvaflow.digests import digest_file, digest_value
from mvaflow.errors import InputError
from mvaflow.remote.files import File


@contextmanager
def destination(
    path: Path, inputs: Sequence[File] = (), overwrite: bool = False, tree: str | None = None
) -> Iterator[Path]:
    """A temporary file to fill, which then takes the place of `path`.

    An input is never replaced. Without `overwrite`, nor is anything but what this function left there
    for the same `inputs` and `tree`.
    """
    target, origin = path.resolve(), digest_value([[str(file.resolve()) for file in inputs], tree])
    local = [file for file in inputs if isinstance(file, Path)]
    if target.exists() and any(file.exists() and target.samefile(file) for file in local):
        raise InputError(f"{path} is an input, and is never overwritten. Choose another --output.")
    _require_free(path, target, origin, overwrite)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".mvaflow-{uuid.uuid4().hex}")
    try:
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file)
        _require_free(path, target, origin, overwrite)
        # Without its receipt, the file only needs --overwrite next time.
        with suppress(OSError):
            write_atomically(_receipt(target), f"{digest_file(temporary)} {origin}".encode())
        temporary.replace(target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(temporary)):
            raise
        raise InputError(f"{path} cannot be written: {os.strerror(error.errno)}.") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def _receipt(target: Path) -> Path:
    """Digests of what was last written to `target`, and of its origin. A CSV file has no room for them."""
    cache = os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()
    return Path(cache, "mvaflow", "written", digest_value(str(target)))


def _require_free(path: Path, target: Path, origin: str, overwrite: bool) -> None:
    if not target.exists():
        return
    if not target.is_file():
        raise InputError(f"{path} exists and is not a file. Choose another --output.")
    if overwrite:
        return
    problem = "is not a file as mvaflow wrote it"
    with suppress(OSError):
        content, _, written_from = _receipt(target).read_text("ascii", "replace").partition(" ")
        if content == digest_file(target):
            if written_from == origin:
                return
            problem = "may hold the scores of other input"
    raise InputError(f"{path} exists, and {problem}. Choose another --output, or pass --overwrite.")
