"""Where a search for the lowest minimum starts, and which curves are no more than a spike or an alias."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, permutations

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.fitting.batches import block_size
from mvaflow.fitting.bounds import inward_steps
from mvaflow.fitting.curves.minimum import solve_linear
from mvaflow.fitting.curves.problem import CurveProblem
from mvaflow.formulas import Formula, evaluate_all
from mvaflow.formulas.graph import in_order
from mvaflow.parallel import blocks

# The numbers that one round of scans may evaluate, and the most values of one parameter.
_SCAN_BUDGET = 3_000_000
_MOST_VALUES = 400
_MOST_GAPS = 1000
# Uneven shares of the gap between two points, so that no alias can pass through them as well.
_BETWEEN = np.array([0.0902, 0.2361, 0.4427, 0.5836, 0.7295, 0.9311])[:, None, None]
# The share of its variance that straight lines between the points miss of a wave at the Nyquist frequency.
_NYQUIST = 0.55


@dataclass(frozen=True)
class Sampling:
    """A model of one predictor, and the places at which the data sample it."""

    model: Formula
    predictor: str
    x: FloatArray
    """Sorted, and each value once."""
    peaks: Mapping[str, str | None] = field(default_factory=dict)
    """The positions of shapes, and their widths. One that leaves the points mimics a background."""

    @cached_property
    def positions(self) -> set[str]:
        """The names that are added to the predictor or taken from it, as the position of a peak is."""
        sums = [each.args for each in in_order([self.model.root]) if each.op in ("+", "-")]
        beside = [args for args in sums if any(arg.value == self.predictor for arg in args)]
        return {each.value for args in beside for each in in_order(args) if each.op == "name"}

    @cached_property
    def _places(self) -> FloatArray:
        """The two ends of each gap between points, and then the places within it."""
        gaps = np.arange(len(self.x) - 1)
        if len(gaps) > _MOST_GAPS:
            gaps = np.random.default_rng(0).choice(gaps, _MOST_GAPS, replace=False)
        left, right = self.x[gaps, None], self.x[gaps + 1, None]
        return np.concatenate([[left, right], left + _BETWEEN * (right - left)])

    def is_near(self, value: FloatArray) -> BoolArray:
        return np.abs(value - (self.x[0] + self.x[-1]) / 2) <= 0.6 * np.ptp(self.x)

    def resolves(self, values: Mapping[str, FloatArray], names: Sequence[str]) -> BoolArray:
        """For each problem, whether every ∂f/∂θ runs between the points as it does at them.

        The derivatives show a small spike that a steep background would hide in the curve itself.
        """
        places, gradient = self._places, [self.model.derivative(name) for name in names]
        resolved, signs = np.ones(len(values[names[0]]), bool), {}
        for name, column in zip(
            names, evaluate_all(gradient, {**values, self.predictor: places}), strict=True
        ):
            if name in self.peaks:
                resolved &= self.is_near(values[name]) & (np.abs(column) > 0).any(axis=(0, 1))
                signs[name] = np.sign(np.sum((places - values[name]) * column, axis=(0, 1)))
            if column.ndim == 3:
                line = column[0] + _BETWEEN * (column[1] - column[0])
                missed = np.mean((column[2:] - line) ** 2, axis=(0, 1))
                resolved &= ~(missed > _NYQUIST * column.var(axis=(0, 1)) + 1e-20 * column[0, 0] ** 2)
        for pair in combinations(signs, 2):
            # A dip within a wider peak can pass for two peaks side by side, with yields that mean nothing.
            widths = [np.abs(values[width]) for name in pair if (width := self.peaks[name])]
            within = np.abs(values[pair[0]] - values[pair[1]]) < np.max(widths, axis=0, initial=0)
            resolved &= ~(within & (signs[pair[0]] * signs[pair[1]] < 0))
        return resolved


def screened(problem: CurveProblem, theta: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each column of `theta` with its linear parameters solved for, and a rough χ² there."""
    simple, solved, chi2 = problem.simplified(), [], []
    for part in blocks(theta.shape[1], block_size(problem.numbers_per_fit)):
        best = solve_linear(simple, np.clip(theta[:, part], problem.lower, problem.upper), problem.linear)
        solved.append(np.clip(best, problem.lower, problem.upper))
        chi2.append(simple.chi2(solved[-1]))
    return np.hstack(solved), np.nan_to_num(np.concatenate(chi2), nan=np.inf, posinf=np.inf)


