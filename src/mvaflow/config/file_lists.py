"""From the paths, globs, folders and URLs that a user writes to a list of files."""

import glob
import os
import re
from pathlib import Path

from mvaflow.errors import InputError, describe
from mvaflow.parallel import thread_map
from mvaflow.remote.files import CONNECTIONS, RemoteFile
from mvaflow.remote.urls import public_name

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
_NO_PLAIN_FOLDER = {
    "_temporary": "is still being written, or its job failed: it holds _temporary",
    "_delta_log": "is a Delta table, whose files include deleted rows. Export it as plain Parquet",
    ".hoodie": "is a Hudi table, whose files include deleted rows. Export it as plain Parquet",
}


def local_files(name: str, folder: Path) -> list[str] | None:
    """What a path or a glob stands for, relative to `folder` as it is. None for a path that is not there."""
    if (folder / name).is_file():
        return [name]
    if (folder / name).is_dir():
        return _parquet_files(name, folder)
    if not glob.has_magic(name):
        return None
    found = []
    for match in sorted(glob.glob(name, root_dir=folder, recursive=True)):  # noqa: PTH207
        if (folder / match).is_file():
            found.append(match)
        elif match.lower().endswith(PARQUET_SUFFIXES) and (folder / match).is_dir():
            found += _parquet_files(match, folder)
    if not found:
        raise InputError(f"no file matches {name} in {folder}")
    return list(dict.fromkeys(found))


def _parquet_files(name: str, folder: Path) -> list[str]:
    """As Spark, Dask and pyarrow write them. Names such as _SUCCESS, _metadata and .crc are no data."""
    found, seen = [], set()
    for parent, folders, files in os.walk(folder / name, followlinks=True, onerror=_raise):
        if (real := Path(parent).resolve()) in seen:
            raise InputError(f"{name} holds the folder {real} twice, through a link")
        seen.add(real)
        for marker in _NO_PLAIN_FOLDER.keys() & folders:
            raise InputError(f"{name} {_NO_PLAIN_FOLDER[marker]}")
        folders[:] = filter(_is_data, folders)
        for file in filter(_is_data, files):
            if not _is_parquet(Path(parent, file)):
                raise InputError(
                    f"{name} is a folder, and {file} in it is no Parquet file; name its files, as in "
                    f"{Path(name) / ('*' + (Path(file).suffix or '.parquet'))}"
                )
            found.append(str(name / Path(parent, file).relative_to(folder / name)))
    if not found:
        raise InputError(
            f"{name} is a folder without Parquet files; name its files, as in {Path(name)}/*.root"
        )
    # Dask's part.10 follows its part.9.
    return sorted(found, key=lambda file: (re.sub(r"\d+", lambda number: number[0].zfill(20), file), file))


def _raise(error: OSError) -> None:
    raise InputError(describe(error))


def _is_data(name: str) -> bool:
    return not name.startswith(".") and (not name.startswith("_") or "=" in name)


def _is_parquet(path: Path) -> bool:
    if path.suffix:
        return path.suffix.lower() in PARQUET_SUFFIXES
    with path.open("rb") as file:  # Hive gives its files no ending.
        return file.read(4) == b"PAR1"


def remote_files(urls: list[str]) -> dict[str, list[str]]:
    """By URL, the names of its files, which are known to exist and hold no credentials."""

    def find(file: RemoteFile) -> list[str]:
        if "*" not in file.url:
            _ = file.status
            return [file.url]
        if not (found := file.matches()):
            raise InputError(f"no file matches {file}")
        return found

    files = [RemoteFile(public_name(url)) for url in urls]
    try:
        # One file shows whether its server is there, before all others wait for it.
        found = [*map(find, files[:1]), *thread_map(find, files[1:], CONNECTIONS)]
    except OSError as error:
        raise InputError(describe(error)) from None
    return dict(zip(urls, found, strict=True))
