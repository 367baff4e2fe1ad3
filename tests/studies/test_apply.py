import shutil

import numpy as np
import pandas as pd
import pytest

import mvaflow
from mvaflow.errors import InputError
from mvaflow.jsonfiles import read_json
from mvaflow.studies.apply.options import Apply
from tests.models.scoring.studies import (
    TRAINING,
    classification,
    make_events,
    trained,
    write_parquet,
    write_root,
)
from tests.report.reading import page_text

EVENTS = make_events(50, seed=4)
STUDY = classification({"folds": 2, "fold_by": "event"}, {"fisher": {"method": "fisher"}})
OWN_ESTIMATOR = """
from sklearn.base import BaseEstimator, ClassifierMixin
from stored_scale import SCALE

class Tagger(ClassifierMixin, BaseEstimator):
    def fit(self, x, y, sample_weight=None):
        return self

    def decision_function(self, x):
        return SCALE * x[:, 0]
"""


def test_a_study_of_the_same_config_with_one_job_for_each_file(run_config, tmp_path):
    write_root(tmp_path / "train.root", TRAINING)
    write_root(tmp_path / "run1.root", EVENTS)
    write_root(tmp_path / "run2.root", EVENTS | {"x": np.full(50, -999.0)})
    options = {"study": "tagger", "files": "run*.root", "format": "parquet", "selection": "met > 30"}
    config = {"classification": {"tagger": STUDY}, "apply": {"data": options}}
    results = run_config(config)
    expected = np.where(EVENTS["met"] > 30, mvaflow.load(results / "tagger").predict(EVENTS), np.nan)
    np.testing.assert_array_equal(pd.read_parquet(results / "data/scores/run1.parquet")["fisher"], expected)
    summary, passed = read_json(results / "data/summary.json"), int((EVENTS["met"] > 30).sum())
    assert (summary["n_events"], summary["n_scored"]) == (100, 2 * passed)
    assert summary["files"][1]["n_missing"]["x"] == passed
    assert summary["models"]["fisher"]["fold_by"] == "event"

    before = set((results / "store/apply").iterdir())
    write_root(tmp_path / "run3.root", EVENTS)
    run_config(config)
    assert len(set((results / "store/apply").iterdir()) - before) == 1


def test_a_stored_model_and_the_report(run_config, tmp_path, tmp_path_factory):
    models = trained(tmp_path_factory, "plain") / "models"
    shutil.copytree(models / "bdt", tmp_path / "tagger")
    write_parquet(tmp_path / "new.parquet", EVENTS | {"other": np.full(50, np.nan)})
    config = {"apply": {"data": {"stored": "tagger", "files": "new.parquet"}}}
    results = run_config(config, present=True)
    page = page_text(results)
    assert "tagger scored 50 events in 1 file." in page
    assert "The feature other is missing in every scored event of new.parquet." in page
    assert "mvaflow generated" not in page

    shutil.rmtree(tmp_path / "tagger")
    shutil.copytree(models / "fisher", tmp_path / "tagger")
    scores = pd.read_parquet(run_config(config) / "data/scores/new.parquet")["tagger"]
    expected = mvaflow.load(models, "fisher").predict(EVENTS | {"other": np.full(50, np.nan)})
    np.testing.assert_array_equal(scores, expected)


def test_the_report_says_that_a_stored_model_was_trained_on_generated_events(run_config, tmp_path):
    arc = {"generate": "arc", "n_events": 200}
    toy = {"signal": arc, "background": arc, "features": ["x1"], "classifiers": {"f": {"method": "fisher"}}}
    shutil.copytree(run_config({"classification": {"toy": toy}}) / "toy/models", tmp_path / "models")
    (tmp_path / "new.csv").write_text("x1\n0.5\n")
    results = run_config({"apply": {"data": {"stored": "models", "files": "new.csv"}}}, present=True)
    said = "The samples that trained f are examples that mvaflow generated (generate: arc)"
    assert said in page_text(results)


@pytest.mark.parametrize("folder", ["out/tagger", "link/tagger/models", "x/../out/tagger/models/fisher"])
def test_a_stored_folder_that_the_config_publishes_is_never_stale(run_config, tmp_path, folder):
    write_root(tmp_path / "train.root", TRAINING)
    write_parquet(tmp_path / "new.parquet", EVENTS)
    (tmp_path / "link").symlink_to("out")
    config = {"results": "out", "apply": {"data": {"stored": folder, "files": "new.parquet"}}}
    scores = []
    for features in (["x"], ["x", "met"]):  # The first time, the folder does not exist.
        results = run_config(config | {"classification": {"tagger": STUDY | {"features": features}}})
        scores.append(pd.read_parquet(results / "data/scores/new.parquet")["fisher"])
        np.testing.assert_array_equal(scores[-1], mvaflow.load(results / "tagger").predict(EVENTS))
    assert not np.allclose(*scores)


