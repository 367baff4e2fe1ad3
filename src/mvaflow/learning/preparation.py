"""Fits the transformations that stand between the features and a method."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from mvaflow.arrays import LARGEST, FloatArray
from mvaflow.config.learning import MethodOptions, Polynomial
from mvaflow.errors import InputError
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.moments import extremes, mean_and_deviation, moments
from mvaflow.learning.wild_values import tame_limits
from mvaflow.memory import require_memory
from mvaflow.models.base import BLOCK, Transform
from mvaflow.models.basis import Formulas
from mvaflow.models.transforms import Clip, Impute, Interpolate, Monomials, Project, Standardise
from mvaflow.parallel import blocks
from mvaflow.wording import ticked

_MOST_MONOMIALS = 5000
_KNOTS = 256
_SUMMARISED_EVENTS = 500_000
"""Enough for quantiles, and for a mean that no training event needs."""
_LARGE = 2**25
"""From this many values on, float32 features stay float32 in training."""
_DEGENERATE = 1e-10
"""An eigenvalue of a correlation matrix below this is rounding, and its direction has no spread."""
_FAINT = 0.01
"""The ε of `whiten`, which therefore magnifies no direction more than tenfold."""


@dataclass(frozen=True)
class Prepared:
    """Training events, and the transformations that made them from the study's features."""

    data: TrainingSet
    transforms: tuple[Transform, ...] = ()
    notes: tuple[str, ...] = ()
    """Sentences for the reader."""

    def then(self, transform: Transform, names: Iterable[str]) -> "Prepared":
        old, features = self.data.x, tuple(names)
        dtype = old.dtype if len(old) * len(features) >= _LARGE else np.dtype(np.float64)
        require_memory(
            old.nbytes + len(old) * len(features) * dtype.itemsize,
            f"Transforming {len(old):,} events into {len(features):,} inputs",
            "Use fewer features, a smaller basis or 'transform: none'.",
        )
        x = np.empty((len(old), len(features)), dtype)
        for block in blocks(len(old), BLOCK):
            x[block] = transform.apply(old[block])
        return Prepared(replace(self.data, x=x, features=features), (*self.transforms, transform), self.notes)

    def renamed(self, function: str) -> list[str]:
        return [f"{function}({name})" for name in self.data.features]


def prepare(data: TrainingSet, options: MethodOptions) -> Prepared:
    """The `basis`, then the `transform`, with imputation wherever missing values cannot pass."""
    prepared = Prepared(data)
    if not options.routes_missing or options.transform != "none":  # Trees only compare their features.
        require_moderate(data.features, data.x)
    if options.raw_features:
        return prepared
    if isinstance(basis := getattr(options, "basis", None), Polynomial):
        prepared = _polynomial(tame(prepared), basis.polynomial)
    elif basis:
        prepared = _formulas(prepared, basis)
    scaled = options.scales_features or options.transform in ("standardise", "decorrelate", "pca")
    if scaled and options.transform != "gaussianise" and not isinstance(basis, Polynomial):
        prepared = tame(prepared)
    if options.transform in ("decorrelate", "pca"):
        return _rotate(impute(prepared), options.transform)
    if options.transform == "standardise":
        prepared = standardise(prepared)
    elif options.transform == "gaussianise":
        prepared = gaussianise(prepared)
    return prepared if options.routes_missing else impute(prepared)


def require_moderate(features: Iterable[str], x: FloatArray) -> None:
    if x.dtype == np.float64 and len(x):
        for name, low, high in zip(features, *extremes(x), strict=True):
            if abs(extreme := max(low, high, key=abs)) > LARGEST:
                raise InputError(
                    f"The feature {name} reaches {extreme}, and this method's limit is {LARGEST:g}. "
                    "If that value stands for none, list it under 'missing'."
                )


def tame(prepared: Prepared) -> Prepared:
    """Pulls in a feature's wild values, which would squeeze all its other values into a point."""
    low, high = tame_limits(prepared.data)
    names, x = prepared.data.features, prepared.data.x
    notes = tuple(
        f"{ticked(names[j])} has extreme values, so it is clipped to the range from {low[j]:.4g} to "
        f"{high[j]:.4g}. That changes {np.count_nonzero((x[:, j] < low[j]) | (x[:, j] > high[j])):,} of the "
        "training events."
        for j in np.flatnonzero(np.isfinite(low))
    )
    return replace(prepared.then(Clip(low, high), names), notes=prepared.notes + notes) if notes else prepared


