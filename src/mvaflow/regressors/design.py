"""The minimum of Σ w loss(x·β + offset − y) + penalty(β), for every method that is linear in its inputs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray, thinned
from mvaflow.learning.losses import Loss
from mvaflow.memory import require_memory
from mvaflow.metrics.weighted import robust_centre_and_spread
from mvaflow.models.linear import Linear
from mvaflow.parallel import blocks

Solve = Callable[[FloatArray, float], FloatArray]
"""solve(Xᵀ W y, strength) is the β that minimises ½ Σ w (x·β − y)² + strength × penalty(β)."""

_BLOCK = 4096
_MOST_ITERATIONS = 1000
_RELAXATION = 1.6
_PERFECT = 1e-9
"""Residuals below this share of the target's spread count as none."""


@dataclass(frozen=True)
class Design:
    """The inputs about their weighted means, which takes the offset out of the problem."""

    centre: FloatArray
    columns: FloatArray
    weight: FloatArray
    gram: FloatArray
    """Xᵀ W X."""

    @classmethod
    def of(cls, x: FloatArray, weight: FloatArray) -> "Design":
        n_events, n_inputs = x.shape
        require_memory(
            x.nbytes + 8.0 * x.size + 40.0 * n_inputs**2,
            f"A linear fit of {n_inputs:,} inputs to {n_events:,} events",
            "Use fewer features, or a smaller basis.",
        )
        # A constant comes out as exactly zero, and not as rounding noise that a fit would scale up.
        origin = x[np.argmax(weight)].astype(np.float64)
        columns = x - origin
        shift = weight @ columns / weight.sum()
        columns -= shift
        gram = np.zeros((n_inputs, n_inputs))
        plain = bool((weight == 1).all())
        for block in blocks(n_events, _BLOCK):
            part = columns[block]
            gram += part.T @ (part if plain else part * weight[block, None])
        return cls(origin + shift, columns, weight, gram)

    def project(self, y: FloatArray) -> tuple[FloatArray, float]:
        """Xᵀ W y, and the weighted mean of y."""
        level = float(self.weight @ y / self.weight.sum())
        return (self.weight * (y - level)) @ self.columns, level

    def model(self, coefficients: FloatArray, level: float) -> Linear:
        return Linear(coefficients, float(level - self.centre @ coefficients))


def minimise(
    design: Design,
    solve: Solve,
    y: FloatArray,
    loss: Loss,
    strengths: FloatArray,
    tolerance: float = 1e-5,
) -> list[tuple[FloatArray, float]]:
    """β, and the fit's value at the centre, for each strength.

    Any loss but the squared one goes through ADMM (Boyd et al. 2011, section 6). It alternates between
    a least-squares fit to a shifted target, for which one factorisation serves throughout, and a step that
    treats each residual alone. It ends when the residuals move by less than `tolerance` of their usual size.
    """
    if loss.name == "squared":
        projection, level = design.project(y)
        return [(solve(projection, strength), level) for strength in strengths]
    share = np.abs(design.weight) / np.abs(design.weight).sum()
    # Steps are of the usual residual's size, so a start that wild events have thrown off would take long.
    centre, spread = robust_centre_and_spread(y, design.weight)
    projection, level = design.project(np.clip(y, centre - 5 * spread, centre + 5 * spread))
    residual = design.columns @ solve(projection, strengths[0]) + level - y
    dual, step, solutions = np.zeros(len(y)), 0.0, []
    for strength in strengths:
        for iteration in range(_MOST_ITERATIONS):
            if iteration % 10 == 0:
                size = max(_usual_size(residual), _PERFECT * (spread or 1.0))
                best = max(1.5, size / loss.parameter) if loss.name == "huber" else size
                if not step / 2 < best < 2 * step:
                    dual, step = dual * (best / (step or best)), best
            projection, level = design.project(y + residual - dual)
            coefficients = solve(projection, strength * step)
            found = design.columns @ coefficients + level - y
            moved = dual + _RELAXATION * found + (1 - _RELAXATION) * residual
            previous, residual = residual, _proximal(moved, loss, step)
            dual = moved - residual
            if share @ (np.abs(found - residual) + np.abs(residual - previous)) <= tolerance * size:
                break
        solutions.append((coefficients, level))
    return solutions


def _usual_size(residual: FloatArray) -> float:
    """The median of those that the fit does not pass through."""
    sizes = np.abs(thinned(residual, 2000))
    return float(np.median(sizes[sizes > 0])) if sizes.any() else 0.0


def _proximal(v: FloatArray, loss: Loss, step: float) -> FloatArray:
    """The z that minimises step × loss(z) + (z − v)²/2."""
    p = loss.parameter
    if loss.name == "huber":
        return v - step * np.clip(v / (1 + step), -p, p)
    low, high = (-1.0, 1.0) if loss.name == "absolute" else (-p, 1 - p)
    return v - np.clip(v, step * low, step * high)
