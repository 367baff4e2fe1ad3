"""Pseudo-experiments: what a fit gives on data drawn from its own result, against what theory expects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtr

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.errors import InputError
from mvaflow.fitting.batches import joined
from mvaflow.fitting.ensemble_records import (
    ParameterToys,
    ToyRecord,
    as_dicts,
)
from mvaflow.fitting.ensembles import chi2_distribution, mean, pull_distribution, width
from mvaflow.memory import require_memory
from mvaflow.metrics.measurement import Bounded, proportion
from mvaflow.parallel import blocks, thread_map
from mvaflow.seeds import derive_seed


@dataclass(frozen=True)
class ToyFits:
    """Fits to pseudo-experiments. The last axis counts them, and the first the parameters."""

    deviations: FloatArray
    """Estimate − true value."""
    errors: FloatArray
    """NaN where the estimate is on a bound."""
    chi2: FloatArray
    """NaN where the fit failed."""
    profile_covers: BoolArray | FloatArray | None = None
    """Whether the profile interval holds the true value; NaN for a parameter that has none."""


@dataclass(frozen=True)
class Toys:
    names: Sequence[str]
    fits: ToyFits
    ndf: int
    estimated_errors: bool = False
    """Whether each toy's errors come from its own residuals, so that pulls follow Student's t."""

    def summary(self) -> dict[str, Any]:
        """`record()` as nested dicts."""
        return dict(as_dicts(self.record()))

    def record(self) -> ToyRecord:
        """Each parameter's bias, pulls and coverage, and the χ² distribution, over the converged fits."""
        converged = np.isfinite(self.fits.chi2)
        n_toys, n_failed = len(converged), int((~converged).sum())
        if n_toys - n_failed < 2:
            return ToyRecord(n_toys=n_toys, n_failed=n_failed, parameters={}, chi2=None)
        cdf = (lambda pull: stdtr(self.ndf, pull)) if self.estimated_errors else ndtr
        parameters = {}
        for i, name in enumerate(self.names):
            deviation, error = self.fits.deviations[i, converged], self.fits.errors[i, converged]
            pull = deviation[error > 0] / error[error > 0]
            covers = self.fits.profile_covers
            parameters[name] = ParameterToys(
                bias=mean(deviation),
                spread=width(deviation),
                pull=pull_distribution(pull, cdf),
                coverage=_fraction(np.abs(pull) <= 1),
                profile_coverage=None if covers is None else _fraction(covers[i, converged]),
                n_at_bound=int(np.isnan(error).sum()),
            )
        return ToyRecord(
            n_toys=n_toys,
            n_failed=n_failed,
            expected_coverage=float(2 * cdf(1.0) - 1),
            parameters=parameters,
            chi2=chi2_distribution(self.fits.chi2[converged], self.ndf),
        )


def run_toys(
    fit_block: Callable[[np.random.Generator, slice], ToyFits],
    n_toys: int,
    n_parameters: int,
    size: int,
    seed: int,
    threads: int,
) -> ToyFits:
    """Draws and fits toys in blocks of `size`, each with random numbers of its own."""
    if n_toys < 1:
        raise InputError(f"the number of toys is {n_toys}, and must be at least 1")
    require_memory(40 * n_toys * (n_parameters + 2), f"A study of {n_toys:,} toys", "Lower toys.")

    def fit(block: slice) -> ToyFits:
        return fit_block(np.random.default_rng(derive_seed(seed, "toys", block.start)), block)

    return ToyFits(**joined(thread_map(fit, blocks(n_toys, size), threads)))


def _fraction(passed: BoolArray | FloatArray) -> Bounded | None:
    if not len(passed) or np.isnan(passed).any():
        return None
    share = float(passed.mean())
    return proportion(share, share * (1 - share) / len(passed), len(passed))
