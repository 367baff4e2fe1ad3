"""A model's outputs for its fold's test events: test.npy for the first, test_<name>.npy for the others."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.jsonfiles import read_json, write_json
from mvaflow.models.base import Model, predict_outputs
from mvaflow.models.scoring.names import column_name
from mvaflow.models.storage import StoredModel


def save_test_outputs(folder: Path, outputs: Mapping[str, FloatArray], main: str | None) -> None:
    files = [(name, f"test_{name}.npy" if i else "test.npy") for i, name in enumerate(outputs)]
    for name, file in files:
        np.save(folder / file, outputs[name])
    write_json(folder / "outputs.json", {"main": main, "files": files})


@dataclass(frozen=True, eq=False)
class AllOutputs(Model):
    """Gives a row with each of a model's outputs."""

    outputs: Mapping[str, Model]

    @property
    def output_shape(self) -> tuple[int, ...]:
        return (len(self.outputs),)

    def predict(self, x: FloatArray) -> FloatArray:
        return np.column_stack(list(predict_outputs(self.outputs, x).values()))

    def check(self, n_features: int) -> None:
        for model in self.outputs.values():
            model.check(n_features)


def scoring_model(stored: StoredModel) -> Model:
    """It gives a classifier's score or, with `classes`, a row of their probabilities."""
    return AllOutputs(stored.outputs) if stored.main is None else stored.model


def output_columns(
    inputs: Mapping[str, Path], models: Collection[str], n_folds: int
) -> dict[str, FloatArray]:
    """Every output of the inputs train/<model>/<fold>, fold after fold, named as by `apply`."""
    columns: dict[str, FloatArray] = {}
    for model in models:
        folders = [inputs[f"train/{model}/{fold}"] for fold in range(n_folds)]
        stored = read_json(folders[0] / "outputs.json")
        for output, file in stored["files"]:
            name = column_name(model, output, stored["main"])
            while name in columns or (name != model and name in models):
                name = f"score_{name}"
            columns[name] = np.concatenate([np.load(folder / file) for folder in folders])
    return columns
