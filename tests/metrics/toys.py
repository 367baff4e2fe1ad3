"""Samples whose true efficiencies and AUC are known: unit Gaussians, with the signal's mean at `distance`."""

import numpy as np

from mvaflow.metrics.sampling import Sampling

KINDS = ("unweighted", "weighted", "negative", "collisions")


def draw_class(rng, n, mean, kind):
    """Scores, weights and collision numbers. The weighted density is N(mean, 1) in every kind."""
    score, weight, group = rng.normal(mean, 1, n), np.ones(n), np.arange(n)
    if kind == "weighted":  # Drawn from a wider and shifted density, so the weights depend on the score.
        pull = rng.normal(0.3, 1.2, n)
        score = mean + pull
        weight = 1.2 * np.exp(((pull - 0.3) / 1.2) ** 2 / 2 - pull**2 / 2) * rng.gamma(4, 1 / 4, n)
    elif kind == "negative":
        weight = np.where(rng.random(n) < 0.2, -1.0, 1.0) / 0.6
    elif kind == "collisions":
        group = np.sort(rng.integers(0, n // 3, n))
        score = mean + 0.8 * rng.normal(size=n // 3)[group] + 0.6 * rng.normal(size=n)
    return score, weight, group


def draw(rng, n_signal, n_background, distance, kind):
    """is_signal, score and sampling."""
    signal, background = draw_class(rng, n_signal, distance, kind), draw_class(rng, n_background, 0, kind)
    score, weight = (np.concatenate(pair) for pair in zip(signal[:2], background[:2], strict=True))
    group = np.concatenate([signal[2], background[2] + n_signal]) if kind == "collisions" else None
    return np.arange(len(score)) < n_signal, score, Sampling(weight, group)
