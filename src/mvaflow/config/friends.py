"""Friends: trees or tables with more columns for the same rows."""

from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    NonNegativeInt,
    Tag,
    ValidationInfo,
    model_validator,
)

from mvaflow.config.base import Files, Options, as_list, find_files
from mvaflow.config.pairing import pair_by_name
from mvaflow.remote.urls import is_url, public_name


def _find_pairs(pairs: dict[str, str], info: ValidationInfo) -> dict[str, str]:
    names = [*pairs, *pairs.values()]
    if len(found := find_files(names, info)) != len(names):
        raise ValueError("each pair names one file and one friend, without globs or folders")
    return dict(zip(found[: len(pairs)], found[len(pairs) :], strict=True))


def _hide_credentials(value: Any) -> Any:
    """A message about a key would show it as it was written."""
    if not isinstance(value, dict):
        return value
    return {public_name(key) if is_url(key) else key: item for key, item in value.items()}


_FriendFiles = Annotated[
    Annotated[Files, Tag("files")] | Annotated[dict[str, str], AfterValidator(_find_pairs), Tag("pairs")],
    Discriminator(lambda value: "pairs" if isinstance(value, dict) else "files"),
    BeforeValidator(_hide_credentials),
]


class Friend(Options):
    """A tree or table with more columns for the rows of each file."""

    files: _FriendFiles | None = None
    """The friends' paths or globs, which are paired with the files by name. `{file: friend, ...}` lists the
    pairs instead. Without `files`, the friend is a `tree` in the same file."""
    tree: str | None = None
    """The TTree, RNTuple, HDF5 table or sheet. Optional where the friend's file has one."""
    name: Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")] | None = None
    """A prefix for the friend's columns. Its column `x` is then `<name>.x`, and the file can have an `x`
    too."""
    columns: list[str] | None = None
    """Names for all columns of a text file or plain array, in order."""
    skip_lines: NonNegativeInt = 0
    """How many lines at the top of a text file or a sheet to ignore, whatever they hold."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.files is None and self.tree is None:
            raise ValueError("a friend needs files, or a tree of the same file")
        return self

    def file_beside(self, file: str) -> str:
        """Needs `paired`."""
        assert not isinstance(self.files, list)
        return file if self.files is None else self.files[file]


def _spelt_out(value: Any) -> Any:
    return [{"files": item} if isinstance(item, str) else item for item in as_list(value)]


Friends = Annotated[
    list[Friend], BeforeValidator(_spelt_out, json_schema_input_type=str | Friend | list[str | Friend])
]


def paired(friends: Sequence[Friend], files: Sequence[str]) -> list[Friend]:
    """Each with `{file: friend}` for just these files. What is paired already loses its other pairs."""
    files = list(dict.fromkeys(files))
    result = []
    for friend in _pooled(friends, len(files)):
        if friend.files is None:
            result.append(friend)
            continue
        pairs = friend.files if isinstance(friend.files, dict) else pair_by_name(files, friend.files)
        for file in (file for file in files if file not in pairs):
            raise ValueError(f"friends has no pair for {file}")
        result.append(friend.model_copy(update={"files": {file: pairs[file] for file in files}}))
    refuse_shared(result)
    names = [friend.name for friend in result if friend.name]
    if len(set(names)) < len(names):
        raise ValueError("two friends have the same name")
    return result


def pair_with_files(friends: list[Friend], info: ValidationInfo) -> list[Friend]:
    """The validator of a `friends` that follows `files` among its options."""
    files = [file for key in ("files", "test_files") for file in info.data.get(key) or ()]
    return paired(friends, files) if files else friends


def _pooled(friends: Sequence[Friend], n_files: int) -> list[Friend]:
    """An entry with too few files goes on in the next, as in `friends: [a_sf.root, b_sf.root]`."""
    pools: list[Friend] = []
    for friend in friends:
        last = pools[-1] if pools else None
        if last and isinstance(last.files, list) and isinstance(friend.files, list):
            longer = friend.model_copy(update={"files": last.files + friend.files})
            if len(last.files) < n_files and longer == last.model_copy(update={"files": longer.files}):
                pools[-1] = longer
                continue
        pools.append(friend)
    return pools


def refuse_shared(friends: Iterable[Friend]) -> None:
    """Of paired friends. A glob that all samples have must not give one sample's friends to another."""
    owners: dict[tuple[str, str | None], str] = {}
    for friend in friends:
        for file, own in friend.files.items() if isinstance(friend.files, dict) else ():
            if PurePath(other := owners.setdefault((own, friend.tree), file)) != PurePath(file):
                raise ValueError(f"{own} would be the friend of both {other} and {file}. Each needs its own")


def with_friends(files: Iterable[str], friends: Sequence[Friend]) -> list[str]:
    """The files and their paired friends: all that a step reads, and so all that its key must cover."""
    return list(
        dict.fromkeys(name for file in files for name in [file, *(f.file_beside(file) for f in friends)])
    )
