"""What is known at the best fit: errors, intervals, pulls, impacts and the bands on the yields."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.fitting.descent import Descents
from mvaflow.fitting.histfactory.likelihood import MU, Likelihood
from mvaflow.fitting.histfactory.parameters import FREE, PER_BIN
from mvaflow.fitting.histfactory.profile import Point, lowest, only_mu
from mvaflow.fitting.histfactory.records import FittedParameter, Impact, ProfileScan, Yields
from mvaflow.fitting.profiles import Profiler
from mvaflow.metrics.measurement import Measurement

# An eigenvalue of the information, scaled to a unit diagonal, below which the data determine nothing.
_FLAT = 1e-11
# Of the per-bin parameters, so many get an impact: those most correlated with μ.
_MOST_BIN_IMPACTS = 30
# A bin that expects fewer events is on the corner of max(ν, 0), where χ² is no parabola.
_EMPTY = 1e-5


def best_fit(likelihood: Likelihood, starts: list[FloatArray]) -> Point:
    """The fit with μ free, to which a deficit gives a negative value."""
    point = lowest(likelihood, starts)
    if (likelihood.counts > 0).all():
        return point
    s, b = likelihood.signal_and_background(point.theta)
    if (s > 0).any() and not (likelihood.counts[s > 0] > 0).any():
        # Without events, every μ that empties the signal's bins fits as well. This is the highest.
        mu = max(point.mu, min(float(np.min(-b[s > 0] / s[s > 0])), 0.0))
        return Point(np.append(mu + 0.0, point.theta[1:]), point.chi2)
    return point


def covariance_root(
    likelihood: Likelihood, theta: FloatArray, held: BoolArray
) -> tuple[FloatArray, BoolArray]:
    """R with the covariance RRᵀ, and the parameters that the data do not determine.

    It is the inverse of the Hessian. On a bound or a corner, where that says little, Fisher's information
    takes its place.
    """
    free = np.flatnonzero(~held)
    on_bound = (theta <= likelihood.lower[:, 0]) | (theta >= likelihood.upper[:, 0])
    information = likelihood.hessian(theta)[free][:, free]
    root, undetermined = _inverse_root(information)
    if undetermined.any() or on_bound[free].any() or _on_corner(likelihood, theta):
        columns = likelihood.linearise(theta[:, None])[free, :, 0]
        root, undetermined = _inverse_root(columns @ columns.T)
    every = np.zeros((len(theta), root.shape[1]))
    every[free] = root
    flat = np.zeros(len(theta), bool)
    flat[free] = undetermined
    return every, flat


def _on_corner(likelihood: Likelihood, theta: FloatArray) -> bool:
    if likelihood.counts.all():
        return False
    empty = (likelihood.counts == 0) & (np.abs(likelihood.expected(theta)) < _EMPTY)
    return bool(empty.any() and np.abs(likelihood.jacobian(theta)[empty]).max() > _EMPTY)


def _inverse_root(information: FloatArray) -> tuple[FloatArray, BoolArray]:
    diagonal = np.abs(np.diag(information))
    scale = np.where(diagonal > 1e-80, diagonal, 1) ** -0.5
    scaled = information * scale * scale[:, None]
    # Cholesky's factor is ten times as fast as the eigenvectors, which only a flat direction needs.
    upper, failed = dpotrf(scaled)
    if not failed and np.square(inverse := dtrtri(upper)[0]).sum() < 1 / _FLAT:
        return scale[:, None] * inverse, np.zeros(len(scale), bool)
    values, vectors = np.linalg.eigh(scaled)
    known = values > _FLAT
    root = scale[:, None] * vectors[:, known] / np.sqrt(values[known])
    return root, np.square(vectors[:, ~known]).sum(axis=1) > 1e-8


def yields(likelihood: Likelihood, theta: FloatArray, shifts: FloatArray) -> dict[str, Yields]:
    """By channel. `shifts` has a column for each independent error, with what it does to each bin."""
    samples, result = iter(likelihood.sample_yields(theta)), {}
    for channel, bins in zip(likelihood.workspace.channels, likelihood.channels.values(), strict=True):
        parts = {sample.name: next(samples).round(40) for sample in channel.samples}
        total = Measurement(
            float(np.sum(list(parts.values()))), float(np.linalg.norm(shifts[bins].sum(axis=0)))
        )
        result[channel.name] = Yields(parts, np.linalg.norm(shifts[bins], axis=1), total)
    return result


@dataclass(frozen=True)
class Estimate:
    likelihood: Likelihood
    point: Point

    @cached_property
    def _root(self) -> tuple[FloatArray, BoolArray]:
        return covariance_root(self.likelihood, self.point.theta, self.likelihood.parameters.fixed)

    @property
    def root(self) -> FloatArray:
        return self._root[0]

    @cached_property
    def errors(self) -> FloatArray:
        """Parabolic; infinite for a parameter that the data do not determine."""
        return np.where(self._root[1], np.inf, np.linalg.norm(self.root, axis=1))

    @cached_property
    def correlation(self) -> FloatArray:
        usable = np.isfinite(self.errors) & (self.errors > 0)
        rows = self.root / np.where(usable, self.errors, np.nan)[:, None]
        return rows @ rows.T

    def _intervals(self, which: list[int], root: FloatArray, also_held: BoolArray) -> FloatArray:
        def descent(start: FloatArray, held: BoolArray) -> Descents:
            return self.likelihood.descend(start, held | also_held[:, None])

        profiler = Profiler(
            self.likelihood, self.point.theta[:, None], self.point.chi2, root[:, :, None], descent
        )
        with np.errstate(all="ignore"):
            return profiler.intervals(np.array(which, int))

    @cached_property
    def parameters(self) -> dict[str, FittedParameter]:
        known, theta = self.likelihood.parameters, self.point.theta
        lower, upper, errors = self.likelihood.lower[:, 0], self.likelihood.upper[:, 0], self.errors.copy()
        ends = np.array([np.maximum(theta - errors, lower), np.minimum(theta + errors, upper)]).T
        factors = [j for j, kind in enumerate(known.kinds) if kind == "normfactor" and 0 < errors[j] < np.inf]
        ends[factors] = self._intervals(factors, self.root, known.fixed)
        sides = [None if known.fixed[j] else self.likelihood.side_at(j, at) for j, at in enumerate(theta)]
        on_corner = _on_corner(self.likelihood, theta)
        for j in factors:
            low, high = ends[j]
            if sides[j] or (j == MU and np.isinf(low) and np.isfinite(high)):
                errors[j] = high - theta[j] if sides[j] != "upper" else theta[j] - low
            elif on_corner:
                errors[j] = (high - low) / 2
        widths, nominal = known.prior_errors.tolist(), known.nominal
        return {
            name: FittedParameter(
                value=float(theta[j]),
                error=float(errors[j]),
                low=float(ends[j, 0]),
                high=float(ends[j, 1]),
                at_bound=sides[j],
                fixed=bool(known.fixed[j]),
                kind=known.kinds[j],
                pull=Measurement(float(theta[j] - nominal[j]), float(errors[j])).scaled(1 / widths[j])
                if widths[j]
                else None,
            )
            for j, name in enumerate(known.names)
        }

    @property
    def _systematic(self) -> BoolArray:
        return self.likelihood.parameters.fixed | (self.likelihood.parameters.constraint != FREE)

    @cached_property
    def statistical_interval(self) -> tuple[float, float]:
        """Of μ, with the constrained parameters held at their fitted values."""
        root, undetermined = covariance_root(self.likelihood, self.point.theta, self._systematic)
        if undetermined[MU]:
            return float(self.likelihood.lower[MU, 0]), float(self.likelihood.upper[MU, 0])
        low, high = self._intervals([MU], root, self._systematic)[0]
        return float(low), float(high)

    @cached_property
    def impacts(self) -> dict[str, Impact]:
        """The largest comes first."""
        known, theta = self.likelihood.parameters, self.point.theta
        if not np.isfinite(self.errors[MU]):
            return {}
        usable = [j for j in range(1, len(theta)) if 0 < self.errors[j] < np.inf]
        per_bin = sorted(
            (j for j in usable if known.kinds[j] in PER_BIN), key=lambda j: -abs(self.correlation[MU, j])
        )
        impacts = {}
        for j in sorted(set(usable) - set(per_bin[_MOST_BIN_IMPACTS:])):
            error, width = self.errors[j], known.prior_errors[j]
            values = np.clip(
                theta[j] + np.array([error, -error, width, -width]), known.lower[j], known.upper[j]
            )
            # Each fit starts where a parabolic χ² would end.
            starts = theta[:, None] + np.outer(self.root @ self.root[j] / error**2, values - theta[j])
            starts[j] = values
            fits = self.likelihood.descend(starts, np.arange(len(theta))[:, None] == j)
            up, down, *prefit = np.where(fits.converged, fits.theta[MU] - theta[MU], np.nan).tolist()
            impacts[known.names[j]] = Impact(up, down, *(prefit if width else [None, None]))
        return dict(
            sorted(impacts.items(), key=lambda item: -np.nan_to_num(abs(item[1].up) + abs(item[1].down)))
        )

    def scan(self, n_points: int = 41) -> ProfileScan:
        """Over about three errors on either side."""
        mu = self.parameters[self.likelihood.names[MU]]
        below, above = (
            d if np.isfinite(d) else np.nan_to_num(mu.error, posinf=1) / 3
            for d in (mu.value - mu.low, mu.high - mu.value)
        )
        first = max(mu.value - 3 * below, self.likelihood.lower[MU, 0])
        values = np.linspace(first, min(mu.value + 3 * above, self.likelihood.upper[MU, 0]), n_points)
        starts = np.tile(self.point.theta[:, None], n_points)
        starts[MU] = values
        rises = []
        for held in only_mu(self.likelihood), only_mu(self.likelihood) | self._systematic[:, None]:
            fits = self.likelihood.descend(starts, held)
            rises.append(np.where(fits.converged, fits.chi2 - self.point.chi2, np.nan))
        return ProfileScan(values, *rises)
