"""The event files that a command line names."""

from collections.abc import Sequence
from pathlib import Path

from mvaflow.config.file_lists import local_files, remote_files
from mvaflow.config.friends import Friend, paired
from mvaflow.errors import InputError
from mvaflow.remote.urls import is_url


def named_files(names: Sequence[str]) -> list[str]:
    """As in a config, each name is a path, a glob, a Parquet folder or a URL."""
    found, remote = [], remote_files(list(filter(is_url, names)))
    for name in names:
        if not (files := remote.get(name) or local_files(name, Path())):
            raise InputError(f"{name} {'is not a file' if Path(name).exists() else 'does not exist'}.")
        found += files
    return found


def named_friends(files: Sequence[str], names: Sequence[str], trees: Sequence[str]) -> list[Friend]:
    friends = [*(Friend(files=named_files([name])) for name in names), *(Friend(tree=t) for t in trees)]
    try:
        return paired(friends, files)
    except ValueError as error:
        raise InputError(f"--friend: {error}.") from None
