"""One constrained fit for each row of a table of events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from mvaflow.arrays import BoolArray, FloatArray, IntArray, as_floats
from mvaflow.errors import InputError
from mvaflow.fitting.algebra import product, row_norms
from mvaflow.fitting.batches import joined
from mvaflow.fitting.constrained.fit import explain, places
from mvaflow.fitting.constrained.lagrange import Status
from mvaflow.fitting.constrained.problem import ConstrainedProblem, Error, Ranges
from mvaflow.fitting.constrained.profiles import Profiles
from mvaflow.fitting.constrained.solver import fit_lowest
from mvaflow.fitting.constrained.toys import constrained_toys
from mvaflow.fitting.ensemble_records import (
    Deviations,
    EventFitsRecord,
    FailedFits,
    FittedQuantity,
    ResolutionGain,
    SimulatedQuantity,
    as_dicts,
)
from mvaflow.fitting.ensembles import chi2_distribution, mean, pull_distribution, width
from mvaflow.fitting.result import pulls
from mvaflow.fitting.toys import Toys
from mvaflow.memory import require_memory
from mvaflow.parallel import blocks, thread_map


@dataclass(frozen=True)
class _Block:
    status: IntArray
    values: FloatArray
    errors: FloatArray
    pulls: FloatArray
    multipliers: FloatArray
    chi2: FloatArray
    chi2_other: FloatArray
    ends: FloatArray
    measured_errors: FloatArray
    restarted: BoolArray


@dataclass(frozen=True)
class EventFits:
    """Each array has an entry for each event, which is NaN where the fit failed."""

    values: Mapping[str, FloatArray]
    errors: Mapping[str, FloatArray]
    pulls: Mapping[str, FloatArray]
    multipliers: Sequence[FloatArray]
    chi2: FloatArray
    ndf: int
    status: IntArray
    """A `Status`; 0 where the fit converged."""
    restarted: BoolArray
    """Whether the minimum was found from another start than the given one."""
    chi2_other: FloatArray
    """χ² at the lowest other minimum that was found, and NaN if there was none."""
    low: Mapping[str, FloatArray]
    high: Mapping[str, FloatArray]
    """The ends of the profile intervals that were asked for."""
    _problem: ConstrainedProblem = field(repr=False)
    _measured_errors: FloatArray = field(repr=False)
    """At the fitted values."""

    @property
    def converged(self) -> BoolArray:
        return self.status == Status.CONVERGED

    @property
    def p_value(self) -> FloatArray:
        return chdtrc(self.ndf, self.chi2) if self.ndf else np.full(len(self.chi2), np.nan)

    def failure(self, event: int) -> str | None:
        """Why the fit of this event failed, if it did."""
        return None if self.converged[event] else self._cause(event)

    def toys(self, n_toys: int, seed: int = 0, threads: int = 1) -> Toys:
        """Fits to measurements that are drawn around the fitted events, taken in turn."""
        events = np.flatnonzero(self.converged)
        if not events.size:
            raise InputError("toys need an event whose fit converged")
        truth = np.array(list(self.values.values()))[:, events]
        problem = replace(self._problem, errors=self._measured_errors).take(events)
        return constrained_toys(problem, truth, places(problem, list(self.low)), n_toys, seed, threads)

    def summary(self, truth: Mapping[str, ArrayLike] | None = None) -> dict[str, Any]:
        """`record(truth)` as nested dicts."""
        return dict(as_dicts(self.record(truth)))

    def record(self, truth: Mapping[str, ArrayLike] | None = None) -> EventFitsRecord:
        """Failures by cause, and the other events' errors, pulls, χ² and, given `truth`, resolutions."""
        good = self.converged
        before, errors_before = self._before()
        quantities: dict[str, FittedQuantity] = {}
        for j, (name, fitted) in enumerate(self.values.items()):
            pull = self.pulls.get(name)
            described = (
                mean(fitted[good]),
                _root_mean_square(errors_before[name][good]),
                _root_mean_square(self.errors[name][good]),
                None if pull is None else pull_distribution(pull[np.isfinite(pull)]),
            )
            if truth and name in truth:
                true = as_floats(truth[name])
                deviations = np.array([before[name] - true, fitted - true])[:, good]
                period = self._problem.periods.get(j)
                resolution = _resolution(*(period.shortest(deviations) if period else deviations))
                quantities[name] = SimulatedQuantity(*described, resolution)
            else:
                quantities[name] = FittedQuantity(*described)
        failures = {
            status.name.lower(): FailedFits(len(rows), int(rows[0]), self._cause(rows[0]))
            for status in list(Status)[1:]
            if len(rows := np.flatnonzero(self.status == status))
        }
        return EventFitsRecord(
            n_events=len(good),
            n_failed=int((~good).sum()),
            failures=failures,
            n_restarted=int(self.restarted.sum()),
            ndf=self.ndf,
            quantities=quantities,
            goodness_of_fit=chi2_distribution(self.chi2[good], self.ndf),
        )

    def _cause(self, event: int) -> str:
        problem = self._problem.take(np.array([event]))
        return explain(problem, Status(self.status[event]), fit_lowest(problem)[0].solutions.z)

    @np.errstate(all="ignore")
    def _before(self) -> tuple[dict[str, FloatArray], dict[str, FloatArray]]:
        """Values and errors without the fit; NaN for what needs an unmeasured quantity."""

        def unfitted(events: slice) -> FloatArray:
            problem = replace(self._problem, errors=self._measured_errors).take(events)
            z = np.concatenate([problem.y, np.nan * problem.start])
            derived, gradient = problem.derived.linearise(z, problem.constants)
            errors = row_norms(product(gradient[:, : len(problem.y)], problem.factor())) + 0 * derived
            return np.array([[*z, *derived], [*problem.errors, *z[len(problem.y) :], *errors]])

        parts = [unfitted(events) for events in blocks(len(self.chi2), self._problem.block_size)]
        values, errors = np.concatenate(parts, axis=-1)
        return dict(zip(self.values, values, strict=True)), dict(zip(self.values, errors, strict=True))


