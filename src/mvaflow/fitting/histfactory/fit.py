"""The fit of a HistFactory workspace, and all that follows from it."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.errors import InputError, blamed_on, suggest
from mvaflow.fitting.histfactory.asymptotics import Asymptotics
from mvaflow.fitting.histfactory.estimate import Estimate, best_fit, covariance_root, yields
from mvaflow.fitting.histfactory.likelihood import MU, Likelihood
from mvaflow.fitting.histfactory.profile import Point, Profile, only_mu
from mvaflow.fitting.histfactory.records import (
    ClsScan,
    Expected,
    FittedParameter,
    GoodnessOfFit,
    Impact,
    Observed,
    ToyTests,
    Yields,
)
from mvaflow.fitting.histfactory.toys import toy_tests
from mvaflow.fitting.histfactory.workspace import read_workspace
from mvaflow.fitting.result import p_value


def fit_workspace(
    workspace: str | Path | Mapping[str, Any],
    *,
    measurement: str | None = None,
    blind: Mapping[str, Sequence[bool]] | bool = False,
    mu_bounds: tuple[float, float] | None = None,
) -> "WorkspaceFit":
    """Reads a HistFactory workspace, from a JSON file or as a dict. Each result is computed when first used.

    `measurement` is the first unless named. `blind` gives, by channel, whether each bin's data are to be left
    unread; True means all bins. `mu_bounds` replace the measurement's bounds on the signal strength.
    """
    with blamed_on("The workspace" if isinstance(workspace, Mapping) else workspace):
        likelihood = Likelihood.of(read_workspace(workspace), measurement)
        if mu_bounds:
            if not mu_bounds[0] < mu_bounds[1]:
                raise InputError(f"mu_bounds are {mu_bounds}, and must rise.")
            likelihood = likelihood.with_range(*mu_bounds)
        return WorkspaceFit(likelihood, _blind_bins(likelihood, blind))


def _blind_bins(likelihood: Likelihood, blind: Mapping[str, Sequence[bool]] | bool) -> BoolArray:
    bins = np.full(likelihood.n_bins, blind is True)
    for name, flags in ({} if isinstance(blind, bool) else blind).items():
        if name not in likelihood.channels:
            raise InputError(f"there is no channel {name!r} to blind. {suggest(name, likelihood.channels)}")
        part = bins[likelihood.channels[name]]
        if len(flags) != len(part) or np.asarray(flags).dtype != bool:
            raise InputError(
                f"blind needs True or False for each of the {len(part)} bins of channel {name!r}."
            )
        part[:] = flags
    return bins


class WorkspaceFit:
    """While any bin is blind, the background is fitted to the visible bins.

    Every other result is then that of the Asimov data which those nuisance parameters expect.
    """

    def __init__(self, likelihood: Likelihood, blind: BoolArray) -> None:
        self.likelihood, self.is_blind = likelihood.without(blind), bool(blind.any())
        self.poi = likelihood.names[MU]
        self._nominal = np.where(
            likelihood.parameters.fixed, likelihood.parameters.start, likelihood.parameters.nominal
        )
        self._data = Profile(self.likelihood, self._nominal)
        if not (likelihood.signal_and_background(self._nominal)[0]).any():
            raise InputError(
                f"the samples that {self.poi!r} multiplies expect no events, so there is nothing to measure."
            )

    @cached_property
    def _with_signal(self) -> Profile:
        """Of the Asimov data for μ = 1."""
        theta = np.append(1.0, (self._data.null if self.is_blind else self._data.at(1.0)).theta[1:])
        return Profile(self.likelihood.asimov(theta), theta)

    @cached_property
    def _asymptotics(self) -> Asymptotics:
        theta = self._data.null.theta
        return Asymptotics(Profile(self.likelihood.asimov(theta), theta))

    @cached_property
    def estimate(self) -> Estimate:
        if self.is_blind:
            theta = np.append(1.0, self._data.null.theta[1:])
            bounds = min(self.likelihood.lower[MU, 0], 1), max(self.likelihood.upper[MU, 0], 1)
            return Estimate(self.likelihood.asimov(theta).with_range(*bounds), Point(theta, 0.0))
        point = best_fit(self.likelihood, [self._nominal, self._data.null.theta])
        self._require_possible(point, self.likelihood)
        return Estimate(self.likelihood, point)

    @cached_property
    def _tested(self) -> Profile:
        """Of the data, or while blind of what the background expects."""
        if self.is_blind:
            return self._asymptotics.asimov
        self._require_possible(self._data.best, self._data.likelihood)
        return self._data

    @staticmethod
    def _require_possible(point: Point, likelihood: Likelihood) -> None:
        if math.isinf(point.chi2):
            index = int(likelihood.impossible(point.theta).argmax())
            raise InputError(
                f"{likelihood.bin_name(index)} has {likelihood.counts[index]:g} events, but the model can "
                "expect none there. Merge it with a neighbour, or add the missing background."
            )

    @property
    def parameters(self) -> dict[str, FittedParameter]:
        return self.estimate.parameters

    @property
    def mu(self) -> FittedParameter:
        return self.parameters[self.poi]

    @property
    def correlation(self) -> FloatArray:
        """In the order of `parameters`; NaN for one that is fixed or undetermined."""
        return self.estimate.correlation

    @property
    def impacts(self) -> dict[str, Impact]:
        return self.estimate.impacts

    @cached_property
    def expected(self) -> Expected:
        limits, cls = self._asymptotics.expected_limits, self._asymptotics.expected_cls(1.0)
        return Expected(math.sqrt(self._with_signal.q_zero), limits.tolist(), cls.tolist())

    @cached_property
    def observed(self) -> Observed | None:
        if self.is_blind:
            return None
        data, asymptotics = self._tested, self._asymptotics
        return Observed(
            math.sqrt(data.q_zero), asymptotics.observed_limit(data), asymptotics.observed_cls(data, 1.0)
        )

    def cls(self, mu: Sequence[float] | FloatArray) -> ClsScan:
        """The asymptotic CLs at each of these signal strengths."""
        values = np.array(mu, float).ravel()
        if not (np.isfinite(values) & (values >= 0)).all():
            raise InputError("CLs is defined for signal strengths that are finite and at least 0.")
        expected = np.array([self._asymptotics.expected_cls(each) for each in values]).T
        if self.is_blind:
            return ClsScan(values, expected, None)
        return ClsScan(
            values,
            expected,
            np.array([self._asymptotics.observed_cls(self._tested, each) for each in values]),
        )

    def toys(self, n_toys: int, seed: int = 0, threads: int = 1) -> ToyTests:
        """The same tests with `n_toys` pseudo-experiments for each hypothesis."""
        limits = self.expected.upper_limit + ([self.observed.upper_limit] if self.observed else [])
        return toy_tests(self._tested, np.array(limits), self.is_blind, int(n_toys), seed, threads)

    @cached_property
    def _fitted_root(self) -> FloatArray:
        """Of the covariance that the data give: while blind, the visible ones for the background."""
        if not self.is_blind:
            return self.estimate.root
        held = self.likelihood.parameters.fixed | only_mu(self.likelihood)[:, 0]
        return covariance_root(self.likelihood, self._data.null.theta, held)[0]

    @cached_property
    def goodness_of_fit(self) -> GoodnessOfFit | None:
        """While blind, of the background in the visible bins; None if there are none."""
        if np.isnan(self.likelihood.counts).all():
            return None
        point = self._data.null if self.is_blind else self.estimate.point
        # A bin that is empty and expects nothing tests nothing.
        idle = (self.likelihood.counts == 0) & (np.abs(self.likelihood.expected(self._nominal)) < 1e-30)
        ndf = max(self.likelihood.n_points - int(idle.sum()) - self._fitted_root.shape[1], 0)
        return GoodnessOfFit(point.chi2, ndf, p_value(point.chi2, ndf))

    @cached_property
    def prefit(self) -> dict[str, Yields]:
        """For μ = 1, with the band that the constraints give."""
        theta = np.append(1.0, self._nominal[1:])
        return yields(
            self.likelihood, theta, self.likelihood.jacobian(theta) * self.likelihood.parameters.prior_errors
        )

    @cached_property
    def postfit(self) -> dict[str, Yields]:
        theta = self.estimate.point.theta
        return yields(self.likelihood, theta, self.likelihood.jacobian(theta) @ self._fitted_root)
