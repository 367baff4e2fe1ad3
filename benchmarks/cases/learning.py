"""Networks and Fisher's discriminant against scikit-learn, and `auto` against CatBoost."""

import warnings
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.case import Case
from benchmarks.classifier_problems import products, ringnorm, waveform
from benchmarks.classifier_quality import catboost, train
from mvaflow.metrics.roc import auc


def events(problem, n):
    rng = np.random.default_rng(0)
    return problem(n, rng), problem(50_000, rng)


def ours(method, sample, threads, **options):
    with threadpool_limits(1):  # As in a job, whose threads are its own and not BLAS's.
        return train(*sample[0], method, threads=threads, **options)


def their_network(sample, threads, **options):
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That max_iter was reached.
        model = make_pipeline(StandardScaler(), MLPClassifier(**options)).fit(*sample[0])
    return lambda x: model.predict_proba(x)[:, 1]


def their_fisher(solver, sample, threads):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    return LinearDiscriminantAnalysis(solver=solver).fit(*sample[0]).decision_function


def default_catboost(sample, threads):
    return catboost(*sample[0], threads=threads)


def case(name, title, problem, n, contenders, **settings):
    return Case(
        name=name,
        title=title,
        prepare=partial(events, problem, n),
        warm_up=partial(events, problem, 500),
        contenders=contenders,
        quality=lambda sample, score: auc(sample[1][1], score(sample[1][0])),
        quality_name="AUC",
        **settings,
    )


def network_case(name, title, problem, n, **options):
    options["random_state"] = 0
    contenders = {
        "mvaflow": partial(ours, "mlp", **options),
        "scikit-learn": partial(their_network, **options),
    }
    return case(name, title, problem, n, contenders)


def shifted_gaussians(n, rng):
    y = np.arange(n) % 2
    x = rng.standard_normal((n, 28), np.float32)
    x[1::2] += 0.3
    return x, y


STOPPING = {"hidden_layer_sizes": [64, 64], "early_stopping": True}
SAME_STEPS = {"hidden_layer_sizes": [100], "early_stopping": False, "max_iter": 20}
SMALL = {"hidden_layer_sizes": [3], "activation": "tanh", "early_stopping": False, "max_iter": 2000}

CASES = [
    network_case("mlp-100k", "MLP 64 × 64 with early stopping, 100,000 × 21", waveform, 100_000, **STOPPING),
    network_case("mlp-10k", "MLP 64 × 64 with early stopping, 10,000 × 20", ringnorm, 10_000, **STOPPING),
    network_case(
        "mlp-same-steps", "MLP 100, the same 20 passes, 50,000 × 20", ringnorm, 50_000, **SAME_STEPS
    ),
    network_case("mlp-small", "MLP 3, the same steps, 1,000 × 21", waveform, 1000, **SMALL),
    case(
        "auto-200k",
        "`auto` against default CatBoost, 200,000 × 11",
        products,
        200_000,
        {"mvaflow": partial(ours, "auto"), "CatBoost": default_catboost},
    ),
    case(
        "fisher-2m",
        "Fisher's discriminant, 2 million × 28",
        shifted_gaussians,
        2_000_000,
        {
            "mvaflow": partial(ours, "fisher"),
            "scikit-learn (svd)": partial(their_fisher, "svd"),
            "scikit-learn (lsqr)": partial(their_fisher, "lsqr"),
        },
    ),
]
