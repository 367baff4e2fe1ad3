"""A model's scores of the simulated events, as the steps that made them have stored them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.jsonfiles import read_json


@dataclass(frozen=True)
class Scored:
    """Which of a classifier's stored scores are meant."""

    classifier: str
    fold: int
    part: Literal["test", "train", "out_of_fold"]
    """The last two are of the fold's training rows: by its own model, and by models that never saw them."""
    entry: int | None = None
    """The number of a variation that moves events. The rows are then those of `VariedRows`."""


def stored_scores(inputs: Mapping[str, Path], which: Scored, point: int | None = None) -> FloatArray:
    """From a job's inputs. With a parameter, `point` is the position of the value to score at."""
    name, fold, part = which.classifier, which.fold, which.part
    if which.entry is not None:
        path = inputs[f"score_variations/{name}"] / varied_scores_file(which.entry, fold, part == "test")
    elif part == "test":
        return load_test_scores(inputs[f"train/{name}/{fold}"], point)
    else:
        path = inputs[f"{part}/{name}/{fold}"] / f"{part}.npy"
    return np.load(path) if point is None else np.array(np.load(path, mmap_mode="r")[:, point])


def load_test_scores(trained: Path, point: int | None = None) -> FloatArray:
    """What `scoring_model` gives the test events, or its output for one `point`."""
    stored = read_json(trained / "outputs.json")
    if point is None and stored["main"] is None:
        return load_test_outputs(trained)
    return np.load(trained / stored["files"][point or 0][1])


def load_test_outputs(trained: Path) -> FloatArray:
    """Test events × outputs."""
    return np.column_stack(
        [np.load(trained / file) for _, file in read_json(trained / "outputs.json")["files"]]
    )


def varied_scores_file(entry: int, fold: int, is_test: bool) -> str:
    """Where an artifact has the scores of one fold's `VariedRows`."""
    return f"{'test' if is_test else 'train'}_{entry}_{fold}.npy"
