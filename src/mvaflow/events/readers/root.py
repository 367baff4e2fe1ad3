"""ROOT TTrees and RNTuples. Only raw branches are read: uproot's cuts and expressions differ from ours."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import uproot

from mvaflow.errors import InputError
from mvaflow.events.columns import Column, from_awkward
from mvaflow.events.readers.root_branches import BranchColumn, branch_columns
from mvaflow.events.readers.root_deferred import CLASSES
from mvaflow.events.readers.root_remote import source_of
from mvaflow.events.readers.table import (
    InputTable,
    choose_tree,
    reading,
    row_ranges,
    rows_per_chunk,
    short_aliases,
)
from mvaflow.parallel import thread_map
from mvaflow.remote.files import File, RemoteFile, on_disk

_TREES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")


def open_root(path: File) -> Any:
    if isinstance(path, RemoteFile) and path.reads_ranges:
        name, handler = "remote.root", source_of(path)
    else:
        name, handler = str(on_disk(path).resolve()), uproot.MemmapSource
    # The minimal metadata do not say that a branch is in another file, and uproot would read this one.
    file = uproot.ReadOnlyFile(
        name, array_cache=None, custom_classes=CLASSES, handler=handler, minimal_ttree_metadata=False
    )
    if (size := file.source.num_bytes) < file.fEND:
        file.close()
        raise InputError(f"{path} is truncated: it has {size:,} of its {file.fEND:,} bytes. Copy it again.")
    return file


def _trees(file: Any) -> list[str]:
    classes = file.root_directory.classnames(recursive=True, cycle=False)
    return [name for name, class_name in classes.items() if class_name in _TREES]


def list_trees(path: File) -> list[str]:
    with reading(path, "ROOT"), open_root(path) as file:
        return _trees(file)


def open_tree(path: File, tree: str | None, threads: int) -> InputTable:
    with ExitStack() as resources:
        file = resources.enter_context(open_root(path))
        tree = choose_tree(path, tree, _trees(file), "tree")
        node = file.root_directory[tree]  # Without a cycle number, this is the latest cycle.
        source = f"{path} ({tree})"
        table = (
            TreeTable(source, node, threads) if isinstance(node, uproot.TTree) else NTupleTable(source, node)
        )
        table.tree, table.resources = tree, resources.pop_all()
    return table


class TreeTable(InputTable):
    kind = "ROOT"
    column_word = "branch"

    def __init__(self, source: str, tree: Any, threads: int) -> None:
        columns = branch_columns(tree)
        super().__init__(source, [name for name, _ in columns], tree.num_entries)
        self._places, self._threads = dict(columns), threads
        self.aliases = short_aliases([name for name, column in columns if not column.member])

    def is_plain(self, name: str) -> bool:
        return self._places[name].is_plain

    def _require_readable(self, name: str, column: BranchColumn) -> None:
        if (n_entries := column.branch.num_entries) != self.n_rows:
            raise InputError(
                f"{self.source} has {self.n_rows:,} entries, but its branch {name} has {n_entries:,}, so its "
                "values cannot be matched to the events. Was it booked late, or filled on its own?"
            )
        if other := column.branch.member("fFileName", none_if_missing=True):
            raise InputError(f"{self.source} keeps {name} in the file {other}. Copy the tree into one file.")
        if f"{name}.fE" in self._places:
            raise InputError(
                f"{self.source}: {name} holds four-vectors. Write p4({name}), as in pt(p4({name}))."
            )
        if column.interpretation is None:
            raise self.unusable(name, column.type_name)

    def _ranges(self, branches: list[Any]) -> list[tuple[int, int]]:
        """Ranges that end where the baskets end, if they do so together, so that none is unpacked twice."""
        n_rows, size = self.n_rows or 0, rows_per_chunk(len(branches))
        ends = set.intersection(*(set(branch.entry_offsets) for branch in branches)) if branches else set()
        edges = np.array(sorted({0, n_rows} | {end for end in ends if end < n_rows}))
        if len(edges) < 2 or np.diff(edges).max() > 8 * size:
            return row_ranges(n_rows, len(branches))
        starts = edges[np.unique(edges[:-1] // size, return_index=True)[1]].tolist()
        return list(zip(starts, [*starts[1:], n_rows], strict=True))

    def _read(self, names: list[str], numeric: set[str]) -> Iterator[tuple[int, dict[str, Column]]]:
        places = {name: self._places[name] for name in names}
        for name, column in places.items():
            self._require_readable(name, column)
        # The leaves of a list, and the members of an object, are read together.
        by_branch = {id(column.branch): name for name, column in places.items()}
        for start, stop in self._ranges([places[name].branch for name in by_branch.values()]):
            read = partial(self._array, start=start, stop=stop)
            arrays = dict(zip(by_branch, thread_map(read, by_branch.values(), self._threads), strict=True))
            columns = {}
            for name, column in places.items():
                columns[name] = _as_column(self, name, column.within(arrays[id(column.branch)]))
            yield stop - start, columns

    def _array(self, name: str, start: int, stop: int) -> Any:
        column = self._places[name]
        try:
            return column.branch.array(
                column.interpretation, start, stop, library="np" if column.is_plain else "ak"
            )
        except (ValueError, NotImplementedError, uproot.DeserializationError) as error:
            if isinstance(column.interpretation, uproot.AsObjects):  # A class that uproot cannot take apart.
                raise self.unusable(name, column.type_name) from error
            raise


class NTupleTable(InputTable):
    kind = "ROOT"
    column_word = "field"

    def __init__(self, source: str, ntuple: Any) -> None:
        keys = ntuple.keys()
        parents = {key.rpartition(".")[0] for key in keys}
        # The members of unnamed collections are also there under their own names, as in NanoAOD.
        names = [key for key in keys if key not in parents and not key.startswith("_collection")]
        super().__init__(source, names, ntuple.num_entries)
        self._ntuple, self.aliases = ntuple, short_aliases(names)

    def is_plain(self, name: str) -> bool:
        field = self._ntuple[name].array(entry_stop=1)
        return field.ndim == 1 and not field.fields and "string" not in str(field.type)

    def _read(self, names: list[str], numeric: set[str]) -> Iterator[tuple[int, dict[str, Column]]]:
        # uproot unpacks whole clusters, so any smaller chunk would repeat that work.
        clusters = [
            (c.num_first_entry, c.num_first_entry + c.num_entries) for c in self._ntuple.cluster_summaries
        ]
        for start, stop in clusters or [(0, 0)]:
            fields = {name: self._ntuple[name].array(entry_start=start, entry_stop=stop) for name in names}
            yield stop - start, {name: _as_column(self, name, field) for name, field in fields.items()}


def _as_column(table: InputTable, name: str, values: Any) -> Column:
    if isinstance(values, np.ndarray) and values.ndim == 1:
        return values
    import awkward as ak

    try:
        return from_awkward(ak.Array(values))
    except TypeError:
        raise table.unusable(name, str(ak.type(values).content)) from None
