"""The artifacts of the steps `data` and `score_data`.

They hold every selected event, the blind ones too. Whatever is published goes through `blinding` first.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.events.columns import Column
from mvaflow.events.description import CutFlowLine
from mvaflow.events.evaluation_storage import load_spectators, save_spectators
from mvaflow.events.storage import MATRIX
from mvaflow.jsonfiles import read_json, write_json
from mvaflow.records import read_record


@dataclass(frozen=True)
class DataSample:
    name: str
    cut_flow: list[CutFlowLine]


@dataclass(frozen=True)
class DataDescription:
    features: list[str]
    samples: list[DataSample]
    has_copies: bool
    """Whether a file holds an event twice."""


@dataclass(frozen=True)
class Data:
    """The selected events. Each counts once."""

    description: DataDescription
    x: FloatArray
    """Events × features, in the order of the simulation's."""
    entries: IntArray
    """Each event's row in its file."""
    spectators: Mapping[str, Column]
    """Those of the study's spectators that the data have."""
    group: IntArray | None = None
    """Rows with the same number belong to one collision."""
    fold_by: IntArray | None = None
    """Each event's fold, in a study with `split.fold_by`."""


@dataclass(frozen=True)
class Siblings:
    """With `for_each` and without `fold_by`: all elements of the selected collisions, which share a fold."""

    x: FloatArray
    entries: IntArray
    collision: IntArray
    is_selected: BoolArray


@dataclass(frozen=True)
class DataScores:
    fold: IntArray
    """The fold whose model scored each event: the one that `apply` takes too."""
    outputs: dict[str, FloatArray]
    """By the names of the model's outputs."""


def save_data(folder: Path, data: Data) -> None:
    """The feature matrix has been streamed into the folder already."""
    write_json(folder / "data.json", data.description)
    arrays = {"entries": data.entries, "group": data.group, "fold_by": data.fold_by}
    np.savez(folder / "columns.npz", allow_pickle=False, **{k: v for k, v in arrays.items() if v is not None})
    (folder / "spectators").mkdir()
    save_spectators(folder / "spectators", data.spectators)


def load_data(folder: Path) -> Data:
    with np.load(folder / "columns.npz") as arrays:
        return Data(
            description=read_record(folder / "data.json", DataDescription),
            x=np.asarray(np.load(folder / MATRIX, mmap_mode="r")),
            spectators=load_spectators(folder / "spectators"),
            **arrays,
        )


def save_siblings(folder: Path, siblings: Siblings) -> None:
    np.savez(folder / "siblings.npz", allow_pickle=False, **vars(siblings))


def load_siblings(folder: Path) -> Siblings | None:
    if not (path := folder / "siblings.npz").exists():
        return None
    with np.load(path) as arrays:
        return Siblings(**arrays)


def save_data_scores(folder: Path, scores: DataScores) -> None:
    write_json(folder / "outputs.json", list(scores.outputs))
    np.savez(folder / "scores.npz", *scores.outputs.values(), fold=scores.fold)


def load_data_scores(folder: Path) -> DataScores:
    with np.load(folder / "scores.npz") as arrays:
        names = read_json(folder / "outputs.json")
        return DataScores(arrays["fold"], {name: arrays[f"arr_{i}"] for i, name in enumerate(names)})
