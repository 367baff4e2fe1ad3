"""Small trained studies, made once for all tests of applying and exporting."""

import json
from functools import cache

import awkward as ak
import numpy as np
import pyarrow.parquet as pq
import uproot

import mvaflow

ODD = 'm "jj" */ η??/\\'
FEATURES = ["x", ODD, "log(met)", "Jet_pt[0]", "count(Jet_pt > 30)"]
FAST = {"n_estimators": 15, "max_depth": 3}
CLASSES = {"soft": "signal && met < 40", "hard": "signal && met >= 40", "other": "!signal"}
MLP = {"method": "mlp", "hidden_layer_sizes": [6, 3], "max_iter": 10}


def make_events(n, seed):
    """Jagged, with a sentinel, NaN, and event numbers that no float holds."""
    rng = np.random.default_rng(seed)
    signal = rng.random(n) < 0.5
    counts = rng.poisson(1.5, n)
    x = rng.normal(signal, 1).astype(np.float32)
    met = rng.exponential(30 + 20 * signal) + 1
    return {
        "event": 2**60 + rng.permutation(3 * n)[:n],
        "signal": signal,
        "x": np.where(rng.random(n) < 0.1, np.float32(-999), x),
        "other": np.where(rng.random(n) < 0.05, np.nan, rng.normal(0, 1 + signal)),
        "met": met,
        "Jet_pt": ak.unflatten(20 + rng.exponential(np.repeat(15 + 15 * signal, counts)), counts),
        "energy": met * np.exp(0.2 * x + rng.normal(0, 0.1, n)),
    }


def write_root(path, columns, baskets=1):
    n = len(columns["x"])
    with uproot.recreate(path) as file:
        tree = file.mktree("Events", {name: ak.type(column).content for name, column in columns.items()})
        for rows in np.array_split(np.arange(n), baskets) if n else []:
            tree.extend({name: column[rows] for name, column in columns.items()})
    return path


def with_odd_name(events):
    return {ODD if name == "other" else name: column for name, column in events.items()}


def write_parquet(path, columns):
    pq.write_table(ak.to_arrow_table(ak.Array(columns), extensionarray=False), path)
    return path


TRAINING = make_events(900, seed=1)


def classification(split, classifiers, features=("x", "other", *FEATURES[2:]), file="train.root"):
    return {
        "signal": {"files": file, "selection": "signal"},
        "background": {"files": file, "selection": "!signal"},
        "features": list(features),
        "missing": -999,
        "spectators": ["event"],
        "split": split,
        "classifiers": classifiers,
    }


_QUOTED = ["x", f"`{ODD}`", *FEATURES[2:]]
_BDT = {"bdt": {"method": "gradient_boosting", **FAST}}
_STUDIES = {
    "plain": classification({"test": 0.5}, {"fisher": {"method": "fisher"}, **_BDT}),
    "by_event": classification({"folds": 3, "fold_by": "event"}, _BDT),
    "random_folds": classification({"folds": 2}, {"fisher": {"method": "fisher"}}),
    "methods": classification(
        {"test": 0.5},
        {
            "fisher": {"method": "fisher", "transform": "decorrelate"},
            "quadratic": {"method": "fisher", "basis": {"polynomial": 2}, "transform": "gaussianise"},
            "tree": {"method": "tree", "transform": "pca"},
            "adaboost": {"method": "adaboost", **FAST},
            "mlp": MLP,
            "auto": {"method": "auto"},
            "knn": {"method": "knn"},
            **_BDT,
        },
        _QUOTED,
        "train.parquet",
    ),
    "classes": {
        "classes": {
            name: {"files": "train.root", "selection": selection} for name, selection in CLASSES.items()
        },
        "features": ["x", "other", "met"],
        "missing": -999,
        "spectators": ["event"],
        "split": {"folds": 2, "fold_by": "event"},
        "classifiers": {
            "fisher": {"method": "fisher"},
            "tree": {"method": "tree", "ccp_alpha": 0.003},
            "mlp": MLP,
            **_BDT,
        },
    },
    "energy": {
        "events": {"files": "train.root"},
        "features": ["x", "met", "Jet_pt[0]"],
        "missing": -999,
        "target": "energy",
        "spectators": ["event"],
        "regressors": {
            "guess": {"method": "formula", "formula": "1.1*met"},
            "linear": {"method": "linear", "basis": ["met", "met*x", "sqrt(Jet_pt[0])"]},
            "bdt": {"method": "gradient_boosting", "baseline": "met", "interval": True, **FAST},
            "mlp": MLP,
            "ridge": {"method": "ridge"},
            "tree": {"method": "tree"},
            "auto": {"method": "auto"},
        },
    },
}


@cache
def _trained(base, name):
    folder = base / f"trained {name}"
    folder.mkdir(exist_ok=True)
    write_root(folder / "train.root", TRAINING)
    write_parquet(folder / "train.parquet", with_odd_name(TRAINING))
    kind = "regression" if name == "energy" else "classification"
    (folder / "config.yaml").write_text(json.dumps({kind: {name: _STUDIES[name]}}))
    return mvaflow.run(folder / "config.yaml", threads=1, present=False) / name


def trained(tmp_path_factory, name):
    """The study's published folder. Tests must not change it."""
    return _trained(tmp_path_factory.getbasetemp(), name)
