"""How often the errors of efficiency matrices, unfolded yields and a curve through them hold the truth.

python -m benchmarks.unfolding_coverage [toys]
"""

import sys

import numpy as np

from benchmarks.unfolding_toys import Experiment, true_matrix
from mvaflow.fitting import fit_curve
from mvaflow.formulas import parse
from mvaflow.metrics.confusion import efficiency_matrices
from mvaflow.studies.curve_fits.yields import Propagation
from mvaflow.studies.shared.yields import StoredYields

EXPERIMENTS = {
    "Equal weights": Experiment(),
    "20% negative weights": Experiment(negative=0.2),
    "Log-normal weights, σ = 1": Experiment(spread=1.0),
    "Four rows to a collision": Experiment(rows=4),
    "A variation that dominates": Experiment(shift=0.2),
    "Yields of 20, 5 and 10": Experiment(yields=((20, 5, 10),)),
}


def matrix_coverage(experiment: Experiment, n_toys: int) -> float:
    """Of the efficiencies."""
    rng, covered = np.random.default_rng(1), []
    for _ in range(n_toys):
        matrices = efficiency_matrices(experiment.simulation(rng)[0])
        covered += [
            (m := matrices.measured(k, k)).low <= true <= m.high
            for k, true in enumerate(np.diag(true_matrix()))
        ]
    return float(np.mean(covered))


def curve_pulls(n_toys: int) -> np.ndarray:
    """Of a constant that is fitted to one class's yield of 30 in each of 20 bins, with a common matrix."""
    rng, pulls = np.random.default_rng(2), []
    experiment, bins = Experiment(yields=((60, 30, 30),) * 20, shift=0.1), np.arange(20)
    for _ in range(n_toys):
        stored = StoredYields(experiment.unfolding(rng), ["a", "b", "c"], list(map(str, bins)), {})
        sources = Propagation(parse("b"), stored, {}, bins).sources()
        level = fit_curve("level", {}, stored.unfolding.yields[:, 1], sources=sources).parameters["level"]
        pulls.append((level.value - 30) / level.error)
    return np.array(pulls)


def main(n_toys: int) -> None:
    print("| Pseudo-experiments | Efficiencies covered | Yields covered | Mean pull of the yields |")
    for name, experiment in EXPERIMENTS.items():
        pulls, _ = experiment.pulls(n_toys)
        covered = matrix_coverage(experiment, n_toys), np.mean(abs(pulls) <= 1)
        print(f"| {name} | {covered[0]:.1%} | {covered[1]:.1%} | {pulls.mean():+.2f} |")
    pulls = curve_pulls(n_toys // 2)
    print(f"A curve covers {np.mean(abs(pulls) <= 1):.1%}, with a mean pull of {pulls.mean():+.2f}.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
