"""Named sources of uncertainty, and the covariance that they give at any true values.

True values have a row for each measurement, and a column for each of several fits.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from mvaflow.arrays import FloatArray, as_floats, ratio_or_zero
from mvaflow.fitting.asymmetric import LinearVariance
from mvaflow.fitting.checks import check_numbers
from mvaflow.fitting.covariance import Covariance
from mvaflow.fitting.records import SourceKind
from mvaflow.fitting.source_checks import check_sources, is_correlated
from mvaflow.memory import require_memory


@dataclass(frozen=True)
class Source:
    """A source of uncertainty, which adds ρᵢⱼ·eᵢ·eⱼ to the covariance.

    Give `errors`, `relative`, or `plus` and `minus`: one number for each measurement, or one for all.
    """

    errors: ArrayLike | Callable[[FloatArray], FloatArray] | None = None
    """e, or a function of the true values; 0 where it does not apply, and negative for an opposite shift."""
    correlation: ArrayLike = 0.0
    """ρ: one coefficient for every pair of measurements, or a matrix."""
    _: KW_ONLY
    relative: ArrayLike | bool = False
    """e as a fraction of the true value. True turns the errors that are given into such fractions."""
    plus: ArrayLike | None = None
    minus: ArrayLike | None = None
    """Asymmetric errors. A negative `plus` is an opposite shift, and the sign of `minus` does not count."""


@dataclass(frozen=True)
class _Term:
    """One source."""

    at: Callable[[FloatArray], FloatArray]
    """e at some true values."""
    correlation: FloatArray | None
    kinds: tuple[SourceKind, ...] = ()
    asymmetric: LinearVariance | None = None

    def errors(self, true: FloatArray, own: FloatArray) -> FloatArray:
        return np.broadcast_to(self.at(own if self.asymmetric else true), true.shape)

    def matrix(self, errors: FloatArray) -> FloatArray:
        """ρᵢⱼ·eᵢ·eⱼ for each column of errors."""
        matrix = errors[:, None] * errors * (0.0 if self.correlation is None else self.correlation[..., None])
        matrix[np.diag_indices(len(errors))] = errors**2
        return matrix


@dataclass(frozen=True)
class ErrorSources:
    """The errors of some measurements, as functions of their true values."""

    terms: Mapping[str, _Term]
    y: FloatArray
    """The measured values that the errors were quoted with, as a column."""
    labels: Sequence[str]
    """What messages call each measurement."""

    @classmethod
    def build(
        cls, sources: Mapping[str, Source], values: FloatArray, labels: Sequence[str]
    ) -> "ErrorSources":
        check_sources(sources, values, labels)
        y = as_floats(values)[:, None]
        sides = {name: _sides(source, y) for name, source in sources.items()}
        independent = [
            sides[name] for name, source in sources.items() if not is_correlated(source.correlation)
        ]
        if len(independent) < len(sources):
            require_memory(48 * len(y) ** 2, f"The covariance of {len(y):,} measurements", "Use fewer.")
        totals = np.sum(np.square(independent), axis=0)
        return cls(
            {name: _term(source, y, sides[name], totals) for name, source in sources.items()}, y, labels
        )

    @property
    def is_correlated(self) -> bool:
        return any(term.correlation is not None for term in self.terms.values())

    @property
    def is_asymmetric(self) -> bool:
        return any(term.asymmetric for term in self.terms.values())

    @property
    def varies(self) -> bool:
        """Whether any error depends on the true value."""
        return bool(self.kinds.keys() - {"evened"})

    @property
    def kinds(self) -> dict[SourceKind, list[str]]:
        """The sources that are no plain numbers, by how they are treated."""
        kinds: dict[SourceKind, list[str]] = {}
        for name, term in self.terms.items():
            for kind in term.kinds:
                kinds.setdefault(kind, []).append(name)
        return kinds

    def at(self, true: FloatArray, measured: FloatArray) -> FloatArray:
        """The matrices if a source is correlated, and else the variances, for sets of measurements."""
        true, measured = np.broadcast_arrays(true, measured)
        return (
            self.matrices(true, self._own_values(true, measured))
            if self.is_correlated
            else self.variances(true)
        )

    def _own_values(self, true: FloatArray, measured: FloatArray) -> FloatArray:
        """Where to evaluate the asymmetric errors of other measurements than y, such as a toy's.

        A correlated shift moves a measurement together with its likelihood, and so is taken out.
        """
        if not (self.is_asymmetric and self.is_correlated):
            return true
        return true - self._correlated_share @ (measured - self.y)

    @cached_property
    def _correlated_share(self) -> FloatArray:
        """The matrix that gives the part of a deviation which the correlated sources account for."""
        total = self.matrices(self.y)[:, :, 0]
        return np.linalg.lstsq(total, total - np.diag(self.independent_variances(self.y)[:, 0]))[0].T

    def errors(self, true: FloatArray, own: FloatArray | None = None) -> dict[str, FloatArray]:
        """Each source's e. Asymmetric errors follow `own`, the true values net of correlated shifts."""
        return {name: term.errors(true, true if own is None else own) for name, term in self.terms.items()}

    def variances(self, true: FloatArray, own: FloatArray | None = None) -> FloatArray:
        """The diagonal of V."""
        return np.sum(np.square(list(self.errors(true, own).values())), axis=0)

    def independent_variances(self, true: FloatArray) -> FloatArray:
        """The part of the diagonal that comes from uncorrelated sources."""
        independent = (term for term in self.terms.values() if term.correlation is None)
        return sum((term.errors(true, true) ** 2 for term in independent), np.zeros(true.shape))

    def matrices(self, true: FloatArray, own: FloatArray | None = None) -> FloatArray:
        """V for each column of true values, on the last axis."""
        parts = (self.terms[name].matrix(errors) for name, errors in self.errors(true, own).items())
        return sum(parts, np.zeros((len(true), *true.shape)))

    def covariance(self, true: FloatArray, own: FloatArray | None = None) -> Covariance:
        """V for a single column of true values, factorised."""
        errors = np.sqrt(self.variances(true, own))[:, 0]
        check_numbers("the total error from all sources", errors.tolist(), self.labels, positive=True)
        if not self.is_correlated:
            return Covariance(errors)
        matrix = self.matrices(true, own)[:, :, 0]
        return Covariance.from_matrix(matrix, "the total covariance of the sources", self.labels)

    def breakdown(self, true: FloatArray, weights: FloatArray) -> dict[str, FloatArray]:
        """Each source's variance wᵀVₛw, for each row w of `weights`."""
        variances = {}
        for name, errors in self.errors(true).items():
            term = self.terms[name]
            if term.correlation is None:
                variances[name] = weights**2 @ errors[:, 0] ** 2
            else:
                variances[name] = np.sum(weights @ term.matrix(errors)[:, :, 0] * weights, axis=1)
        return variances

    def draw(self, true: FloatArray, rng: np.random.Generator, n_toys: int) -> FloatArray:
        """Deviations from one column of true values, with mean 0 and the covariance V at those values."""
        gaussian = self.covariance(true)
        skewed = [term.asymmetric for term in self.terms.values() if term.asymmetric]
        if not skewed:
            return gaussian.draw(rng, n_toys)
        symmetric = replace(self, terms={n: t for n, t in self.terms.items() if not t.asymmetric})
        noise = rng.standard_normal((len(true), n_toys))
        if self.is_correlated:
            # What is left of V may be singular.
            variances, directions = np.linalg.eigh(symmetric.matrices(true)[:, :, 0])
            noise = directions * np.sqrt(np.maximum(variances, 0)) @ noise
        else:
            noise *= np.sqrt(symmetric.independent_variances(true))
        return noise + sum(each.draw(true, rng, n_toys) for each in skewed)


