"""The result of a curve fit, and what follows from it: the band, contours and toys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from mvaflow.arrays import FloatArray, as_floats
from mvaflow.errors import InputError
from mvaflow.fitting.batches import block_size
from mvaflow.fitting.checks import check_known
from mvaflow.fitting.curves.problem import CurveProblem
from mvaflow.fitting.curves.toys import fit_toys
from mvaflow.fitting.profiles import Profiler
from mvaflow.fitting.records import CurveFitRecord
from mvaflow.fitting.toys import ToyFits, Toys, run_toys
from mvaflow.formulas import Formula


@dataclass(frozen=True)
class CurveFitResult(CurveFitRecord):
    pulls: FloatArray
    """(y − curve)/√(σ² − σ²(curve)) of each point."""
    sigma: FloatArray
    """The error of each y."""
    _profiler: Profiler = field(repr=False)
    _secants: Mapping[str, float] = field(repr=False)
    _model: Formula = field(repr=False)
    _reported: Mapping[str, Formula] = field(repr=False)
    """Each of `parameters` as a formula of those that were fitted."""

    @property
    def _problem(self) -> CurveProblem:
        assert isinstance(self._profiler.problem, CurveProblem)
        return self._profiler.problem

    def expected(self) -> FloatArray:
        """The fit's value for each point. For a histogram, that is the curve's integral over each bin."""
        values = self._problem.values(self._profiler.theta)
        return np.broadcast_to(self._problem.model.evaluate(values), (len(self.sigma), 1))[:, 0]

    @np.errstate(all="ignore")
    def predict(self, predictors: Mapping[str, ArrayLike] | ArrayLike) -> tuple[FloatArray, FloatArray]:
        """The curve, and its error √(gᵀUg) with g = ∂f/∂θ. A bare array is the predictor 'x'."""
        profiler = self._profiler
        given = predictors if isinstance(predictors, Mapping) else {"x": predictors}
        arrays = {name: as_floats(column) for name, column in given.items()}
        problem = replace(self._problem, model=self._model, secants=self._secants)
        values = {name: v for name, v in problem.values(profiler.theta[:, 0]).items() if not np.ndim(v)}
        curve, *gradient = problem.curve_and_gradient(values | arrays)
        curve, *gradient = np.broadcast_arrays(curve, *gradient, *arrays.values())[: len(gradient) + 1]
        return curve.copy(), band(np.array(gradient), profiler.root)

    @np.errstate(all="ignore")
    def contours(
        self, wanted: Sequence[tuple[str, str, float]], n_slices: int = 31
    ) -> list[FloatArray | None]:
        """For each (parameter, parameter, Δχ²), the polygon (2 × corners) where the profile χ² has so risen.

        It is None if it does not close, or if it is too thin to compute, as for the coefficients of a
        polynomial in a timestamp. Many contours cost little more than one.
        """
        names = self._problem.names
        check_known("contours", (name for each in wanted for name in each[:2]), names, "a free parameter")
        direct = [each for each in wanted if all(self._reported[name].column == name for name in each[:2])]
        if not direct or not self._profiler.errors.min() > 0:
            return [None] * len(wanted)
        first, second = np.array([[names.index(name) for name in each[:2]] for each in direct]).T
        polygons = iter(self._profiler.contours(first, second, np.array([e[2] for e in direct]), n_slices))
        return [next(polygons) if each in direct else None for each in wanted]

    def toys(self, n_toys: int, seed: int = 0, threads: int = 1, profile: bool = True) -> Toys:
        """Fits to data drawn around this curve, each starting from the true parameters.

        With `profile`, each is fitted again with every parameter in turn held at its true value, which shows
        whether the profile interval covers.
        """
        problem, profiler, estimated = self._problem, self._profiler, self.residual_sd is not None
        if not profiler.errors.min() > 0:
            raise InputError("toys need errors, and the curve passes through every point: give sigma")
        reported = {name: each for name, each in self._reported.items() if not self.parameters[name].fixed}
        is_linear = all(formula.is_linear_in(problem.names) for formula in reported.values())
        profile = profile and not (problem.is_whole_parabola and is_linear)

        @np.errstate(all="ignore")
        def fit_block(rng: np.random.Generator, block: slice) -> ToyFits:
            observed = problem.draw(profiler.theta, rng, block.stop - block.start)
            return fit_toys(profiler, reported, observed, estimated, profile)

        fits = run_toys(fit_block, n_toys, len(reported), block_size(problem.numbers_per_fit), seed, threads)
        return Toys(tuple(reported), fits, problem.ndf, estimated)


def band(gradient: FloatArray, root: FloatArray) -> FloatArray:
    """√(gᵀUg) as |rootᵀg|, which keeps its digits where the parameters are strongly correlated."""
    gradient = np.where(np.isnan(gradient), 0, gradient)
    return np.linalg.norm(np.tensordot(root[:, :, 0], gradient, (0, 0)), axis=0)