def impute(prepared: Prepared) -> Prepared:
    """A missing value becomes the training mean. Features that are missing together share an indicator."""
    data = prepared.data
    incomplete = np.zeros(len(data.features), bool)
    for block in blocks(len(data.x), BLOCK):
        if (missing := np.isnan(data.x[block])).any():
            incomplete |= missing.any(axis=0)
    patterns: dict[bytes, int] = {}
    for column in np.flatnonzero(incomplete).tolist():
        patterns.setdefault(np.packbits(np.isnan(data.x[:, column])).tobytes(), column)
    flagged = np.array(list(patterns.values()), np.int64)
    some = slice(None, None, 1 if patterns else len(data.x) // _SUMMARISED_EVENTS + 1)
    transform = Impute(mean_and_deviation(data.x[some], data.weight[some])[0], flagged)
    if not patterns:  # Nothing to do now, but a later event may lack a value.
        return replace(prepared, transforms=(*prepared.transforms, transform))
    return prepared.then(transform, [*data.features, *(f"missing({data.features[j]})" for j in flagged)])


def standardise(prepared: Prepared) -> Prepared:
    mean, deviation = mean_and_deviation(prepared.data.x, prepared.data.weight)
    scale = np.where(deviation > 0, deviation, np.where(mean == 0, 1.0, np.abs(mean)))
    return prepared.then(Standardise(mean, scale), prepared.renamed("standardised"))


def gaussianise(prepared: Prepared) -> Prepared:
    """Each feature becomes Φ⁻¹(F(x)), where F counts half of the weight at x itself."""
    data = prepared.data
    some = slice(None, None, len(data.x) // _SUMMARISED_EVENTS + 1)
    tables = [_normal_quantiles(column, np.abs(data.weight[some])) for column in data.x[some].T]
    knots, values = zip(*tables, strict=True)
    return prepared.then(Interpolate(knots, values), prepared.renamed("gaussianised"))


def _normal_quantiles(column: FloatArray, weight: FloatArray) -> tuple[FloatArray, FloatArray]:
    from scipy.special import ndtri

    present = ~np.isnan(column) & (weight > 0)
    distinct, index = np.unique(column[present].astype(np.float64), return_inverse=True)
    if len(distinct) < 2:
        return np.array([0.0, 1.0]), np.zeros(2)
    mass = np.bincount(index, weight[present])
    tail = 0.5 / len(index)
    normal = ndtri(np.clip((np.cumsum(mass) - mass / 2) / mass.sum(), tail, 1 - tail))
    # Knots evenly spaced in the result follow the tails, and every frequent value is one of them.
    above = np.searchsorted(normal, np.linspace(normal[0], normal[-1], _KNOTS))
    frequent = np.flatnonzero(mass > mass.sum() / _KNOTS)
    kept = np.concatenate([above, frequent - 1, frequent, frequent + 1])
    kept = np.unique(np.clip(kept, 0, len(distinct) - 1))
    return distinct[kept], normal[kept]


def whiten(prepared: Prepared) -> Prepared:
    """x (C + ε)^(−1/2) for complete features of about unit variance, whose covariance matrix is C.

    Correlated features often tell the classes apart by their small differences, which a network is slow to
    find. Of all the ways to magnify those, this one leaves each column closest to its own feature.
    """
    variances, axes = _principal_axes(prepared.data)
    return prepared.then(Project(axes / np.sqrt(variances + _FAINT) @ axes.T), prepared.renamed("whitened"))


def _principal_axes(data: TrainingSet) -> tuple[FloatArray, FloatArray]:
    summed = moments(data.x, np.abs(data.weight))
    return np.linalg.eigh(summed.scatter / summed.total)


def _rotate(prepared: Prepared, kind: str) -> Prepared:
    """With the correlation matrix V Λ Vᵀ: `pca` is z V, and `decorrelate` is z V Λ^(−1/2) Vᵀ."""
    names = prepared.renamed("decorrelated")
    prepared = standardise(prepared)
    variances, axes = _principal_axes(prepared.data)
    kept = np.flatnonzero(variances > _DEGENERATE)[::-1]
    if not len(kept):
        return prepared
    variances, axes = variances[kept], axes[:, kept]
    if kind == "decorrelate":
        return prepared.then(Project(axes / np.sqrt(variances) @ axes.T), names)
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(kept))])
    return prepared.then(Project(axes), [f"component {k + 1}" for k in range(len(kept))])


def _polynomial(prepared: Prepared, degree: int) -> Prepared:
    features = prepared.data.features
    if (count := math.comb(len(features) + degree, degree) - 1) > _MOST_MONOMIALS:
        raise InputError(
            f"basis: a polynomial of degree {degree} in {len(features)} features has {count:,} terms, and "
            f"the most is {_MOST_MONOMIALS:,}. Lower the degree, or list the terms as formulas."
        )
    factors = tuple(
        term
        for order in range(1, degree + 1)
        for term in itertools.combinations_with_replacement(range(len(features)), order)
    )
    names = [
        " * ".join(
            f"z({features[j]})" + (f"**{term.count(j)}" if term.count(j) > 1 else "")
            for j in sorted(set(term))
        )
        for term in factors
    ]
    return standardise(prepared).then(Monomials(factors), names)


def _formulas(prepared: Prepared, formulas: list[str]) -> Prepared:
    old = prepared.data
    transform = Formulas(old.features, tuple(formulas))
    prepared = prepared.then(transform, formulas)
    for k, formula in enumerate(transform.parsed):
        used = [old.features.index(name) for name in formula.names]
        values = old.x[np.isnan(prepared.data.x[:, k])][:, used]
        if len(complete := values[~np.isnan(values).any(axis=1)]):
            where = ", ".join(
                f"{name} = {value:g}" for name, value in zip(formula.names, complete[0], strict=True)
            )
            raise formula.error(
                f"in basis is not finite in a training event, where {where or 'nothing varies'}"
            )
    return prepared
