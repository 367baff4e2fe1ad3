"""The error rate and the log loss of the methods' defaults on many classes.

python -m benchmarks.many_class_quality
"""

import os

from benchmarks.class_samples import alice, clusters, error_rate, log_loss, opal, train, true_probabilities
from mvaflow.parallel import available_cores


def show(problem, method, data, probabilities):
    p = probabilities(data.x_test)
    print(f"| {problem} | {method} | {error_rate(data, p):.3%} | {log_loss(data, p):.4f} |", flush=True)


def main():
    small, large = clusters(6000), clusters(120_000)
    show("Clusters, 6,000", "The true densities", small, true_probabilities)
    show("Clusters, 120,000", "The true densities", large, true_probabilities)
    problems = [
        ("Clusters, 6,000", small, ["fisher", "naive_bayes", "gradient_boosting", "mlp", "auto"]),
        ("Clusters, 120,000", large, ["gradient_boosting", "mlp"]),
    ]
    if "MVAFLOW_REFERENCE_DATA" in os.environ:
        problems += [("ALICE", alice(), ["gradient_boosting"]), ("OPAL", opal(), ["auto"])]
    for problem, data, methods in problems:
        for method in methods:
            show(problem, method, data, train(data, method, available_cores()))


if __name__ == "__main__":
    main()
