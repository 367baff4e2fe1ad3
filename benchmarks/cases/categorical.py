"""Categorical features beside LightGBM's and CatBoost's own handling. All stop early on held-out events."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import log_loss

from benchmarks.case import Case
from mvaflow.config.classifiers import GradientBoosting
from mvaflow.events.levels import Levels
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.classification import train_classifier


@dataclass(frozen=True)
class Problem:
    """The last column is categorical. The even rows train, and the odd ones test."""

    x: np.ndarray
    y: np.ndarray
    truth: np.ndarray | None = None


def generated(n_levels, n=40_000):
    """Each level shifts the log-odds and changes a feature's slope. Their frequencies fall as 1/√rank."""
    rng = np.random.default_rng(n_levels)
    share = np.arange(1, n_levels + 1) ** -0.5
    x, level = rng.normal(size=(n, 3)), rng.choice(n_levels, n, p=share / share.sum())
    shift, slope = rng.normal(size=(2, n_levels))
    truth = expit(x[:, 0] * (1 + 0.5 * slope[level]) + np.sin(2 * x[:, 1]) + shift[level])
    return Problem(np.column_stack([x, rng.permutation(n_levels)[level]]), rng.random(n) < truth, truth)


def alice(n=20_000):
    """Kaons against pions, from the tracks' shapes alone."""
    folder = Path(os.environ["MVAFLOW_REFERENCE_DATA"]) / "data/alice_pid"
    columns = ["pT", "eta", "phi", "ITSclsMap"]
    parts = [
        pd.read_parquet(folder / f"{name}.parquet")[columns][:n] for name in ("kaons_fromkinks", "pi_fromV0")
    ]
    order = np.random.default_rng(0).permutation(2 * n)
    return Problem(pd.concat(parts).to_numpy(float)[order], order < n)


def ours(problem, threads, options=None, as_number=False):
    x, y = problem.x[::2], problem.y[::2].astype(np.int8)
    levels = {} if as_number else {"level": Levels(tuple(str(int(v)) for v in np.unique(x[:, -1])))}
    data = TrainingSet(("a", "b", "c", "level"), x, y, np.ones(len(y)), categorical=levels)
    return train_classifier(data, options or GradientBoosting(), 0, threads).model.predict(problem.x[1::2])


def _parts(problem):
    frame = pd.DataFrame(problem.x, columns=["a", "b", "c", "level"]).astype({"level": int})
    x, y, n = frame[::2], problem.y[::2].astype(int), len(frame) * 4 // 10
    return (x[:n], y[:n]), (x[n:], y[n:]), frame[1::2]


def lightgbm(problem, threads):
    import lightgbm as lgb

    training, held_out, test = _parts(problem)
    settings = {"objective": "binary", "learning_rate": 0.05, "num_leaves": 15, "verbose": -1}
    data = lgb.Dataset(*training, categorical_feature=["level"])
    stop = lgb.early_stopping(30, verbose=False)
    return lgb.train(
        settings | {"num_threads": threads}, data, 2000, [data.create_valid(*held_out)], callbacks=[stop]
    ).predict(test)


def catboost(problem, threads):
    from catboost import CatBoostClassifier

    training, held_out, test = _parts(problem)
    model = CatBoostClassifier(
        thread_count=threads, verbose=False, early_stopping_rounds=30, allow_writing_files=False
    )
    return model.fit(*training, cat_features=["level"], eval_set=held_out).predict_proba(test)[:, 1]


def loss(problem, probability):
    return log_loss(problem.y[1::2], probability)


def _case(name, title, prepare):
    return Case(
        name=f"categorical-{name}",
        title=f"Boosting with {title}, 20,000 × 4",
        prepare=prepare,
        contenders={"mvaflow": ours, "LightGBM": lightgbm, "CatBoost": catboost},
        quality=loss,
        quality_name="log loss",
        warm_up=partial(generated, 20, 2000),
    )


CASES = [_case(str(n), f"a feature of {n:,} levels", partial(generated, n)) for n in (3, 50, 2000)]
if "MVAFLOW_REFERENCE_DATA" in os.environ:
    CASES.append(_case("alice", "ALICE's ITSclsMap", alice))
