import numpy as np
import pandas as pd
import pytest

import mvaflow
from mvaflow.errors import InputError
from mvaflow.studies.shared.data.stored import load_data, load_data_scores
from tests.studies.data.searches import artifact, search


@pytest.mark.parametrize("split", [{}, {"folds": 3}, {"folds": 3, "fold_by": "event"}])
def test_data_are_selected_and_scored_as_apply_would(tmp_path, run_config, split):
    options = {"define": {"r": "x + y"}, "features": ["r", "y*"], "selection": "mass > 30", "split": split}
    study = search(tmp_path, spectators=["mass", "true_mass"], missing={"true_mass": -1}, **options)
    run_config({"classification": {"s": study}})

    selected = pd.read_csv(tmp_path / "data.csv").query("mass > 30")
    data = load_data(artifact(tmp_path, "data"))
    assert np.allclose(data.x, np.column_stack([selected.x + selected.y, selected.y]))
    assert list(data.spectators) == ["mass"]
    assert np.allclose(data.spectators["mass"], selected.mass)
    expected = mvaflow.load(tmp_path / "results" / "s").predict(selected)
    assert np.allclose(load_data_scores(artifact(tmp_path, "score_data")).outputs["score"], expected)


def test_data_retrain_nothing(tmp_path, run_config):
    study = search(tmp_path)
    run_config({"classification": {"s": {key: value for key, value in study.items() if key != "data"}}})
    trained = artifact(tmp_path, "train")
    run_config({"classification": {"s": study}})
    assert artifact(tmp_path, "train") == trained


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": {"files": "b.csv"}}, "never trained on"),
        ({"data": {"files": ["data.csv", "other.csv"]}}, r"count twice.*data.csv.*other.csv"),
        ({"data": {"files": "data.csv", "weight": "x"}}, "weight concerns simulation"),
        ({"sample_defaults": {"selection": "x > -9"}}, "every simulated sample has the selection x > -9"),
    ],
)
def test_data_that_would_give_a_wrong_count_are_refused(tmp_path, run_config, change, message):
    study = search(tmp_path) | change
    pd.read_csv(tmp_path / "data.csv", dtype=str).head(300).to_csv(tmp_path / "other.csv", index=False)
    with pytest.raises(InputError, match=message):
        run_config({"classification": {"s": study}})
