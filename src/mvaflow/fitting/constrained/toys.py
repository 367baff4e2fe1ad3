"""Pseudo-experiments of a constrained fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.fitting.algebra import apply
from mvaflow.fitting.constrained.problem import ConstrainedProblem
from mvaflow.fitting.constrained.profiles import Profiles
from mvaflow.fitting.constrained.solver import fit_from
from mvaflow.fitting.toys import ToyFits, Toys, run_toys

_COLLAPSED = 1e-3


def constrained_toys(
    problem: ConstrainedProblem,
    truth: FloatArray,
    profiled: Sequence[int],
    n_toys: int,
    seed: int,
    threads: int,
) -> Toys:
    """Fits to measurements that are drawn around the events' `truth`, taking the events in turn.

    The problem's errors are those at the truth. The quantities in `profiled` also get a profile coverage.
    """
    n_measured, n_variables = len(problem.y), len(problem.constraints.names)
    profiles = Profiles(problem, profiled) if profiled and not problem.is_parabola else None

    @np.errstate(all="ignore")
    def fit_block(rng: np.random.Generator, block: slice) -> ToyFits:
        events = np.arange(block.start, block.stop) % truth.shape[1]
        part, true = problem.take(events), truth[:, events]
        y = true[:n_measured] + apply(part.factor(), rng.standard_normal((n_measured, len(events))))
        fitted = fit_from(replace(part, y=y, start=true[n_measured:n_variables]))
        covers = None
        if profiles:
            covers = np.full(true.shape, np.nan)
            covers[list(profiled)] = profiles.covers(fitted, true)
        return ToyFits(
            problem.differences(fitted.values, true),
            np.where(fitted.at_bound, np.nan, fitted.errors),
            np.where(fitted.converged, fitted.solutions.chi2, np.nan),
            covers,
        )

    fits = run_toys(fit_block, n_toys, len(truth), problem.block_size, seed, threads)
    if truth.shape[1] == 1:
        # A count that is fitted as 0 has lost its error. It is on its bound, and has no pull.
        usual = np.median(np.nan_to_num(fits.errors), axis=1, keepdims=True)
        fits = replace(fits, errors=np.where(fits.errors < _COLLAPSED * usual, np.nan, fits.errors))
    return Toys(problem.names, fits, problem.ndf)
