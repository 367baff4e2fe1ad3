"""Test AUC and training time of classifiers with default options, as a Markdown table.

    python -m benchmarks.classifier_quality [PROBLEM ...] [--methods METHOD ...] [--cache FOLDER]

Without names, it takes every problem of `classifier_problems` that is at hand. Each AUC is followed by its
difference from the last method's, with the paired uncertainty, and by the seconds of CPU on one thread.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.classifier_problems import problems
from mvaflow.config.classifiers import classifier_options
from mvaflow.events.sample import TrainingSet
from mvaflow.events.splits import random_split
from mvaflow.learning.classification import train_classifier
from mvaflow.metrics.roc import auc_difference, measure_auc
from mvaflow.metrics.sampling import Sampling


def train(x, y, method, seed=0, threads=1, **options):
    data = TrainingSet(tuple(f"x{j + 1}" for j in range(x.shape[1])), x, y, np.ones(len(y)))
    return train_classifier(
        data, classifier_options({"method": method, **options}), seed, threads
    ).model.predict


def catboost(x, y, seed=0, threads=1):
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(random_seed=seed, thread_count=threads, verbose=0, allow_writing_files=False)
    model.fit(x, y)
    return lambda x: model.predict_proba(x, thread_count=threads)[:, 1]


def lightgbm(x, y, seed=0, threads=1):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(random_state=seed, n_jobs=threads, verbose=-1).fit(x, y).booster_.predict


def realmlp(x, y, seed=0, threads=1):
    """It takes no missing values, so they become the median, beside an indicator."""
    from pytabkit import RealMLP_TD_Classifier
    from sklearn.impute import SimpleImputer

    imputer = SimpleImputer(strategy="median", add_indicator=True).fit(x)
    # By default it stops on the error rate. Its authors advise these two settings where the AUC counts.
    model = RealMLP_TD_Classifier(
        random_state=seed, n_threads=threads, val_metric_name="cross_entropy", use_ls=False
    )
    model.fit(imputer.transform(x), y)
    return lambda x: model.predict_proba(imputer.transform(x))[:, 1]


PEERS = {peer.__name__: peer for peer in (catboost, lightgbm, realmlp)}


def halves(problem, seed):
    x, y = problem.make(np.random.default_rng(seed))
    fold = random_split(len(y), 0.5, seed)
    return x[fold.train], y[fold.train], x[fold.test], y[fold.test]


def scores_and_seconds(method, x, y, x_test, seed, file=None):
    """A peer's are kept in `file`."""
    if file and file.exists():
        with np.load(file) as stored:
            return stored["scores"], float(stored["seconds"])
    start = time.process_time()
    score = PEERS[method](x, y, seed) if method in PEERS else train(x, y, method, seed)
    seconds, scores = time.process_time() - start, score(x_test)
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        np.savez(file, scores=scores, seconds=seconds)
    return scores, seconds


def compare(name, problem, methods, seed, cache):
    """The shape of the training sample; and for each method its AUC, lead, uncertainty and seconds."""
    x, y, x_test, y_test = halves(problem, seed)
    sampling, areas, times = Sampling(np.ones(len(y_test))), [], []
    for method in methods:
        file = cache / f"{name}-{method}-{seed}.npz" if cache and method in PEERS else None
        scores, seconds = scores_and_seconds(method, x, y, x_test, seed, file)
        areas.append(measure_auc(y_test, scores, sampling))
        times.append(seconds)
    leads = [auc_difference(area, areas[-1], sampling) for area in areas]
    return x.shape, [
        (area.auc.value, lead.value, lead.error, seconds)
        for area, lead, seconds in zip(areas, leads, times, strict=True)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", metavar="PROBLEM")
    parser.add_argument("--methods", nargs="+", default=["gradient_boosting", "mlp", "auto", "catboost"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--tuning", action="store_true", help="leave out what is kept out of the tuning")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' scores")
    arguments, known = parser.parse_args(), problems()
    if unknown := set(arguments.problems) - set(known):
        parser.error(f"{', '.join(sorted(unknown))}: the problems at hand are {', '.join(known)}")
    methods, leads = arguments.methods, []
    for method in set(methods) - set(PEERS):  # Loading compiled code is no part of the training.
        x, y = known["waveform"].make(np.random.default_rng(0))
        train(x[:200], y[:200], method)
    print("| Problem | Kept out | Training events × features |", *(f"{method} |" for method in methods))
    print("| --- " * (len(methods) + 3) + "|")
    for name in arguments.problems or known:
        if (problem := known[name]).kept_out and arguments.tuning:
            continue
        runs = [compare(name, problem, methods, seed, arguments.cache) for seed in arguments.seeds]
        # The seeds of a real sample share their events, so the uncertainty stays that of one seed.
        (n, n_features), means = runs[0][0], np.mean([figures for _, figures in runs], axis=0)
        cells = [f"{a:.4f} ({d:+.5f} ± {error:.5f}), {t:.1f} s |" for a, d, error, t in means[:-1]]
        cells.append(f"{means[-1, 0]:.4f}, {means[-1, 3]:.1f} s |")
        print(
            f"| {name} | {'yes' if problem.kept_out else 'no'} | {n:,} × {n_features} |", *cells, flush=True
        )
        leads.append(means[:, 1])
    print("| Mean difference | | |", *(f"{lead:+.4f} |" for lead in np.mean(leads, axis=0)))


if __name__ == "__main__":
    main()
