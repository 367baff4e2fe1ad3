"""Which files, trees or rows are signal, and which are background. Where nothing says so, the user must."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mvaflow.cli.files import named_files
from mvaflow.cli.starter.labels import find_label
from mvaflow.cli.starter.words import SIDES, side_named_in
from mvaflow.errors import InputError
from mvaflow.events.readers import InputTable, file_format, open_table
from mvaflow.formulas import quote
from mvaflow.remote.files import File, RemoteFile, on_disk
from mvaflow.remote.urls import is_url
from mvaflow.wording import words_in

_MAIN_TREE = {"events", "nominal", "train", "training"}
_PARTS = {"train", "training", "test", "testing", "validation", "valid", "val"}


@dataclass(frozen=True)
class Source:
    """One class's events."""

    files: list[File]
    tree: str | None = None
    selection: str | None = None
    skip_lines: int = 0

    def open(self, path: File) -> InputTable:
        return open_table(_file_to_look_at(path), self.tree, skip_lines=self.skip_lines)


def named_place(name: str) -> File:
    """A file, a Parquet folder or a URL."""
    first, *_ = named_files([name])
    if (is_url(name) and "*" in name.partition("?")[0]) or not (is_url(name) or Path(name).exists()):
        raise InputError(
            "init takes no glob in quotes or in a URL. Name a file of each class, and edit the config."
        )
    return RemoteFile(first) if is_url(name) else Path(name)


def _is_place(name: str) -> bool:
    """A folder that is called like a tree or a label, such as signal/, holds no Parquet as a rule."""
    return is_url(name) or Path(name).is_file() or any(Path(name).glob("**/*.parquet"))


def _file_to_look_at(path: File) -> File:
    """A Parquet folder is judged by its largest part, since Spark also writes empty ones."""
    if isinstance(path, Path) and path.is_dir():
        return max(map(Path, named_files([str(path)])), key=lambda part: part.stat().st_size)
    return path


def trees_of(path: File) -> list[str]:
    if (kind := file_format(_file_to_look_at(path))) == "ROOT":
        from mvaflow.events.readers.root import list_trees

        return list_trees(path)
    if kind == "HDF5":
        from mvaflow.events.readers.hdf5 import list_tables

        return list_tables(on_disk(path))
    if kind == "xlsx":
        from mvaflow.events.readers.sheets import list_sheets

        return list_sheets(on_disk(path))
    return []


def _main_tree(paths: Sequence[File], skip_lines: int, side: str | None = None) -> str | None:
    """Of several trees, the one named after the class or like the events', or else the widest and longest."""
    listings = [trees_of(path) for path in paths]
    if all(len(trees) < 2 for trees in listings):
        return None
    if not (shared := [tree for tree in listings[0] if all(tree in trees for trees in listings)]):
        raise InputError(f"{paths[0]} and the other files of the {side} have no tree in common.")

    def merit(tree: str) -> tuple[bool, bool, int, int]:
        with open_table(_file_to_look_at(paths[0]), tree, skip_lines=skip_lines) as table:
            is_named = side is not None and side_named_in(tree) == side
            return is_named, bool(words_in(tree) & _MAIN_TREE), len(table.columns), table.n_rows or 0

    return max(shared, key=merit)


def _signals(names: Sequence[str]) -> list[bool] | None:
    """Which are signal, if all the names say what they are, or one of two does so in a whole word."""
    sides = [side_named_in(name) for name in names]
    if set(sides) == set(SIDES):
        return [side == "signal" for side in sides]
    sides = [side_named_in(name, letters=False) for name in names]
    if len(names) == 2 and sides[0] != sides[1]:
        return [side == "signal" or other == "background" for side, other in (sides, sides[::-1])]
    return None


def find_classes(
    files: Sequence[File], label: str | None, signal: Sequence[str], skip_lines: int
) -> tuple[Source, Source]:
    """The signal and the background. `signal` has the files, the tree or the label that the user chose."""
    if len(files) == 1 and not (len(signal) == 1 and _is_place(signal[0])):
        return _within_one_file(files[0], label, signal, skip_lines)
    if label:
        raise InputError("--label is for a single file that holds both classes.")
    if len({path.resolve() for path in files}) < len(files):
        raise InputError("A file cannot be both signal and background. If it holds both, name it once.")
    if signal:
        for name in signal:
            if not _is_place(name):
                raise InputError(f"--signal names the file with the signal, and {name} is no file.")
        chosen = {path.resolve(): path for path in map(named_place, signal)}
        classes = [list(chosen.values()), [path for path in files if path.resolve() not in chosen]]
        if not classes[1]:
            raise InputError("All the files are signal. Give one with the background too.")
    elif is_signal := _signals([p.name.partition(".")[0] for p in files]) or _signals(
        [path.parent.name for path in files]
    ):
        classes = [[path for path, s in zip(files, is_signal, strict=True) if s == side] for side in (1, 0)]
    else:
        raise InputError(
            "The names of these files do not say which are signal. Name each that is with --signal, as in "
            f"--signal {files[0]}"
        )
    first, second = (
        Source(paths, _main_tree(paths, skip_lines, side)) for side, paths in zip(SIDES, classes, strict=True)
    )
    return first, second


def _within_one_file(
    path: File, label: str | None, signal: Sequence[str], skip_lines: int
) -> tuple[Source, Source]:
    trees = [] if label else trees_of(path)
    named = [[tree for tree in trees if side_named_in(tree) == side] for side in SIDES]
    if not signal and len(named[0]) == len(named[1]) == 1:
        return Source([path], named[0][0]), Source([path], named[1][0])
    if len(signal) == 1 and signal[0] in trees:
        if len(others := _alike(path, trees, signal[0], skip_lines)) != 1:
            raise InputError(
                f"{path} has {len(others)} other trees with the columns of {signal[0]}, not one."
            )
        return Source([path], signal[0]), Source([path], others[0])
    tree = _main_tree([path], skip_lines)
    pair = [tree, *_alike(path, trees, tree, skip_lines)] if tree else []
    are_classes = len(pair) == 2 and not any(words_in(name) & _PARTS for name in pair)
    if are_classes and not signal and (is_signal := _signals(pair)):
        return Source([path], pair[is_signal.index(True)]), Source([path], pair[is_signal.index(False)])
    with open_table(_file_to_look_at(path), tree, skip_lines=skip_lines) as table:
        found = find_label(table, label, signal)
    if found:
        name, value = quote(found[0]), repr(found[1])
        return Source([path], tree, f"{name} == {value}"), Source([path], tree, f"{name} != {value}")
    if are_classes:
        raise InputError(f"{path}: which tree is the signal? Give --signal {pair[0]} or --signal {pair[1]}.")
    raise InputError(
        f"{path} has neither a tree for each class nor a column that is named like a label. "
        "Give a signal and a background file, or name the column with --label."
    )


def _alike(path: File, trees: Sequence[str], tree: str, skip_lines: int) -> list[str]:
    """The other trees that have most of this one's columns."""
    columns = {}
    for name in {*trees, tree}:
        with open_table(_file_to_look_at(path), name, skip_lines=skip_lines) as table:
            columns[name] = set(table.columns)
    return [t for t in trees if t != tree and 2 * len(columns[t] & columns[tree]) > len(columns[tree])]
