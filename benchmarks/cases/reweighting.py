"""Reweighting beside hep_ml. Each trains on five folds, and gives every event its out-of-fold factor."""

import os
from functools import partial

import numpy as np

from benchmarks import reweighting_problems as problems
from benchmarks.case import Case
from mvaflow.blas import one_blas_thread
from mvaflow.events.splits import random_fold_numbers
from mvaflow.learning.density_ratio import fit_density_ratio
from mvaflow.models.base import predict
from mvaflow.studies.reweighting.factor import default_limit, keeping_total

N_FOLDS = 5


def train_ours(pair, threads=1):
    """A function that gives the factors of the original's events, or of as many new ones as it is given."""
    data, n = pair.training_set(), len(pair.original)
    fold = random_fold_numbers(len(data.y), N_FOLDS, 0, stratum=data.y)
    with one_blas_thread():  # As in every job.
        models = [
            fit_density_ratio(data.take(np.flatnonzero(fold != k)), k, threads).model for k in range(N_FOLDS)
        ]

    def factors(x):
        ratio, number = np.empty(len(x)), np.resize(fold[:n], len(x))
        for k, model in enumerate(models):
            ratio[number == k] = predict(model, x, np.flatnonzero(number == k), threads)
        most = default_limit(n)
        return np.minimum(keeping_total(ratio, np.ones(len(x)), most) * ratio, most)

    return factors


def train_hep_ml(pair, threads=1, **settings):
    from hep_ml.reweight import FoldingReweighter, GBReweighter

    base = GBReweighter(min_samples_leaf=200, gb_args={"subsample": 0.4, "random_state": 0}, **settings)
    folding = FoldingReweighter(base, n_folds=N_FOLDS, random_state=0, verbose=False)
    return folding.fit(pair.original, pair.target, target_weight=pair.target_weight).predict_weights


TRAINERS = {
    "mvaflow": train_ours,
    "hep_ml, 40 trees": partial(train_hep_ml, n_estimators=40, learning_rate=0.2, max_depth=3),
    "hep_ml, 80 trees": partial(train_hep_ml, n_estimators=80, learning_rate=0.1, max_depth=3),
}


def _case(name, title, problem, n, quality, quality_name):
    return Case(
        name=f"reweighting-{name}",
        title=title,
        prepare=partial(problem, n),
        contenders={
            who: lambda pair, threads, train=train: train(pair, threads)(pair.original)
            for who, train in TRAINERS.items()
        },
        quality=quality,
        quality_name=quality_name,
        warm_up=partial(problem, 1000),
    )


CASES = [
    _case(
        "gaussians",
        "Reweighting with a known ratio, 5 folds, 2 × 50,000 × 5",
        *(problems.gaussians, 50_000, problems.factor_error, "mean error of the factor"),
    )
]
if "MVAFLOW_REFERENCE_DATA" in os.environ:
    CASES.append(
        _case(
            "alice",
            "Reweighting ALICE's pions to its protons, 5 folds, 2 × 200,000 × 3",
            *(problems.alice, 200_000, problems.largest_distance, "largest Kolmogorov distance"),
        )
    )
