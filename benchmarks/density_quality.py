"""Test AUC of the classifiers of docs/cuts-densities-distances.md with default options, as a Markdown table.

    python -m benchmarks.density_quality

The real files are included if MVAFLOW_REFERENCE_DATA names the folder that holds data/.
"""

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.classifier_problems import problems
from benchmarks.classifier_quality import train
from mvaflow.events.splits import random_split
from mvaflow.metrics.roc import auc

METHODS = ("cuts", "naive_bayes", "histogram", "kde", "knn", "svm")
PROBLEMS = ("ringnorm", "waveform", "spirals", "resonance", "arc", "course", "higgs")


def main():
    print("| Problem | Training events |", *(f"`{method}` |" for method in METHODS), "scikit-learn's SVC |")
    print("| --- " * (len(METHODS) + 3) + "|")
    for name, problem in problems().items():
        if name not in PROBLEMS:
            continue
        x, y = problem.make(np.random.default_rng(1))
        fold = random_split(len(y), 0.5, 1)
        training, test = (x[fold.train], y[fold.train]), x[fold.test]
        areas = [f"{auc(y[fold.test], train(*training, method)(test)):.3f} |" for method in METHODS]
        peer = "–"
        if len(fold.train) <= 10_000:
            machine = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler(), SVC()).fit(*training)
            peer = f"{auc(y[fold.test], machine.decision_function(test)):.3f}"
        print(f"| {name} | {len(fold.train):,} × {x.shape[1]} |", *areas, f"{peer} |", flush=True)


if __name__ == "__main__":
    main()
