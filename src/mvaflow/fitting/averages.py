"""The best linear unbiased estimate (BLUE) of one or several observables."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from mvaflow.arrays import BoolArray, FloatArray, IntArray, as_floats
from mvaflow.errors import InputError
from mvaflow.fitting.algebra import dot
from mvaflow.fitting.batches import block_size
from mvaflow.fitting.covariance import Covariance
from mvaflow.fitting.iterated_average import IteratedAverage
from mvaflow.fitting.linear import least_squares
from mvaflow.fitting.records import AverageRecord
from mvaflow.fitting.result import correlation, measurements, p_value, pulls
from mvaflow.fitting.source_checks import check_average
from mvaflow.fitting.sources import ErrorSources, Source, signed_root
from mvaflow.fitting.toys import ToyFits, Toys, run_toys
from mvaflow.metrics.measurement import Bounded, Measurement

_Group = TypeVar("_Group")

_STATISTICAL = ("stat", "stats", "statistical", "statistics")


@dataclass(frozen=True)
class AverageResult(AverageRecord):
    _inputs: Covariance = field(repr=False)
    _observable: IntArray = field(repr=False)
    _iterated: IteratedAverage | None = field(repr=False)

    def toys(self, n_toys: int, seed: int = 0, threads: int = 1) -> Toys:
        """Averages of measurements that are drawn around this result, with the errors that hold there."""
        if self._iterated:
            return self._iterated_toys(self._iterated, n_toys, seed, threads)
        weights = np.array(list(self.weights.values()))
        errors = np.sqrt(np.diag(self.covariance))[:, None]

        def fit_block(rng: np.random.Generator, block: slice) -> ToyFits:
            noise = self._inputs.draw(rng, block.stop - block.start)
            deviations = weights @ noise
            residual = self._inputs.whiten(noise - deviations[self._observable])
            return ToyFits(deviations, np.broadcast_to(errors, deviations.shape), dot(residual, residual))

        fits = run_toys(fit_block, n_toys, len(weights), block_size(weights.shape[1]), seed, threads)
        return Toys(list(self.parameters), fits, self.ndf)

    def _iterated_toys(self, iterated: IteratedAverage, n_toys: int, seed: int, threads: int) -> Toys:
        truth = np.array([[parameter.value] for parameter in self.parameters.values()])
        true = truth[self._observable]

        def fit_block(rng: np.random.Generator, block: slice) -> ToyFits:
            y = true + iterated.sources.draw(true, rng, block.stop - block.start)
            theta, errors, chi2 = iterated.solve(y, truth)
            return ToyFits(theta - truth, errors, chi2)

        size = block_size(len(true) * (len(truth) + len(true) * iterated.sources.is_correlated) // 4 + 1)
        return Toys(
            list(self.parameters), run_toys(fit_block, n_toys, len(truth), size, seed, threads), self.ndf
        )


def average(
    values: ArrayLike,
    errors: ArrayLike | None = None,
    *,
    covariance: ArrayLike | None = None,
    sources: Mapping[str, Source] | None = None,
    observables: Sequence[str] | None = None,
    names: Sequence[str] | None = None,
    statistical: Sequence[str] | None = None,
) -> AverageResult:
    """θ̂ = Wy with W = (DᵀV⁻¹D)⁻¹DᵀV⁻¹, where Dᵢₐ is 1 if measurement i is of observable a, and else 0.

    V comes from one of `errors`, `covariance` and `sources`. `observables` says what each value measures;
    without it all measure 'mean'. `names` serve the messages. `statistical` lists the sources that count as
    statistical; by default, one called 'stat', 'stats', 'statistical' or 'statistics'.

    Relative and asymmetric sources are evaluated at the average itself, by iteration.
    """
    y = as_floats(values)
    labels = check_average(y, errors, covariance, sources, observables, names, statistical)
    measured = ["mean"] * len(y) if observables is None else [str(name) for name in observables]
    parameters = list(dict.fromkeys(measured))
    observable = np.array([parameters.index(name) for name in measured])
    model = ErrorSources.build(sources, y, labels) if sources else None
    iterated = IteratedAverage(model, observable) if model and model.varies else None
    theta = _settled(iterated, y) if iterated else None
    true = y[:, None] if theta is None else theta[observable]
    if model:
        inputs = model.covariance(true)
    elif covariance is not None:
        inputs = Covariance.from_matrix(covariance, "covariance", labels)
    else:
        inputs = Covariance(as_floats(errors))

    weights, result_covariance = least_squares(np.eye(len(parameters))[observable], inputs)
    result_errors = np.sqrt(np.diag(result_covariance))

    # Averaging differences keeps the digits of measurements that agree to many of them.
    offset = y[np.unique(observable, return_index=True)[1]]
    shift = weights @ (y - offset[observable])
    residual = y - offset[observable] - shift[observable]
    chi2, ndf = _chi2(inputs, residual), len(y) - len(parameters)
    if not np.isfinite(chi2):
        raise InputError("the values lie so many errors apart that χ² overflows. Check their units")
    used = inputs.errors < 3 * (np.sqrt(np.bincount(observable)) * result_errors)[observable]

    sources = sources or {}
    variances = model.breakdown(true, weights) if model else {}
    source_errors = {name: column[:, 0] for name, column in model.errors(true).items()} if model else {}
    if statistical is None:
        statistical = [name for name in sources if name.lower() in _STATISTICAL]
    stat = [name for name in sources if name in statistical]
    groups: dict[Literal["stat", "syst"], list[str]] = (
        {"stat": stat, "syst": [name for name in sources if name not in stat]} if stat else {}
    )
    split = {
        key: np.sqrt(sum((source_errors[name] ** 2 for name in members), np.zeros(len(y))))
        for key, members in groups.items()
    }
    estimates = measurements(parameters, offset + shift, result_errors)
    if iterated and iterated.sources.is_asymmetric:
        estimates = _with_intervals(estimates, result_covariance, iterated, y)
    return AverageResult(
        parameters=estimates,
        covariance=result_covariance,
        correlation=correlation(result_covariance),
        chi2=chi2,
        ndf=ndf,
        p_value=p_value(chi2, ndf),
        weights=dict(zip(parameters, weights, strict=True)),
        pulls=pulls(residual, inputs.errors**2 - result_errors[observable] ** 2, inputs.errors**2),
        total_errors=inputs.errors,
        input_correlation=inputs.correlation,
        breakdown=_errors_by_group(parameters, variances, {name: [name] for name in sources}),
        stat_syst=_errors_by_group(parameters, variances, groups),
        statistical_errors=split.get("stat"),
        systematic_errors=split.get("syst"),
        scale_factor=_scale_factor(inputs, residual, used, len(np.unique(observable[used]))),
        used_for_scale_factor=used,
        source_errors=source_errors,
        source_kinds=model.kinds if model else {},
        _inputs=inputs,
        _observable=observable,
        _iterated=iterated,
    )


def _settled(iterated: IteratedAverage, y: FloatArray) -> FloatArray:
    """The averages that the errors at these averages lead to, starting from the plain means."""
    means = (np.bincount(iterated.observable, y) / np.bincount(iterated.observable))[:, None]
    iterated.sources.covariance(means[iterated.observable])  # Names the cause if there is none.
    theta, _, chi2 = iterated.solve(y[:, None], means)
    if np.isnan(chi2[0]):
        raise InputError(
            "the average does not settle when its relative or asymmetric errors are evaluated at it; the "
            "measurements may contradict each other"
        )
    return theta


def _with_intervals(
    estimates: Mapping[str, Measurement], covariance: FloatArray, iterated: IteratedAverage, y: FloatArray
) -> dict[str, Measurement]:
    theta = np.array([[estimate.value] for estimate in estimates.values()])
    bounded: dict[str, Measurement] = {}
    for (name, estimate), row in zip(estimates.items(), covariance, strict=True):
        value, error = estimate.value, estimate.error
        low, high = iterated.interval(y[:, None], theta, row[:, None] / error)
        bounded[name] = Bounded(value, error, value + low * error, value + high * error)
    return bounded


def _chi2(inputs: Covariance, residual: FloatArray) -> float:
    return float(np.sum(inputs.whiten(residual[:, None]) ** 2))


def _errors_by_group(
    parameters: Sequence[str], variances: Mapping[str, FloatArray], groups: Mapping[_Group, Sequence[str]]
) -> dict[str, dict[_Group, float]]:
    def error(members: Sequence[str], index: int) -> float:
        variance = sum(variances[name][index] for name in members)
        return signed_root(variance, sum(each[index] for each in variances.values()))

    return {
        parameter: {group: error(members, index) for group, members in groups.items()}
        for index, parameter in enumerate(parameters)
        if groups
    }


def _scale_factor(
    inputs: Covariance, residual: FloatArray, used: BoolArray, n_observables: int
) -> float | None:
    """S = √(χ²/ndf) over the measurements with σ < 3·√N·σ(average): imprecise ones would only dilute it."""
    ndf = int(used.sum()) - n_observables
    if ndf < 1:
        return None
    factor = None if inputs.factor is None else np.linalg.qr(inputs.factor[used].T).R.T
    return max(1.0, math.sqrt(_chi2(Covariance(inputs.errors[used], factor), residual[used]) / ndf))
