"""Pseudo-experiments of three classes that are unit Gaussians in one variable, with all truths known."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import eye_array
from scipy.special import ndtr, softmax

from mvaflow.fitting.unfolding import Unfolding
from mvaflow.metrics.binned import cell_covariance
from mvaflow.metrics.confusion import Classified, efficiency_matrices
from mvaflow.metrics.sampling import Sampling

MEANS = np.array([0.0, 2.0, 4.0])


def true_matrix(shift=0.0):
    return np.diff(ndtr(np.array([-np.inf, 1, 3, np.inf]) - MEANS[:, None] - shift))


def probabilities(x):
    return softmax(-0.5 * (x[:, None] - MEANS) ** 2, axis=1)


@dataclass(frozen=True)
class Experiment:
    yields: tuple = ((2000, 500, 1000),)
    """Bins × classes."""
    n_simulated: int = 3000
    negative: float = 0.0
    """The share of the simulated events whose weight is negative."""
    spread: float = 0.0
    """Of the weights' logarithm."""
    rows: int = 1
    """In each collision. They share 80% of the variable's variance."""
    shift: float = 0.0
    """A variation moves the variable by this, and the data by a Gaussian multiple of it."""

    def _draw(self, rng, y):
        """`y` is by collision."""
        group = np.repeat(np.arange(len(y)), self.rows)
        x = (
            MEANS[y[group]]
            + 0.8**0.5 * rng.normal(size=len(y))[group]
            + 0.2**0.5 * rng.normal(size=len(group))
        )
        return x, group

    def simulation(self, rng):
        """As it is, and under the variation."""
        y = np.arange(self.n_simulated // self.rows) % 3
        x, group = self._draw(rng, y)
        weight = np.where(rng.random(len(y)) < self.negative, -1, 1) * rng.lognormal(0, self.spread, len(y))
        sampling = Sampling(weight[group], group if self.rows > 1 else None)
        return [Classified(y[group], probabilities(x + shift), sampling) for shift in (0, self.shift)]

    def data(self, rng):
        """With the assigned classes as y."""
        expected = np.array(self.yields)
        line = np.repeat(np.arange(expected.size), rng.poisson(expected.ravel() / self.rows))
        x, group = self._draw(rng, line % 3)
        found, sampling = probabilities(x + self.shift * rng.normal()), Sampling(np.ones(len(x)), group)
        return Classified(found.argmax(axis=1), found, sampling, line[group] // 3, len(expected))

    def unfolding(self, rng):
        return self.unfolded(*self.simulation(rng), self.data(rng))

    def unfolded(self, nominal, varied, data):
        matrices, n_cells = efficiency_matrices(nominal), np.size(self.yields)
        return Unfolding(
            np.bincount(data.lines, minlength=n_cells).reshape(-1, 3),
            cell_covariance(data.lines, eye_array(n_cells), data.sampling),
            matrices.values,
            matrices.covariance,
            varied.efficiencies()[None],
            ["shift"],
        )

    def pulls(self, n_toys, seed=0):
        """Toys × yields, and the χ² of each toy's yields about the true ones."""
        rng, pulls, chi2 = np.random.default_rng(seed), [], []
        for _ in range(n_toys):
            unfolding = self.unfolding(rng)
            deviation = (unfolding.yields - self.yields).ravel()
            covariance = sum(unfolding.covariances(np.eye(len(deviation))).values())
            pulls.append(deviation / np.sqrt(np.diag(covariance)))
            chi2.append(deviation @ np.linalg.solve(covariance, deviation))
        return np.array(pulls), np.array(chi2)
