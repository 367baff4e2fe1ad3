"""A workspace's likelihood, as the objective of a fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import rel_entr

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.fitting.descent import Descents
from mvaflow.fitting.histfactory.deviance import IMPOSSIBLE, SHARP, deviance, find_gradient, find_hessian
from mvaflow.fitting.histfactory.expectation import Scratch, expect, new_scratch
from mvaflow.fitting.histfactory.layout import Layout, lay_out
from mvaflow.fitting.histfactory.newton import descend_each
from mvaflow.fitting.histfactory.parameters import FREE, GAUSSIAN, POISSON, Parameters, collect_parameters
from mvaflow.fitting.histfactory.workspace import Workspace
from mvaflow.fitting.objective import Objective

MU = 0
"""The place of the signal strength among the parameters."""


@dataclass(frozen=True, kw_only=True)
class Likelihood(Objective):
    """χ² = 2 Σ [ν − n + n ln(n/ν)] over the bins, plus the constraints.

    `observed` has the bins, with NaN for a blind one, and then each parameter's auxiliary measurement. The
    fixed parameters are among `names`, and `descend` holds them.
    """

    workspace: Workspace
    parameters: Parameters
    layout: Layout

    @classmethod
    def of(cls, workspace: Workspace, measurement: str | None = None) -> Self:
        parameters = collect_parameters(workspace, measurement)
        counts = {each.name: each.data for each in workspace.observations}
        observed = np.concatenate([*(counts[each.name] for each in workspace.channels), parameters.auxiliary])
        return cls(
            names=parameters.names,
            observed=observed[:, None],
            lower=parameters.lower[:, None],
            upper=parameters.upper[:, None],
            workspace=workspace,
            parameters=parameters,
            layout=lay_out(workspace, parameters),
        )

    @property
    def n_bins(self) -> int:
        return len(self.layout.parameter_at)

    @property
    def counts(self) -> FloatArray:
        return self.observed[: self.n_bins, 0]

    @property
    def n_points(self) -> int:
        return int(np.isfinite(self.counts).sum() + (self.parameters.constraint != FREE).sum())

    @cached_property
    def channels(self) -> dict[str, slice]:
        """The bins of each."""
        ends = np.cumsum([each.n_bins for each in self.workspace.channels]).tolist()
        return {
            c.name: slice(end - c.n_bins, end) for c, end in zip(self.workspace.channels, ends, strict=True)
        }

    def bin_name(self, index: int) -> str:
        name, bins = next(item for item in self.channels.items() if index < item[1].stop)
        return f"bin {index - bins.start + 1} of channel {name!r}"

    def without(self, bins: BoolArray) -> Self:
        observed = self.observed.copy()
        observed[: self.n_bins][bins] = np.nan
        return replace(self, observed=observed)

    def with_range(self, lower: float, upper: float) -> Self:
        """With these bounds on μ."""
        bounds = np.array([self.lower, self.upper])
        bounds[:, MU, 0] = lower, upper
        return replace(self, lower=bounds[0], upper=bounds[1])

    def asimov(self, theta: FloatArray) -> Self:
        """With every count and auxiliary measurement at its expectation for `theta`."""
        scale = np.where(self.parameters.constraint == POISSON, self.parameters.precision, 1)
        expected = self.expected(theta)
        return replace(
            self, observed=np.append(np.where(expected > 1e-30, expected, 0), scale * theta)[:, None]
        )

    def _drawn(self, mean: FloatArray) -> tuple[BoolArray, BoolArray]:
        """Which of `observed` are Poisson counts, and which are Gaussian."""
        constraint = np.append(np.full(self.n_bins, POISSON), self.parameters.constraint)
        # NumPy draws no count that would overflow an integer; so large a one is as good as exact.
        return (constraint == POISSON) & (mean < 1e18), constraint == GAUSSIAN

    def log_density(self, theta: FloatArray, toys: FloatArray) -> FloatArray:
        """Of drawing each toy at `theta`, but for a term that depends on the toy alone."""
        mean = self.asimov(theta).observed
        counted, gaussian = self._drawn(mean[:, 0])
        n, nu = toys[counted], np.maximum(mean[counted], 1e-100)
        pulls = (toys - mean)[gaussian] / self.parameters.prior_errors[gaussian[self.n_bins :], None]
        return (n - nu - rel_entr(n, nu)).sum(axis=0) - np.square(pulls).sum(axis=0) / 2

    def draw(self, theta: FloatArray, rng: np.random.Generator, n_toys: int) -> FloatArray:
        """Counts and auxiliary measurements, with a column for each pseudo-experiment."""
        mean = self.asimov(theta).observed[:, 0]
        toys, (counted, gaussian) = np.tile(mean, (n_toys, 1)), self._drawn(mean)
        toys[:, counted] = rng.poisson(mean[counted], (n_toys, counted.sum()))
        widths = self.parameters.prior_errors[gaussian[self.n_bins :]]
        toys[:, gaussian] += widths * rng.standard_normal((n_toys, len(widths)))
        return toys.T

    def descend(self, start: FloatArray, held: BoolArray, observed: FloatArray | None = None) -> Descents:
        """Minimises χ² from each column of `start`, for each of `observed`, with `held` parameters kept."""
        observed = self.observed if observed is None else observed
        n = max(start.shape[1], observed.shape[1])
        kept = np.ascontiguousarray(held.T | self.parameters.fixed)
        bounds = np.array([self.lower[:, 0], self.upper[:, 0]])
        thetas, chi2, converged = np.empty((n, len(start))), np.empty(n), np.empty(n, bool)
        thetas[:] = np.where(kept, start.T, np.clip(start.T, *bounds))
        scratch = new_scratch(self.layout)
        descend_each(
            self.layout, scratch, thetas, np.ascontiguousarray(observed.T), kept, bounds, chi2, converged
        )
        return Descents(thetas.T, np.maximum(chi2, 0), converged)

    def _at(self, theta: FloatArray, observed: FloatArray | None = None) -> tuple[Scratch, float]:
        """The working arrays as far as the gradient, and χ²."""
        theta, data = np.array(theta, float), np.array(self.observed[:, 0] if observed is None else observed)
        scratch = new_scratch(self.layout)
        chi2 = deviance(self.layout, scratch, theta, data, SHARP)
        find_gradient(self.layout, scratch, theta, data)
        return scratch, chi2

    def expected(self, theta: FloatArray) -> FloatArray:
        """ν of each bin."""
        expect(self.layout, scratch := new_scratch(self.layout), np.array(theta, float))
        return scratch.expected

    def sample_yields(self, theta: FloatArray) -> list[FloatArray]:
        """Each sample's part of ν, in the workspace's order."""
        return np.split(self._at(theta)[0].cells, self.layout.first_cell[1:-1])

    def signal_and_background(self, theta: FloatArray) -> tuple[FloatArray, FloatArray]:
        """s and b in ν = μs + b."""
        background, both = (self.expected(np.append(mu, theta[1:])) for mu in (0.0, 1.0))
        return both - background, np.where(np.abs(background) > 1e-30, background, 0)

    def impossible(self, theta: FloatArray) -> BoolArray:
        """The bins that have events where `theta` expects none."""
        return (self.counts > 0) & (self.expected(theta) <= 2 * IMPOSSIBLE * self.counts)

    def _spread(self, packed: FloatArray, parameter_at: FloatArray) -> FloatArray:
        """Rows with a column for every parameter."""
        # The unused columns, whose parameter is −1, go to one at the end.
        dense = np.zeros((len(packed), len(self.names) + 1))
        dense[np.arange(len(packed))[:, None], parameter_at] = packed
        return dense[:, :-1]

    def jacobian(self, theta: FloatArray) -> FloatArray:
        """∂ν/∂θ, as bins × parameters."""
        return self._spread(self._at(theta)[0].jacobian, self.layout.parameter_at)

    def hessian(self, theta: FloatArray) -> FloatArray:
        """½ ∂²χ²/∂θ²."""
        scratch = self._at(theta)[0]
        find_hessian(self.layout, scratch, np.array(theta, float), self.observed[:, 0].copy(), True)
        half = self._spread(scratch.hessian, self.layout.parameter_at[self.layout.home])
        whole = half + half.T
        np.fill_diagonal(whole, half.diagonal())
        return whole

    def evaluate(self, theta: FloatArray, observed: FloatArray) -> tuple[FloatArray, FloatArray]:
        n = max(theta.shape[1], observed.shape[1])
        each = [
            self._columns(theta[:, i % theta.shape[1]], observed[:, i % observed.shape[1]]) for i in range(n)
        ]
        return np.stack([columns for columns, _ in each], axis=-1), np.array([chi2 for _, chi2 in each])

    def _columns(self, theta: FloatArray, observed: FloatArray) -> tuple[FloatArray, float]:
        scratch, chi2 = self._at(theta, observed)
        counts, auxiliary = np.split(observed, [self.n_bins])
        # As for the data that `theta` expects, a bin has the variance ν; an empty one, that of one event.
        variance = np.where(
            counts > 0, np.maximum(scratch.expected, IMPOSSIBLE * counts), np.maximum(scratch.expected, 1)
        )
        weight = np.where(np.isnan(counts), 0, variance**-0.5)
        bins = self._spread(scratch.jacobian, self.layout.parameter_at).T * weight
        constraint, precision = self.parameters.constraint, self.parameters.precision
        poisson = constraint == POISSON
        root = np.sqrt(
            np.where(constraint == FREE, 0, precision / np.where(poisson, np.maximum(theta, SHARP), 1))
        )
        residual = np.append(
            -scratch.pull * variance**0.5, root * (auxiliary / np.where(poisson, precision, 1) - theta)
        )
        return np.vstack([np.hstack([bins, np.diag(root)]), residual]), chi2
