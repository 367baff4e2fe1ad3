"""Pairs of samples to reweight, and measures of closure that do not use mvaflow's own."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mvaflow.events.sample import TrainingSet


@dataclass(frozen=True)
class Pair:
    original: np.ndarray
    target: np.ndarray
    target_weight: np.ndarray
    ratio: np.ndarray | None = None
    """The true factor of each original event, where it is known."""

    def training_set(self):
        """The original's events and then the target's, with equal sums of weights."""
        x, n = np.concatenate([self.original, self.target]), len(self.original)
        weight = np.concatenate([np.ones(n), self.target_weight * n / self.target_weight.sum()])
        y = np.repeat(np.int8([0, 1]), [n, len(self.target)])
        return TrainingSet(tuple(f"x{j}" for j in range(x.shape[1])), x, y, weight)


def _log_density(x, mean, covariance):
    d = x - mean
    return -(np.sum(d @ np.linalg.inv(covariance) * d, axis=1) + np.linalg.slogdet(covariance)[1]) / 2


def gaussians(n, seed=0, size=1.0):
    """Five features, of which three differ in mean, width and correlation. With a `size` of 0, none does."""
    rng, mean, covariance = np.random.default_rng(seed), size * np.array([0.5, -0.3, 0, 0, 0]), np.eye(5)
    covariance[:3, :3] += size * np.array([[-0.2, 0.25, 0], [0.25, -0.1, 0], [0, 0, -0.3]])
    x = rng.normal(size=(n, 5))
    ratio = np.exp(_log_density(x, mean, covariance) - _log_density(x, 0, np.eye(5)))
    return Pair(x, rng.multivariate_normal(mean, covariance, n), np.ones(n), ratio)


def identical(n, seed=0):
    return gaussians(n, seed, size=0.0)


def spectra(n, seed=0):
    """A harder pT spectrum, more tracks, and a ripple in φ."""
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.exponential(1, n), rng.poisson(20, n), rng.uniform(0, 2 * np.pi, n)])
    phi = rng.uniform(0, 2 * np.pi, 4 * n)
    phi = phi[rng.uniform(0, 1.3, 4 * n) < 1 + 0.3 * np.sin(3 * phi)][:n]
    ratio = (
        np.exp(x[:, 0] * (1 - 1 / 1.3)) / 1.3 * np.exp(-2) * 1.1 ** x[:, 1] * (1 + 0.3 * np.sin(3 * x[:, 2]))
    )
    return Pair(x, np.column_stack([rng.exponential(1.3, n), rng.poisson(22, n), phi]), np.ones(n), ratio)


def dead_patches(n, seed=0):
    """Two patches in η and φ keep a third of their events, which no smooth function describes."""
    rng = np.random.default_rng(seed)

    def efficiency(x):
        first = (np.abs(x[:, 0] - 0.4) < 0.25) & (np.abs(x[:, 1] + 0.3) < 0.3)
        return np.where(first | ((x[:, 0] < -0.5) & (x[:, 1] > 0.6)), 1 / 3, 1.0)

    x, others = rng.uniform(-1, 1, (n, 3)), rng.uniform(-1, 1, (2 * n, 3))
    return Pair(x, others[rng.random(2 * n) < efficiency(others)][:n], np.ones(n), efficiency(x))


def sweighted(n, seed=0):
    """`gaussians`, whose target lies under as much background, which the sidebands subtract."""
    pair, rng = gaussians(n, seed), np.random.default_rng([seed, 1])
    background = rng.normal(-0.7, 1.2, (2 * n, 5))
    weight = np.repeat([1.0, 1.0, -1.0], n)
    return Pair(pair.original, np.concatenate([pair.target, background]), weight, pair.ratio)


def alice(n, seed=0):
    """ALICE's pions and protons in pT, η and φ, under MVAFLOW_REFERENCE_DATA. Each seed takes the next n."""
    import pandas as pd

    folder = Path(os.environ["MVAFLOW_REFERENCE_DATA"], "data", "alice_pid")
    pions, protons = (
        pd.read_parquet(folder / f"{name}.parquet", columns=["pT", "eta", "phi"])
        .sample(frac=1, random_state=0)
        .to_numpy(float)[seed * n :][:n]
        for name in ("pi_fromV0", "protons_fromL")
    )
    return Pair(pions, protons, np.ones(n))


def effective_share(factor):
    return factor.sum() ** 2 / (factor @ factor) / len(factor)


def factor_error(pair, factor):
    """The mean |factor − true ratio|, with both at a mean of 1."""
    return np.abs(factor / factor.mean() - pair.ratio / pair.ratio.mean()).mean()


def largest_distance(pair, factor, n_mixtures=20):
    """The largest Kolmogorov distance along any feature, or along random mixtures of the features."""
    x = np.concatenate([pair.original, pair.target])
    signed = np.concatenate([factor / factor.sum(), -pair.target_weight / pair.target_weight.sum()])
    n_features = x.shape[1]
    directions = [*np.eye(n_features), *np.random.default_rng(0).normal(size=(n_mixtures, n_features))]
    distances = []
    for direction in directions:
        level = np.unique(x / x.std(axis=0) @ direction, return_inverse=True)[1]
        distances.append(np.abs(np.cumsum(np.bincount(level, signed))).max())
    return max(distances)
