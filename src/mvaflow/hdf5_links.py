"""The other files from which an HDF5 file takes data. Their content must count wherever its own does."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from mvaflow.errors import InputError, passing_cause
from mvaflow.remote.files import File, RemoteFile

MAGIC, SUFFIXES = b"\x89HDF", {".h5", ".hdf5", ".hdf"}


def open_file(path: Path) -> Any:
    try:
        import h5py
    except ImportError:
        raise InputError(f"{path} is an HDF5 file, which needs h5py: pip install 'mvaflow[hdf5]'") from None
    with suppress(ImportError):  # Without it, a dataset that needs one of its filters gets a message.
        import hdf5plugin  # noqa: F401
    return h5py.File(path, "r")


def linked_files(path: File) -> list[Path]:
    """For a file of any format. What is wrong with it is left to the job that reads it to say."""
    if isinstance(path, RemoteFile):
        return []
    try:
        with path.open("rb") as file:
            is_hdf5 = file.read(len(MAGIC)) == MAGIC or path.suffix.lower() in SUFFIXES
        return follow_links(path) if is_hdf5 else []
    except Exception as error:
        if passing_cause(error):
            raise
        return []


def follow_links(path: Path) -> list[Path]:
    """The targets of external links and the sources of virtual datasets, however indirect.

    Each must be there: HDF5 fills in zeros for a source that it does not find.
    """
    files, seen = [path], {path.resolve()}
    for parent in files:
        with open_file(parent) as file:
            for name, inner in dict.fromkeys(_references(parent, file)):
                target = _find(parent, name)
                with open_file(target) as other:
                    if inner not in other:
                        raise InputError(f"{parent} takes data from {inner} in {target}, which is not there.")
                if target.resolve() not in seen:
                    seen.add(target.resolve())
                    files.append(target)
    return files[1:]


def _references(path: Path, file: Any) -> Iterator[tuple[str, str]]:
    """A file's name and an object's in it, for each reference."""
    import h5py

    links: dict[str, Any] = {}
    file.visititems_links(links.__setitem__)
    for name, link in links.items():
        if isinstance(link, h5py.ExternalLink):
            yield link.filename, link.path
        elif isinstance(link, h5py.HardLink) and isinstance(item := file[name], h5py.Dataset):
            if item.external:
                raise InputError(
                    f"{path} keeps the values of {name} in the raw file {item.external[0][0]}, which HDF5 "
                    "looks for in whichever folder is current. Write them into the file itself."
                )
            for source in item.virtual_sources() if item.is_virtual else ():
                yield path.name if source.file_name == "." else source.file_name, source.dset_name


def _find(parent: Path, name: str) -> Path:
    """Where HDF5 looks first. Its other places depend on the environment and the current folder."""
    for variable in ("HDF5_EXT_PREFIX", "HDF5_VDS_PREFIX"):
        if os.environ.get(variable):
            raise InputError(f"{parent} takes data from {name}, which {variable} may redirect. Unset it.")
    places = [parent.parent / name]
    if Path(name).is_absolute():
        places.append(parent.parent / Path(name).name)
    for place in places:
        if place.is_file():
            return place
    raise InputError(f"{parent} takes data from {places[0]}, which does not exist.")