def fit_events(
    measured: Mapping[str, tuple[ArrayLike, Error]],
    constraints: Sequence[str],
    unmeasured: Mapping[str, ArrayLike] | None = None,
    *,
    correlations: Sequence[tuple[str, str, ArrayLike]] = (),
    derived: Mapping[str, str] | None = None,
    constants: Mapping[str, ArrayLike] | None = None,
    curvature: bool = True,
    bounds: Ranges | None = None,
    periodic: Ranges | None = None,
    profile: Sequence[str] | None = None,
    threads: int = 1,
) -> EventFits:
    """`fit_constrained` for each event, where any of its numbers may be an array with an entry for each.

    `constants` are exact quantities that the formulas use. An event that fails is only flagged.
    """
    problem = ConstrainedProblem.build(
        measured,
        constraints,
        unmeasured or {},
        correlations,
        derived or {},
        constants or {},
        curvature,
        bounds or {},
        periodic or {},
    )
    n_events = problem.y.shape[1]
    profiles = Profiles(problem, places(problem, profile or ()))
    profiled = [problem.names[j] for j in profiles.quantities]
    n_numbers = 4 * len(problem.names) + len(constraints) + 2 * len(profiled)
    require_memory(32 * n_events * n_numbers, f"A fit of {n_events:,} events", "Select fewer events.")

    @np.errstate(all="ignore")
    def fit_block(events: slice) -> _Block:
        fitted, restarted, others = fit_lowest(problem.take(events))
        fits, errors = fitted.solutions, fitted.problem.errors
        pull = pulls(fits.shift, fits.shift_errors**2, errors**2)
        chi2_other = np.full(len(fits.chi2), np.nan)
        np.fmin.at(chi2_other, others.events, fits.chi2[others.events] + others.delta_chi2)
        ends = profiles.intervals(fitted) if profiled else np.zeros((2, 0, len(fits.chi2)))
        fitted.errors[fitted.at_bound & (fitted.errors == 0)] = np.nan  # No slope there, and so no parabola.
        results = fitted.values, fitted.errors, pull, fits.multipliers, fits.chi2, chi2_other, ends
        for result in results:
            result[..., ~fitted.converged] = np.nan
        return _Block(fits.status, *results, errors, restarted)

    fits = _Block(**joined(thread_map(fit_block, blocks(n_events, problem.block_size), threads)))
    return EventFits(
        values=dict(zip(problem.names, fits.values, strict=True)),
        errors=dict(zip(problem.names, fits.errors, strict=True)),
        pulls=dict(zip(measured, fits.pulls, strict=True)),
        multipliers=list(fits.multipliers),
        chi2=fits.chi2,
        ndf=problem.ndf,
        status=fits.status,
        restarted=fits.restarted,
        chi2_other=fits.chi2_other,
        low=dict(zip(profiled, fits.ends[0], strict=True)),
        high=dict(zip(profiled, fits.ends[1], strict=True)),
        _problem=problem,
        _measured_errors=fits.measured_errors,
    )


def _root_mean_square(sample: FloatArray) -> float | None:
    return float(np.sqrt(np.mean(sample**2))) if len(sample) and np.isfinite(sample).all() else None


def _resolution(before: FloatArray, after: FloatArray) -> ResolutionGain | None:
    """The mean, width and histogram of value − truth, before the fit where there is a value, and after it."""
    before, after = before[np.isfinite(before)], after[np.isfinite(after)]
    if len(after) < 2:
        return None
    reach = max(np.quantile(np.abs(sample), 0.995) for sample in (before, after) if len(sample))
    edges = np.linspace(-1.2, 1.2, 49) * (reach or 1)

    def described(sample: FloatArray) -> Deviations:
        return Deviations(mean(sample), width(sample), np.histogram(sample, edges)[0])

    return ResolutionGain(
        edges=edges, before=described(before) if len(before) > 1 else None, after=described(after)
    )
