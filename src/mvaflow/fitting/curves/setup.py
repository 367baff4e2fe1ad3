"""A model and the options of its parameters: what fits to points and to histograms have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.fitting.checks import check_numbers, limits
from mvaflow.fitting.curves.centring import centred
from mvaflow.fitting.curves.checks import check_curve_parameters, shape_parameters
from mvaflow.fitting.curves.chi_square import ChiSquare
from mvaflow.fitting.curves.estimates import estimates
from mvaflow.fitting.curves.minimum import minimise, solve_linear
from mvaflow.fitting.curves.point_errors import settle
from mvaflow.fitting.curves.poisson import Poisson
from mvaflow.fitting.curves.problem import CurveProblem
from mvaflow.fitting.curves.result import CurveFitResult
from mvaflow.fitting.curves.search import Lowest, find_lowest
from mvaflow.fitting.curves.shape_starts import Spectrum, peak_widths, suggested_starts
from mvaflow.fitting.curves.starts import Sampling
from mvaflow.fitting.records import TIE, Resemblance
from mvaflow.formulas import Formula, parse
from mvaflow.formulas.graph import named
from mvaflow.formulas.shapes import POSITIVE, parse_model, with_densities
from mvaflow.memory import require_memory
from mvaflow.wording import listed


@dataclass(frozen=True)
class CurveSetup:
    model: Formula
    """A formula of the predictors, and of the parameters as they are fitted."""
    shaped: Formula
    """The same, before its shapes were expanded."""
    reported: Mapping[str, Formula]
    """The user's parameters and then the derived quantities, as formulas of those."""
    free: tuple[str, ...]
    start: Mapping[str, float]
    fixed: Mapping[str, float]
    bounds: Mapping[str, Sequence[float | None]]
    constraints: Mapping[str, tuple[float, float]]
    sampling: Sampling | None
    has_own_start: bool
    """Whether the user gave any start value."""
    unplaced: Mapping[str, str | None]
    """The positions and widths of the peaks that are named from left to right, since they had no start."""

    @classmethod
    def of_points(
        cls,
        model: str,
        predictors: Mapping[str, FloatArray],
        start: Mapping[str, float] | None,
        fixed: Mapping[str, float] | None,
        bounds: Mapping[str, Sequence[float | None]] | None,
        constraints: Mapping[str, tuple[float, float]] | None,
        derived: Mapping[str, str] | None,
        spectra: Mapping[str, Spectrum],
        ranges: Mapping[str, tuple[float, float]],
    ) -> "CurveSetup":
        """`spectra` and `ranges` are by predictor, for those that the model's shapes have."""
        formula = parse_model(model)
        start, fixed, bounds, constraints = start or {}, fixed or {}, bounds or {}, constraints or {}
        quantities = {name: parse(text) for name, text in (derived or {}).items()}
        names = check_curve_parameters(formula, predictors, start, fixed, bounds, constraints, quantities)
        centres, widths = np.array(list(constraints.values()), dtype=float).reshape(-1, 2).T
        check_numbers("the value in constraints", centres, list(constraints))
        check_numbers("the error in constraints", widths, list(constraints), positive=True)
        free = tuple(name for name in names if name not in fixed)
        if not free:
            raise InputError("the model has no free parameter")
        guesses = {**dict(zip(constraints, centres, strict=True)), **start}
        positive = [name for name, role in shape_parameters(formula).items() if role in POSITIVE]
        bounds = {**{name: (0.0, None) for name in positive if guesses.get(name, 0) >= 0}, **bounds}
        for variable, spectrum in spectra.items():
            suggested = suggested_starts(formula, variable, spectrum, {**fixed, **guesses})
            guesses |= {name: _within(value, bounds.get(name)) for name, value in suggested.items()}
        unrestricted = [name for name in free if name not in bounds and name not in constraints]
        shaped, meanings = centred(formula, predictors, unrestricted)
        formula = with_densities(shaped, ranges)
        changed = {named(name): meaning.root for name, meaning in meanings.items()}
        reported = {name: Formula.of_name(name) for name in names} | quantities
        sampling, peaks = None, peak_widths(shaped, free)
        if len(predictors) == 1:
            ((predictor, x),) = predictors.items()
            sampling = Sampling(formula, predictor, np.unique(x), peaks) if np.ptp(x) else None
        return cls(
            model=formula,
            shaped=shaped,
            reported={name: each.replace(changed) for name, each in reported.items()},
            free=free,
            start={name: value for name, value in guesses.items() if name not in meanings},
            fixed=fixed,
            bounds=bounds,
            constraints=constraints,
            sampling=sampling,
            has_own_start=bool(start),
            unplaced={name: width for name, width in peaks.items() if name not in {*start, *constraints}},
        )

    def fields(self, columns: Mapping[str, FloatArray], *measured: FloatArray) -> dict[str, Any]:
        """Those of a `CurveProblem`. `measured` is y, and any predictors that have errors."""
        n, free = len(measured[0]), self.free
        if n + len(self.constraints) < len(free):
            raise InputError(f"{n} points cannot determine the {len(free)} parameters {listed(free)}")
        require_memory(100 * n * (len(free) + 2), f"A fit to {n:,} points", "Select or bin the points.")
        lower, upper = np.array([limits(self.bounds.get(name, (None, None))) for name in free], dtype=float).T
        centres, widths = np.array(list(self.constraints.values()), dtype=float).reshape(-1, 2).T
        return {
            "model": self.model,
            "names": free,
            "constants": {**{name: np.asarray(v, dtype=float) for name, v in self.fixed.items()}, **columns},
            "observed": np.concatenate([*measured, centres])[:, None],
            "constrained": np.array([free.index(name) for name in self.constraints], dtype=int),
            "widths": widths[:, None],
            "lower": lower[:, None],
            "upper": upper[:, None],
        }

    def fit(
        self,
        problem: CurveProblem,
        labels: Sequence[str],
        errors_known: bool = True,
        errors_resemble: Resemblance | None = None,
    ) -> CurveFitResult:
        lowest = self.lowest(problem, errors_known=errors_known)
        if isinstance(problem, ChiSquare) and problem.covariance_at is not None:
            # Which minimum is the lowest can change with the errors, so the search is repeated with theirs.
            first = settle(lowest, labels)
            lowest = self.lowest(first.problem, first)
            if abs(lowest.minimum.chi2 - first.minimum.chi2) > 1e-3:
                lowest = settle(lowest, labels)
        return self.result(lowest, labels, errors_known, errors_resemble)

    def lowest(
        self, problem: CurveProblem, earlier: Lowest | None = None, errors_known: bool = True
    ) -> Lowest:
        """The lowest minimum, from the start values or from that of a similar problem."""
        start = np.array([[self.start.get(name, np.nan)] for name in self.free], float)
        lowest = find_lowest(
            problem, earlier.minimum.theta if earlier else start, self.sampling, errors_known
        )
        lowest = self._left_to_right(lowest, errors_known)
        restarted = lowest.restarted or bool(earlier and earlier.restarted)
        return replace(lowest, restarted=restarted and self.has_own_start)

    def _left_to_right(self, lowest: Lowest, errors_known: bool) -> Lowest:
        """With the peaks in their order, which a descent may have changed, if that fits as well."""
        problem, theta, row = lowest.problem, lowest.minimum.theta, self.free.index
        peaks = list(self.unplaced.items())
        found = sorted(peaks, key=lambda peak: theta[row(peak[0]), 0])
        if found == peaks:
            return lowest
        start = theta.astype(float)
        for name, source in zip(chain(*peaks), chain(*found), strict=True):
            if name and source:
                start[row(name)] = theta[row(source)]
        start = np.clip(solve_linear(problem, start, problem.linear), problem.lower, problem.upper)
        ordered = minimise(problem, start, errors_known)
        tie = TIE * problem.unit(lowest.minimum.chi2, errors_known)
        is_as_good = not ordered.failure and ordered.chi2 <= lowest.minimum.chi2 + tie
        return replace(lowest, minimum=ordered) if is_as_good else lowest

    def result(
        self,
        lowest: Lowest,
        labels: Sequence[str],
        errors_known: bool = True,
        errors_resemble: Resemblance | None = None,
    ) -> CurveFitResult:
        problem = lowest.problem
        if isinstance(problem, Poisson) and (points := problem.impossible(lowest.minimum.theta)):
            raise InputError(
                f"the model expects no count, or a negative one, in {labels[points[0]]}, which has "
                f"{problem.observed[points[0], 0]:g}. Add a background, or fit a narrower range"
            )
        return estimates(lowest, self.model, self.reported, errors_known, errors_resemble)


def _within(value: float, bounds: Sequence[float | None] | None) -> float:
    """A suggested start, or the middle of the user's bounds if those exclude it."""
    lower, upper = limits(bounds or (None, None))
    if lower <= value <= upper:
        return value
    return (lower + upper) / 2 if np.isfinite(upper - lower) else min(max(value, lower), upper)
