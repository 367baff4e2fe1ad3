"""Generated events for the boosting benchmarks."""

from dataclasses import dataclass

import numpy as np

_CHUNK = 50_000
N_TEST = 200_000


@dataclass(frozen=True)
class Samples:
    x: np.ndarray
    y: np.ndarray
    weight: np.ndarray | None
    x_test: np.ndarray
    y_test: np.ndarray
    weight_test: np.ndarray | None


def samples(n, n_features=28, n_test=N_TEST, **kind):
    return Samples(*_events(n, n_features, 1, **kind), *_events(n_test, n_features, 2, **kind))


def _events(n, n_features, seed, regression=False, levels=None, weighted=False, missing=False):
    """Correlated features, a third of them skewed, and a truth with bumps and products in up to 28."""
    shape, rng = np.random.default_rng(0), np.random.default_rng(seed)
    k = min(n_features, 28)
    strength = shape.normal(size=(3, k)) / np.sqrt(np.arange(1, k + 1))
    centre, partner = shape.normal(size=k), (np.arange(k) + shape.integers(1, k, k)) % k
    x, y = np.empty((n, n_features), np.float32), np.empty(n, np.float32)
    for start in range(0, n, _CHUNK):
        z = rng.standard_normal((min(_CHUNK, n - start), n_features), np.float32)
        z[:, 1:] = 0.9 * z[:, 1:] + 0.4 * z[:, :-1]
        u = z[:, :k]
        truth = 0.5 * u @ strength[0] + (np.exp(-2 * (u - centre) ** 2) - 0.3) @ strength[1]
        truth += 0.4 * (u * u[:, partner]) @ strength[2]
        noise = rng.normal(size=len(z)) if regression else rng.logistic(size=len(z))
        y[start : start + _CHUNK] = truth + noise if regression else truth + noise > 0
        if levels:
            z = np.clip(np.round(z * levels / 5), -levels // 2, levels // 2)
        z[:, ::3] = np.exp(z[:, ::3])
        if missing:
            z[rng.random(z.shape, np.float32) < 0.2] = np.nan
        x[start : start + _CHUNK] = z
    return x, y, rng.lognormal(0, 1, n) if weighted else None


def arc(n):
    """The shape of the course's events: n for training and n for the test."""
    rng = np.random.default_rng(1)
    y, phi = rng.permutation(np.arange(2 * n) % 2), rng.uniform(0, np.pi, 2 * n)
    plane = rng.normal(0, 0.75, (2 * n, 2)) + 2 * y[:, None] * np.column_stack([np.cos(phi), np.sin(phi)])
    x = np.column_stack([plane, rng.random(2 * n) ** (1 / (1 + 2 * phi * y))])
    return Samples(x[:n], y[:n], None, x[n:], y[n:], None)