def scattered(problem: CurveProblem, start: FloatArray, chi2: float, n_tried: int, n_kept: int) -> FloatArray:
    """The most promising of starts that differ from `start` in all parameters, by 3% to a factor of 20."""
    spread = np.append(0, np.geomspace(0.03, 3, n_tried - 1))
    normal = np.random.default_rng(0).standard_normal((len(start), n_tried))
    size = inward_steps(problem, start, (start[:, 0] == 0) & ~problem.linear, np.sqrt(chi2))
    tried = np.where(start != 0, start * np.exp(spread * normal), spread * normal * size)
    theta, rough = screened(problem, tried)
    return theta[:, np.argsort(rough, kind="stable")[:n_kept]]


def narrowed(problem: CurveProblem, theta: FloatArray, sampling: Sampling | None) -> list[FloatArray]:
    """`theta` with narrow peaks in place of any wide ones, whose scan would only bend the background."""
    if sampling is None:
        return []
    span = np.ptp(sampling.x)
    wide = np.isin(problem.names, [*filter(None, sampling.peaks.values())])[:, None] & (theta > span / 12)
    return [np.where(wide, max(span / 30, span / len(sampling.x)), theta)] if wide.any() else []


def split(problem: CurveProblem, theta: FloatArray, sampling: Sampling | None, n_kept: int) -> FloatArray:
    """Starts at which a peak shares its place with another, since one wide peak may be covering two."""
    peaks, row, tried = sampling.peaks if sampling else {}, problem.names.index, []
    for (wide, width), (other, other_width) in permutations(peaks.items(), 2):
        for side in (-1, 1) if width else ():
            start, size = theta.copy(), theta[row(width or "")]
            start[row(wide)], start[row(other)] = theta[row(wide)] + side * size * np.array([[-0.7], [1.2]])
            start[[row(name) for name in (width, other_width) if name]] = size / 2
            tried.append(start)
    if not tried:
        return theta[:, :0]
    solved, rough = screened(problem, np.hstack(tried))
    return solved[:, np.argsort(rough, kind="stable")[:n_kept]]


def scanned(problem: CurveProblem, theta: FloatArray, sampling: Sampling | None, n_kept: int) -> FloatArray:
    """The deepest dips of χ² as one parameter at a time moves away from `theta`."""
    moving = np.flatnonzero(~problem.linear).tolist()
    cost = problem.numbers_per_fit * (len(theta) + 1) * max(len(moving), 1)
    n_values = int(min(_SCAN_BUDGET // cost, _MOST_VALUES, max(2 * problem.n_points, 40)))
    scans = [(j, grid) for j in moving for grid in _grids(problem, theta, j, sampling, max(n_values, 12))]
    if not scans:
        return theta[:, :0]
    tried = np.hstack([np.where(np.arange(len(theta))[:, None] == j, grid, theta) for j, grid in scans])
    solved, chi2 = screened(problem, tried)
    dips = []
    for rough in np.split(chi2, np.cumsum([len(grid) for _, grid in scans])[:-1]):
        padded = np.pad(rough, 1, constant_values=np.inf)
        dips.append((rough < padded[:-2]) & (rough <= padded[2:]))
    found = np.flatnonzero(np.concatenate(dips))
    found = found[np.argsort(chi2[found], kind="stable")][: 4 * n_kept]
    if sampling is not None and found.size:
        # Spikes and aliases come last, so that they cannot crowd out the rest.
        resolved = sampling.resolves(problem.values(solved[:, found]), problem.names)
        found = found[np.argsort(~resolved, kind="stable")]
    return solved[:, found[:n_kept]]


def _grids(
    problem: CurveProblem, theta: FloatArray, j: int, sampling: Sampling | None, n: int
) -> list[FloatArray]:
    """Values across the points for a position; else across the bounds, or around the present value."""
    value, lower, upper = theta[j, 0], problem.lower[j, 0], problem.upper[j, 0]
    grids, is_position = [], sampling is not None and problem.names[j] in sampling.positions
    if sampling is not None and (is_position or sampling.is_near(value)):
        grids.append(
            np.interp(np.linspace(0, len(sampling.x) - 1, n), np.arange(len(sampling.x)), sampling.x)
        )
    if np.isfinite(upper - lower):
        grids.append(np.linspace(lower, upper, n + 2)[1:-1])
    elif value and not is_position:
        # Even steps resolve a frequency, and factors reach a scale that is far off.
        factors = np.geomspace(0.01, 0.2, 6)[:-1], np.linspace(0.2, 5, n), np.geomspace(5, 100, 6)[1:]
        grids.append(value * np.concatenate(factors))
    grids = [grid[(lower < grid) & (grid < upper)] for grid in grids]
    return [grid for grid in grids if grid.size]
