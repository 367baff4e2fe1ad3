"""svm, kde and knn beside scikit-learn and SciPy: training, and then scoring as many new events.

Our times include choosing C and γ, the bandwidth or k, and the calibration. The peers are given sound
values and choose nothing.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from benchmarks.case import Case


def arc(n, seed):
    from mvaflow.events.generators.registry import generate

    classes = [generate("arc", n // 2, 2 * seed + label, bool(label)) for label in (0, 1)]
    return np.vstack([np.column_stack(list(c.values())) for c in classes]), np.repeat([0, 1], n // 2)


def waves(n, seed, width=8):
    """The class follows the sign of a wave in three features and a slope in all."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, width))
    log_odds = 3 * np.sin(1.5 * x[:, 0]) * x[:, 1] + x[:, 2] ** 2 - 1 + x.sum(axis=1) / 4
    return x, (rng.logistic(size=n) < log_odds).astype(int)


def samples(make, n):
    return make(n, 1), make(n, 2)


def ours(method, data, threads):
    from threadpoolctl import threadpool_limits

    from mvaflow.config.classifiers import classifier_options
    from mvaflow.events.sample import TrainingSet
    from mvaflow.learning.classification import train_classifier
    from mvaflow.models.base import predict

    (x, y), (test, _) = data
    training = TrainingSet(tuple(f"x{j}" for j in range(x.shape[1])), x, y, np.ones(len(y)))
    with threadpool_limits(1):
        fitted = train_classifier(training, classifier_options({"method": method}), threads=threads)
        return predict(fitted.model, test, threads=threads)


def standardised(data):
    (x, y), (test, _) = data
    return (x - x.mean(axis=0)) / x.std(axis=0), y, (test - x.mean(axis=0)) / x.std(axis=0)


def in_threads(score, x, threads):
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(score, np.array_split(x, threads))))


def scikit_svm(data, threads):
    from sklearn.svm import SVC

    x, y, test = standardised(data)
    return in_threads(SVC().fit(x, y).decision_function, test, threads)


def scikit_landmarks(data, threads):
    """With 500 landmarks it takes half the time, and loses 0.01 of AUC in eight features."""
    from sklearn.kernel_approximation import Nystroem
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    x, y, test = standardised(data)
    n_landmarks = 1000 if x.shape[1] > 3 else 100
    machine = make_pipeline(
        Nystroem(n_components=n_landmarks, random_state=0), LinearSVC(dual=False, tol=0.01)
    )
    return machine.fit(x, y).decision_function(test)


def scikit_kde(data, threads):
    from sklearn.neighbors import KernelDensity

    x, y, test = standardised(data)
    b, s = (KernelDensity(bandwidth="scott", rtol=1e-2).fit(x[y == label]) for label in (0, 1))
    return s.score_samples(test) - b.score_samples(test)


def scikit_knn(data, threads):
    from sklearn.neighbors import KNeighborsClassifier

    x, y, test = standardised(data)
    return KNeighborsClassifier(round(len(y) ** 0.5), n_jobs=threads).fit(x, y).predict_proba(test)[:, 1]


def scipy_knn(data, threads):
    from scipy.spatial import KDTree

    x, y, test = standardised(data)
    return y[KDTree(x, 16, balanced_tree=False).query(test, round(len(y) ** 0.5), workers=threads)[1]].mean(1)


def test_auc(data, scores):
    from mvaflow.metrics.roc import auc

    return auc(data[1][1], scores)


PEERS = {
    "svm": {"scikit-learn": scikit_svm, "scikit-learn, on landmarks": scikit_landmarks},
    "kde": {"scikit-learn": scikit_kde},
    "knn": {"scikit-learn": scikit_knn, "SciPy's k-d tree": scipy_knn},
}


def case(method, name, make, n, width, peer=True, slow=False):
    return Case(
        name=f"{method}-{name}",
        title=f"{method}: train and score, {n:,} × {width}",
        prepare=partial(samples, make, n),
        contenders={"mvaflow": partial(ours, method)} | (PEERS[method] if peer else {}),
        quality=test_auc,
        quality_name="test AUC",
        warm_up=partial(samples, make, 2000),
        slow=slow,
    )


CASES = [
    each
    for method in ("svm", "kde", "knn")
    for each in (
        case(method, "50k", arc, 50_000, 3),
        case(method, "1m", arc, 1_000_000, 3, peer=False, slow=True),
        case(method, "8-features", waves, 20_000, 8, slow=True),
    )
]
