"""The events artifact: x.npy, columns.npz, split.npz and events.json."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mvaflow.events.sample import Events, Fold, Normalisation, Variation
from mvaflow.events.splits import folds_from_numbers
from mvaflow.jsonfiles import read_json, write_json

MATRIX = "x.npy"
_FLAGS = ("two_classes", "weights_are_yields", "has_test_files", "generator")


def save_events(folder: Path, events: Events, folds: Sequence[Fold], description: Mapping[str, Any]) -> None:
    """Write the artifact. A matrix that was streamed into the folder already is left as it is."""
    if not (folder / MATRIX).exists():
        np.save(folder / MATRIX, events.x)
    # Users' names stay in the JSON file; arrays go by position.
    arrays = {"y": events.y, "weight": events.weight, "sample": events.sample, "group": events.group}
    arrays |= {f"spectator_{i}": values for i, values in enumerate(events.spectators.values())}
    if events.normalisation:
        arrays |= vars(events.normalisation)
    for i, variation in enumerate(events.variations.values()):
        arrays[f"variation_{i}_weight"] = variation.weight
        arrays |= {f"variation_{i}_{j}": values for j, values in enumerate(variation.columns.values())}
    present: dict[str, Any] = {name: values for name, values in arrays.items() if values is not None}
    np.savez(folder / "columns.npz", **present)
    if len(folds) == 1:
        np.savez(folder / "split.npz", train=folds[0].train, test=folds[0].test)
    else:
        numbers = np.empty(len(events.y), np.int8)
        for i, fold in enumerate(folds):
            numbers[fold.test] = i
        np.savez(folder / "split.npz", fold=numbers)
    layout = {
        "features": events.features,
        "sample_names": events.sample_names,
        "spectators": list(events.spectators),
        "variations": {name: list(variation.columns) for name, variation in events.variations.items()},
    }
    write_json(
        folder / "events.json", layout | {key: getattr(events, key) for key in _FLAGS} | dict(description)
    )


def load_events(folder: Path) -> Events:
    """The stored events, with the feature matrix memory-mapped and read-only."""
    layout = read_json(folder / "events.json")
    with np.load(folder / "columns.npz") as stored:
        arrays = dict(stored)
    pieces = ("raw", "counted", "total", "rest")
    return Events(
        features=tuple(layout["features"]),
        x=np.asarray(np.load(folder / MATRIX, mmap_mode="r")),
        y=arrays["y"],
        weight=arrays["weight"],
        sample=arrays["sample"],
        sample_names=tuple(layout["sample_names"]),
        group=arrays.get("group"),
        spectators={name: arrays[f"spectator_{i}"] for i, name in enumerate(layout["spectators"])},
        variations={
            name: Variation(
                weight=arrays.get(f"variation_{i}_weight"),
                columns={feature: arrays[f"variation_{i}_{j}"] for j, feature in enumerate(features)},
            )
            for i, (name, features) in enumerate(layout["variations"].items())
        },
        normalisation=Normalisation(*(arrays[piece] for piece in pieces)) if "raw" in arrays else None,
        **{key: layout[key] for key in _FLAGS},
    )


def load_folds(folder: Path) -> list[Fold]:
    with np.load(folder / "split.npz") as stored:
        if "fold" in stored:
            numbers = stored["fold"]
            return folds_from_numbers(numbers, int(numbers.max()) + 1)
        return [Fold(train=stored["train"], test=stored["test"])]
