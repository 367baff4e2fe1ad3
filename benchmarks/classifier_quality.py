"""Test AUC of the main classifiers with default options, as a Markdown table.

    python -m benchmarks.classifier_quality [PROBLEM ...]

The real files are included if MVAFLOW_REFERENCE_DATA names the folder that holds data/.
"""

import os
import sys
from pathlib import Path

import numpy as np

from mvaflow.config.classifiers import classifier_options
from mvaflow.events.generators.registry import generate
from mvaflow.events.readers import read_columns
from mvaflow.events.sample import TrainingSet
from mvaflow.events.splits import random_split
from mvaflow.learning.classification import train_classifier
from mvaflow.metrics.roc import auc

METHODS = ("fisher", "tree", "adaboost", "gradient_boosting", "mlp", "auto")
SEEDS = (1, 2, 3)


def train(x, y, method, seed=0, threads=1, **options):
    data = TrainingSet(tuple(f"x{j + 1}" for j in range(x.shape[1])), x, y, np.ones(len(y)))
    return train_classifier(
        data, classifier_options({"method": method, **options}), seed, threads
    ).model.predict


def ringnorm(n, rng):
    """A narrow Gaussian inside a wide one, in 20 dimensions."""
    y = np.arange(n) % 2
    return rng.normal(0.1 * y[:, None], np.where(y, 1, 1.3)[:, None], (n, 20)), y


def waveform(n, rng):
    """A random mixture of two triangular pulses in 21 noisy samples. The classes share one pulse."""
    y, share = np.arange(n) % 2, rng.random((n, 1))
    pulses = np.maximum(6 - abs(np.arange(21) - np.array([[6], [14], [10]])), 0)
    return share * pulses[y] + (1 - share) * pulses[2] + rng.normal(size=(n, 21)), y


def spirals(n, rng):
    """Two arms of two turns each, and three useless features."""
    y, radius = np.arange(n) % 2, np.sqrt(rng.random(n))
    angle = 4 * np.pi * radius + np.pi * y
    arms = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]) + rng.normal(0, 0.07, (n, 2))
    return np.column_stack([arms, rng.normal(size=(n, 3))]), y


def resonance(n, rng):
    """A narrow peak on a falling spectrum, a count, and a momentum that is missing where the count is 0."""
    y = np.arange(n) % 2
    mass = np.where(y * (rng.random(n) < 0.5), rng.normal(125, 1.5, n), 50 + rng.exponential(90, n))
    jets = rng.poisson(1 + 0.6 * y)
    momentum = np.where(jets > 0, 20 * (1 + rng.pareto(3 - y)), np.nan)
    return np.column_stack([mass, jets, momentum, rng.uniform(-np.pi, np.pi, n)]), y


def stacked(*sides):
    signal, background = (np.column_stack(list(side.values())) for side in sides)
    return np.vstack([signal, background]), np.repeat([1, 0], [len(signal), len(background)])


def arc(n, rng):
    return stacked(*(generate("arc", n // 2, rng.integers(2**31), signal) for signal in (True, False)))


def problems():
    """Each gives twice its training events."""
    found = {f.__name__: lambda rng, f=f: f(10_000, rng) for f in (ringnorm, waveform, spirals, resonance)}
    found["arc"] = lambda rng: arc(200_000, rng)
    if folder := os.environ.get("MVAFLOW_REFERENCE_DATA"):
        course, higgs = Path(folder, "data/course"), Path(folder, "data/root/Higgs_data.root")
        found["course"] = lambda _: stacked(
            *(read_columns(course / f"{s}.txt") for s in ("signal", "background"))
        )
        found["higgs"] = lambda _: stacked(
            *(read_columns(higgs, tree=tree) for tree in ("sig_tree", "bkg_tree"))
        )
    return found


def areas(x, y, seed):
    from lightgbm import LGBMClassifier

    fold = random_split(len(y), 0.5, seed)
    training, test = (x[fold.train], y[fold.train]), x[fold.test]
    scores = [train(*training, method, seed)(test) for method in METHODS]
    scores.append(LGBMClassifier(verbose=-1, n_jobs=1).fit(*training).booster_.predict(test))
    return [auc(y[fold.test], score) for score in scores]


def main():
    print("| Problem |", *(f"`{method}` |" for method in METHODS), "LightGBM |")
    print("| --- " * (len(METHODS) + 2) + "|")
    for name, make in problems().items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            table = np.array([areas(*make(np.random.default_rng(seed)), seed) for seed in SEEDS])
            print(f"| {name} |", *(f"{mean:.4f} |" for mean in table.mean(axis=0)), flush=True)
            print(f"{name}, each seed:\n{table.round(4)}", file=sys.stderr)


if __name__ == "__main__":
    main()
