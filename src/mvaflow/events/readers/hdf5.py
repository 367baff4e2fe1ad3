"""HDF5 tables: a compound or two-dimensional dataset, a group of columns, or a pandas data frame."""

import pickletools
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from mvaflow.errors import InputError
from mvaflow.events.readers.arrays import ArrayTable, Place, is_table, places_among, places_in
from mvaflow.events.readers.table import Table, choose_tree


def open_hdf5(path: Path, tree: str | None, columns: Sequence[str] | None) -> Table:
    try:
        import h5py
    except ImportError:
        raise InputError(f"{path} is an HDF5 file, which needs h5py: pip install 'mvaflow[hdf5]'") from None

    def datasets(group: Any) -> dict[str, Any]:
        return {name: item for name, item in group.items() if isinstance(item, h5py.Dataset) and item.shape}

    def tables(group: Any) -> list[str]:
        if "pandas_type" in group.attrs:
            return [group.name]
        own = datasets(group)
        has_columns = any(not is_table(dataset) for dataset in own.values())
        found = [group.name] if has_columns else []
        found += [item.name for item in own.values() if is_table(item) and (item.dtype.names or not found)]
        return found + [
            name for item in group.values() if isinstance(item, h5py.Group) for name in tables(item)
        ]

    with ExitStack() as resources:
        file = resources.enter_context(h5py.File(path, "r"))
        if tree is None or tree not in file:
            tree = choose_tree(path, tree, [name.strip("/") or "/" for name in tables(file)], "table")
        node = file[tree]
        source = f"{path} ({node.name})"
        if isinstance(node, h5py.Dataset):
            places = places_in(source, node, columns)
        elif "pandas_type" in node.attrs:
            places = _data_frame(node)
        else:
            places = places_among(source, datasets(node), columns)
        table = ArrayTable(source, places)
        table.tree, table.resources = node.name, resources.pop_all()
    return table


def _data_frame(group: Any) -> dict[str, Place]:
    """The columns that DataFrame.to_hdf wrote. It pickles text in its fixed format, which is left out."""
    places: dict[str, Place] = {}
    if "table" not in group:
        for i in range(int(group.attrs["nblocks"])):
            if (block := group[f"block{i}_values"]).ndim == 2:
                for j, name in enumerate(group[f"block{i}_items"][:]):
                    places[name.decode() if isinstance(name, bytes) else f"x{name + 1}"] = (block, (j,))
        return places
    table = group["table"]
    for field in table.dtype.names[1:]:
        if not table.dtype[field].shape:
            places[field] = (table, (field,))
            continue
        # The names are a pickled list. Listing its opcodes gives the strings and runs nothing.
        opcodes = pickletools.genops(bytes(table.attrs[f"{field}_kind"]))
        names = [argument for _, argument, _ in opcodes if isinstance(argument, str)]
        places |= {name: (table, (field, j)) for j, name in enumerate(names)}
    return places