def signed_root(variance: float, total: float) -> float:
    """A source's part of an error. It is negative where impossible correlations make its variance so."""
    return -math.sqrt(-variance) if variance < -1e-14 * total else math.sqrt(abs(variance))


def _column(numbers: ArrayLike | None, y: FloatArray) -> FloatArray:
    return np.broadcast_to(as_floats(numbers), len(y))[:, None]


def _sides(source: Source, y: FloatArray) -> FloatArray:
    """The sizes of a source's errors above and below the measured values."""
    if source.plus is not None:
        plus, minus = _column(source.plus, y), _column(source.minus, y)
        return np.abs(np.where(np.signbit(plus), [minus, plus], [plus, minus]))
    if callable(source.errors):
        errors = np.nan_to_num(source.errors(y)) * np.ones_like(y)
    else:
        errors = _column(source.relative, y) * y if source.errors is None else _column(source.errors, y)
    return np.abs([errors, errors])


def _term(source: Source, y: FloatArray, sides: FloatArray, totals: FloatArray) -> _Term:
    correlation = as_floats(source.correlation) if is_correlated(source.correlation) else None
    if callable(source.errors):
        return _Term(source.errors, correlation, ("formula",))
    if source.plus is None and source.errors is None:
        return _Term(partial(np.multiply, _column(source.relative, y)), correlation, ("relative",))
    uneven = bool((sides[0] != sides[1]).any())
    if uneven and correlation is None:
        shares = np.divide(sides**2, totals, out=np.ones_like(sides), where=totals > 0)
        line = LinearVariance.from_errors(y, sides, shares)
        return _Term(lambda true: np.sqrt(line.variance(true)), None, ("asymmetric",), line)
    # A correlated source shifts all values together, so one value's residual does not say which side applies.
    errors = np.copysign(
        sides.mean(axis=0), _column(source.errors if source.plus is None else source.plus, y)
    )
    kinds: tuple[SourceKind, ...] = ("evened",) if uneven else ()
    if source.relative is True:
        fractions = ratio_or_zero(errors, y)
        return _Term(partial(np.multiply, fractions), correlation, ("relative", *kinds))
    return _Term(lambda true: errors, correlation, kinds)