def test_models_of_this_config_and_of_another_together(run_config, tmp_path, tmp_path_factory):
    write_root(tmp_path / "train.root", TRAINING)
    write_parquet(tmp_path / "new.parquet", EVENTS)
    other = trained(tmp_path_factory, "plain")

    def run(*stored):
        data = {"stored": ["results/tagger", *stored], "files": "new.parquet"}
        return run_config({"classification": {"tagger": STUDY}, "apply": {"data": data}})

    results = run(other / "models/bdt")
    table = pd.read_parquet(results / "data/scores/new.parquet")
    np.testing.assert_array_equal(table["fisher"], mvaflow.load(results / "tagger").predict(EVENTS))
    np.testing.assert_array_equal(table["bdt"], mvaflow.load(other, "bdt").predict(EVENTS))
    with pytest.raises(InputError, match="several models named 'fisher'"):
        run(other)


def test_an_estimator_from_elsewhere_needs_trust(run_config, tmp_path):
    write_root(tmp_path / "train.root", TRAINING)
    estimator = {"method": "estimator", "estimator": "sklearn.tree.DecisionTreeClassifier"}
    own = {"study": "tagger", "files": "train.root", "allow_training_events": True}
    study = classification({"test": 0.5}, {"mine": estimator})
    results = run_config({"classification": {"tagger": study}, "apply": {"data": own}})
    first = (results / "data/scores/train.root").read_bytes()
    other = {"stored": "results/tagger", "files": "train.root", "allow_training_events": True}
    with pytest.raises(InputError, match="trust"):
        run_config({"results": "other", "apply": {"data": other}})
    results = run_config({"results": "other", "apply": {"data": other | {"trust": True}}})
    assert (results / "data/scores/train.root").read_bytes() == first


def test_an_edit_to_the_code_behind_a_stored_estimator_scores_again(run_config, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    write_root(tmp_path / "train.root", TRAINING)
    write_parquet(tmp_path / "new.parquet", EVENTS)
    (tmp_path / "stored_scale.py").write_text("SCALE = 1")
    (tmp_path / "stored_tagger.py").write_text(OWN_ESTIMATOR)
    mine = {"method": "estimator", "estimator": "stored_tagger.Tagger"}
    run_config({"classification": {"tagger": classification({"test": 0.5}, {"mine": mine}, ["met"])}})
    data = {"stored": "results/tagger", "files": "new.parquet", "trust": True}
    for scale in (1, 20):
        (tmp_path / "stored_scale.py").write_text(f"SCALE = {scale}")
        results = run_config({"results": "other", "apply": {"data": data}})
        scores = pd.read_parquet(results / "data/scores/new.parquet")["mine"]
        np.testing.assert_allclose(scores, scale * EVENTS["met"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give either study"),
        ({"study": "tager"}, "no study 'tager'. Did you mean 'tagger'"),
        ({"study": "data"}, "the study 'data' has no models"),
        ({"study": "tagger", "models": "fischer"}, "tagger has no model 'fischer'"),
        ({"study": "tagger", "keep": "fisher"}, "the same name"),
        ({"study": "tagger", "selection": "x >"}, "selection.*at its end"),
        ({"study": "tagger", "files": ["train.root", "*.root"]}, "train.root appears twice"),
        ({"stored": "results/tagger/models/fischer"}, "tagger has no model 'fischer'"),
        ({"stored": "results/data"}, "the study 'data' has no models"),
        ({"study": "tagger", "files": "results/tagger/*.parquet"}, "is a result of the study tagger"),
        ({"stored": "."}, "holds no stored model"),
    ],
)
def test_mistakes_are_found_before_any_job(run_config, tmp_path, options, message):
    (tmp_path / "train.root").touch()
    with pytest.raises(InputError, match=message):
        run_config(
            {"classification": {"tagger": STUDY}, "apply": {"data": {"files": "train.root"} | options}}
        )


def test_resolved_options_validate_again(tmp_path_factory):
    folder = trained(tmp_path_factory, "by_event")
    study = Apply.model_validate({"stored": "models", "files": "*.parquet"}, context={"folder": folder})
    assert study.stored == [f"models/bdt/fold_{i}" for i in range(3)]
    assert Apply.model_validate(study.dump()) == study
    assert Apply.model_validate(study.dump(), context={"folder": folder}) == study


def test_many_small_files_share_jobs_and_a_new_one_disturbs_few(run_config, tmp_path):
    write_root(tmp_path / "train.root", TRAINING)
    (tmp_path / "in").mkdir()
    for i in range(0, 240, 2):
        write_parquet(
            tmp_path / f"in/{i}.parquet", {name: column[i % 50 :] for name, column in EVENTS.items()}
        )
    config = {"classification": {"tagger": STUDY}, "apply": {"data": {"study": "tagger", "files": "in"}}}
    results = run_config(config)
    before = set((results / "store/apply").iterdir())
    assert 1 < len(before) < 12
    write_parquet(tmp_path / "in/101.parquet", {name: column[1:] for name, column in EVENTS.items()})
    run_config(config)
    again = [
        read_json(new / "counts.json")["counts"] for new in set((results / "store/apply").iterdir()) - before
    ]
    assert len(again) <= 2 and sum(map(len, again)) <= 100
    expected = mvaflow.load(results / "tagger").predict(EVENTS)
    for entry in read_json(results / "data/summary.json")["files"]:
        first = int(entry["file"].removeprefix("in/").removesuffix(".parquet")) % 50
        assert entry["n_events"] == 50 - first
        np.testing.assert_array_equal(
            pd.read_parquet(results / "data" / entry["output"])["fisher"], expected[first:]
        )
