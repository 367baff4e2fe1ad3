"""The events artifact: x.npy, a file like it for each other array, entries.npz and events.json.

It holds all that training needs. Spectators and variations are artifacts of their own.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mvaflow.arrays import IntArray
from mvaflow.config.parameter import Parameter
from mvaflow.events.columns import from_stored, to_stored
from mvaflow.events.levels import Levels
from mvaflow.events.sample import Events, Fold, Normalisation
from mvaflow.events.splits import folds_from_numbers
from mvaflow.jsonfiles import read_json, write_json
from mvaflow.parallel import blocks

MATRIX = "x.npy"
_FLAGS = ("two_classes", "weights_are_yields", "has_test_files", "generator")


def save_events(folder: Path, events: Events, folds: Sequence[Fold], description: Mapping[str, Any]) -> None:
    """Write the artifact. A matrix that was streamed into the folder already is left as it is."""
    if not (folder / MATRIX).exists():
        np.save(folder / MATRIX, events.x)
    # Users' names stay in the JSON file; arrays go by position.
    arrays = {"y": events.y, "weight": events.weight, "sample": events.sample, "group": events.group}
    arrays |= {f"event_id_{i}": to_stored(values) for i, values in enumerate(events.spectators.values())}
    if events.normalisation:
        arrays |= vars(events.normalisation)
    if len(folds) == 1:
        arrays |= vars(folds[0])
    else:
        arrays["fold"] = numbers = np.empty(len(events.y), np.int8)
        for i, fold in enumerate(folds):
            numbers[fold.test] = i
    for name, values in arrays.items():  # An archive of them all would take ten times as long to read.
        if values is not None:
            np.save(folder / f"{name}.npy", values)
    layout = {
        "features": events.features,
        "sample_names": events.sample_names,
        "classes": events.classes,
        "categories": events.categories,
        "categorical": {name: levels.names for name, levels in events.categorical.items()},
        "parameter": events.parameter,
        "event_id": list(events.spectators),
    }
    write_json(
        folder / "events.json", layout | {key: getattr(events, key) for key in _FLAGS} | dict(description)
    )


def load_events(folder: Path) -> Events:
    """The stored events, with the feature matrix memory-mapped and read-only."""
    layout = read_json(folder / "events.json")
    pieces = ("raw", "counted", "total", "rest")
    ids = [f"event_id_{i}" for i in range(len(layout["event_id"]))]
    arrays = _load_arrays(folder, "y", "weight", "sample", "group", *pieces, *ids)
    return Events(
        features=tuple(layout["features"]),
        x=np.asarray(np.load(folder / MATRIX, mmap_mode="r")),
        y=arrays["y"],
        weight=arrays["weight"],
        sample=arrays["sample"],
        sample_names=tuple(layout["sample_names"]),
        classes=tuple(layout["classes"]),
        categories=tuple(layout["categories"]),
        categorical={name: Levels(tuple(names)) for name, names in layout["categorical"].items()},
        parameter=layout["parameter"] and Parameter(**layout["parameter"]),
        group=arrays.get("group"),
        spectators={
            name: from_stored(arrays[file]) for name, file in zip(layout["event_id"], ids, strict=True)
        },
        normalisation=Normalisation(*(arrays[piece] for piece in pieces)) if "raw" in arrays else None,
        **{key: layout[key] for key in _FLAGS},
    )


def save_entries(folder: Path, entries: Sequence[IntArray]) -> None:
    """The selected entries of each table, as one bit for each entry up to the last, or as numbers if few."""
    if sum(selected.max(initial=0) // 8 for selected in entries) > 8 * sum(map(len, entries)):
        ends = np.cumsum(list(map(len, entries)))
        np.savez(folder / "entries.npz", numbers=np.concatenate(entries), ends=ends)
        return
    bits = []
    for selected in entries:
        bits.append(np.zeros(selected.max(initial=-1) // 8 + 1, np.uint8))
        for rows in blocks(len(selected), 2**16):
            byte, bit = np.divmod(selected[rows], 8)
            starts = np.flatnonzero(np.diff(byte, prepend=-1))
            bits[-1][byte[starts]] |= np.bitwise_or.reduceat(128 >> bit, starts).astype(np.uint8)
    np.savez(folder / "entries.npz", bits=np.concatenate(bits), ends=np.cumsum([len(part) for part in bits]))


def load_entries(folder: Path) -> list[IntArray]:
    with np.load(folder / "entries.npz") as stored:
        if "numbers" in stored:
            return np.split(stored["numbers"], stored["ends"][:-1])
        return [_set_bits(part) for part in np.split(stored["bits"], stored["ends"][:-1])]


def _set_bits(packed: IntArray) -> IntArray:
    found = [8 * at.start + np.flatnonzero(np.unpackbits(packed[at])) for at in blocks(len(packed), 2**16)]
    return np.concatenate([np.empty(0, np.intp), *found])


def load_folds(folder: Path) -> list[Fold]:
    stored = _load_arrays(folder, "fold", "train", "test")
    if "fold" in stored:
        return folds_from_numbers(stored["fold"], int(stored["fold"].max()) + 1)
    return [Fold(**stored)]


def _load_arrays(folder: Path, *names: str) -> dict[str, Any]:
    """Those of the `names` that are stored."""
    return {name: np.load(path) for name in names if (path := folder / f"{name}.npy").exists()}
