"""The smooth part of a density ratio: ln r(x) = Σ gᵢ(xᵢ) + Σ cᵢⱼ zᵢ zⱼ, up to a constant.

Each g is a broken line, and z is a feature's normal score. With φ for all those terms, the coefficients θ
maximise n [θ·⟨φ⟩_target − ln Σ_original w exp(θ·φ)], which gives the tilted original the target's mean of
every term. The target enters through those means alone, so its negative weights do no harm.

Each group of terms has a Gaussian prior whose width comes from the events (MacKay's update). A group that
they give no evidence for is switched off, so that equal samples get a ratio of 1, and a feature in which
the samples agree adds no noise to it.
"""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.linalg.lapack import dtrtri
from scipy.sparse import csr_array
from scipy.special import ndtri

from mvaflow.arrays import FloatArray, IntArray, thinned
from mvaflow.compiled import kernel
from mvaflow.events.sample import TrainingSet
from mvaflow.metrics.distributions import separation
from mvaflow.metrics.sampling import Sampling
from mvaflow.models.base import Model, Transform
from mvaflow.models.composite import Blend, Pipeline
from mvaflow.models.linear import Linear
from mvaflow.models.transforms import Impute, Interpolate, Monomials, Project

_MOST_CURVES, _MOST_CROSSED = 16, 8
"""The features that differ most get a curve, and the first of those get products. Trees see to the rest."""
_MOST_EVENTS = 1_000_000
"""On each side."""
_GLANCE = 50_000
_BEYOND_LAST_KNOT = 5
"""Events of the original."""
_WIDEST_PRIOR = 3.0
_SCEPTICISM = 0.5
"""Degrees of freedom that each group is charged. A single term then needs 1.9 standard deviations."""
_FIRST_SCEPTICISM, _FIRST_UPDATES = 1.0, 8
"""For the decision whether to tilt at all."""
_LEAST_DEPENDENCE = 1e-3
"""Two weights that nearly agree would leave the priors no say."""
_MOST_STEPS, _PRIOR_UPDATES = 20, 2
_CONVERGED = 0.5
"""The gain in log-likelihood."""


@dataclass(frozen=True)
class _Terms:
    """A triangle on each knot of each curve, and then the products."""

    columns: tuple[Transform, ...]
    """They give the values that have a curve."""
    knots: tuple[FloatArray, ...]
    scores: tuple[FloatArray, ...]
    """z at the knots."""
    pairs: tuple[tuple[int, int], ...]

    @property
    def starts(self) -> IntArray:
        return np.cumsum([0, *map(len, self.knots)])

    @property
    def size(self) -> int:
        return int(self.starts[-1]) + len(self.pairs)

    def of(self, x: FloatArray) -> csr_array:
        """Events × terms. Every row has as many entries, since a value lies under two triangles."""
        for transform in self.columns:
            x = transform.apply(x)
        n_curves, width = len(self.knots), 2 * len(self.knots) + len(self.pairs)
        term, value = np.empty((len(x), width), np.int32), np.empty((len(x), width))
        knots, scores = np.concatenate(self.knots), np.concatenate(self.scores)
        pairs = np.array(self.pairs, np.int64).reshape(-1, 2)
        _fill_terms(
            np.ascontiguousarray(x), knots, scores, self.starts, pairs, np.empty(n_curves), term, value
        )
        rows = np.arange(0, term.size + 1, width, dtype=np.int32)
        return csr_array((value.ravel(), term.ravel(), rows), shape=(len(x), self.size))

    def shapes(self) -> tuple[FloatArray, IntArray]:
        """Terms × shapes whose amplitudes are independent in the prior, and the group of each shape.

        A curve is a trend in x, z and z², plus waves that shrink as they get shorter.
        """
        parts, sizes = [], []
        for knots, z in zip(self.knots, self.scores, strict=True):
            k = np.arange(1, len(knots))
            waves = np.cos(np.pi * np.outer(np.linspace(0, 1, len(knots)), k)) / k
            parts.append(np.column_stack([(knots - knots.mean()) / knots.std(), z, z**2 / 2, waves]))
            sizes += [1, 1, 1, len(k)]
        sizes += [1] * len(self.pairs)
        return block_diag(*parts, np.eye(len(self.pairs))), np.repeat(np.arange(len(sizes)), sizes)

    def model(self, coefficients: FloatArray) -> Model:
        *heights, products = np.split(coefficients, self.starts[1:])
        parts = [Pipeline((Interpolate(self.knots, tuple(heights)),), Linear(np.ones(len(heights)), 0.0))]
        if self.pairs:
            crossed = (Interpolate(self.knots, self.scores), Monomials(self.pairs))
            parts.append(Pipeline(crossed, Linear(products, 0.0)))
        return Pipeline(self.columns, Blend(tuple(parts), np.ones(len(parts))))


@kernel
def _fill_terms(
    x: FloatArray,
    knots: FloatArray,
    scores: FloatArray,
    starts: IntArray,
    pairs: IntArray,
    z: FloatArray,
    term: IntArray,
    value: FloatArray,
) -> None:
    for row in range(len(x)):
        for j in range(len(z)):
            k = starts[j]
            for inner in range(starts[j] + 1, starts[j + 1] - 1):
                k += knots[inner] <= x[row, j]
            part = min(max((x[row, j] - knots[k]) / (knots[k + 1] - knots[k]), 0.0), 1.0)
            term[row, 2 * j], term[row, 2 * j + 1] = k, k + 1
            value[row, 2 * j], value[row, 2 * j + 1] = 1 - part, part
            z[j] = scores[k] + part * (scores[k + 1] - scores[k])
        for p in range(len(pairs)):
            term[row, 2 * len(z) + p] = starts[-1] + p
            value[row, 2 * len(z) + p] = z[pairs[p, 0]] * z[pairs[p, 1]]


@kernel
def _add_squares(term: IntArray, value: FloatArray, share: FloatArray, total: FloatArray) -> None:
    """Σ share·φφᵀ, on and below the diagonal."""
    for row in range(len(share)):
        for a in range(term.shape[1]):
            line, scaled = total[np.uint32(term[row, a])], share[row] * value[row, a]
            for b in range(a + 1):
                line[np.uint32(term[row, b])] += scaled * value[row, b]


def fit_tilt(original: TrainingSet, target: TrainingSet, positive: FloatArray) -> Model | None:
    """ln r(x) up to a constant, or None without evidence for one.

    `positive` has weights that give the original the same density as its own, and are never negative.
    """
    if (terms := _choose_terms(replace(original, weight=positive), target)) is None:
        return None
    rows, target_rows = (thinned(np.arange(len(side.y)), _MOST_EVENTS) for side in (original, target))
    original, target, positive = original.take(rows), target.take(target_rows), positive[rows]
    if not min(original.weight.sum(), target.weight.sum(), positive.sum()) > 0:
        return None

    def side(events: TrainingSet) -> _Side:
        return _Side(terms.of(events.x), events.weight / events.weight.sum(), events.group)

    coefficients = _maximise(side(original), side(target), positive / positive.sum(), *terms.shapes())
    return None if coefficients is None else terms.model(coefficients)


def _choose_terms(original: TrainingSet, target: TrainingSet) -> _Terms | None:
    n_events = min(Sampling(side.weight, side.group).effective_events() for side in (original, target))
    original, target = (side.take(thinned(np.arange(len(side.y)), _GLANCE)) for side in (original, target))
    missing = np.isnan(original.x)
    fill = np.nanmedian(np.where(missing.all(axis=0), 0, original.x), axis=0).astype(np.float64)
    impute = Impute(fill, np.flatnonzero(missing.any(axis=0)))
    x, others = impute.apply(original.x), impute.apply(target.x)
    if not (varying := [j for j in range(x.shape[1]) if np.ptp(x[:, j])]):
        return None
    if len(varying) > _MOST_CROSSED:
        is_target = np.repeat([False, True], [len(x), len(others)])
        weight = np.concatenate([original.weight, target.weight])
        varying.sort(key=lambda j: -separation(np.append(x[:, j], others[:, j]), is_target, weight))
    chosen = varying[:_MOST_CURVES]
    knots, scores = zip(*(_knots(x[:, j], others[:, j], n_events) for j in chosen), strict=True)
    selection = np.zeros((x.shape[1], len(chosen)))
    selection[chosen, np.arange(len(chosen))] = 1
    pairs = tuple(combinations(range(min(len(chosen), _MOST_CROSSED)), 2))
    return _Terms((impute, Project(selection)), knots, scores, pairs)


def _knots(values: FloatArray, others: FloatArray, n_events: float) -> tuple[FloatArray, FloatArray]:
    """At even quantiles of both samples, then ever closer in the original's tails; and z at each."""
    values, n_steps = np.sort(values), int(np.clip(n_events ** (1 / 3), 4, 40))
    ends = values[[k := min(_BEYOND_LAST_KNOT, len(values) // 10), -1 - k]]
    both = np.sort(np.clip(np.concatenate([values, np.resize(others, len(values))]), *ends))
    halvings = 0.5 ** np.arange(1, np.log2(max(len(both) / n_steps / (4 * _BEYOND_LAST_KNOT), 1))) / n_steps
    levels = np.concatenate([np.linspace(0, 1, n_steps + 1), halvings, 1 - halvings])
    knots = np.unique(both[np.rint(levels * (len(both) - 1)).astype(int)])
    if len(knots) < 2:
        knots = values[[0, -1]]
    ranks = np.searchsorted(values, knots) + np.searchsorted(values, knots, side="right")
    return knots, ndtri((ranks + 1) / (2 * len(values) + 2))


@dataclass(frozen=True)
class _Side:
    terms: csr_array
    share: FloatArray
    """Each event's part in the weight."""
    group: IntArray | None

    @property
    def n_events(self) -> float:
        return Sampling(self.share, self.group).effective_events()

    @property
    def mean(self) -> FloatArray:
        return self.share @ self.terms

    def scatter(self, weight: FloatArray, centre: FloatArray) -> FloatArray:
        """The weighted mean of (φ − centre)(φ − centre)ᵀ."""
        share, lower, terms = weight / weight.sum(), np.zeros((len(centre),) * 2), self.terms
        _add_squares(terms.indices.reshape(len(share), -1), terms.data.reshape(len(share), -1), share, lower)
        mean = share @ terms
        return lower + np.tril(lower, -1).T - np.outer(mean, mean) + np.outer(mean - centre, mean - centre)


_Sums = tuple[csr_array, FloatArray, FloatArray]
"""Each group's Σ share·φ and Σ share, and the mean of φ."""


def _dependence(original: _Side, target: _Side) -> float:
    """The variance of the difference of the sides' means, over what it would be for independent sides.

    The same events may be on both, with other weights. Two sWeights then fluctuate against each other, and
    the weights of two hypotheses with each other.
    """
    if original.group is None or target.group is None or not np.isin(original.group, target.group).any():
        return 1.0
    n_groups = int(max(original.group.max(), target.group.max())) + 1

    def by_group(side: _Side, group: IntArray) -> _Sums:
        summing = csr_array((side.share, (group, np.arange(len(group)))), shape=(n_groups, len(group)))
        return summing @ side.terms, summing.sum(axis=1), side.mean

    def covariance(one: _Sums, other: _Sums) -> FloatArray:
        """For each term, Σ over groups of the product of the two sides' Σ share·(φ − mean)."""
        (a, share_a, mean_a), (b, share_b, mean_b) = one, other
        cross = mean_a * (share_a @ b) + mean_b * (share_b @ a)
        return a.multiply(b).sum(axis=0) - cross + mean_a * mean_b * (share_a @ share_b)

    first, second = by_group(original, original.group), by_group(target, target.group)
    apart = covariance(first, first) + covariance(second, second)
    varies = apart > 1e-12 * apart.max()
    return max(1 - 2 * float(np.mean(covariance(first, second)[varies] / apart[varies])), _LEAST_DEPENDENCE)


def _maximise(
    original: _Side, target: _Side, positive: FloatArray, shapes: FloatArray, group: IntArray
) -> FloatArray | None:
    """Newton's method. Before each step, the priors' widths are fitted to the quadratic approximation.

    The `positive` shares are those that get tilted, but the noise is that of the original's own.
    """
    cancelling = original.n_events / replace(original, share=positive).n_events
    wanted, n_target, dependence = target.mean, target.n_events, _dependence(original, target)

    def tilt(amplitudes: FloatArray) -> tuple[_Side, float]:
        """The tilted original, and the log-likelihood per event."""
        coefficients = shapes @ amplitudes
        exponent = original.terms @ coefficients
        weight = positive * np.exp(exponent - exponent.max())
        likelihood = coefficients @ wanted - exponent.max() - np.log(weight.sum())
        return replace(original, share=weight / weight.sum()), likelihood

    amplitudes, widths = np.zeros(len(group)), np.ones(group.max() + 1)
    tilted, likelihood = tilt(amplitudes)
    for step in range(_MOST_STEPS):
        n = 1 / (1 / n_target + 1 / (cancelling * tilted.n_events)) / dependence
        mean = (tilted if step else original).mean
        if step:
            covariance = tilted.scatter(tilted.share, mean)
        else:  # The evidence for any tilt goes by the noise of the two means, as it is for equal samples.
            centre = np.average([mean, wanted], axis=0, weights=[original.n_events, n_target])
            noise = [one.scatter(one.share**2, centre) / one.n_events for one in (original, target)]
            covariance = n * dependence * (noise[0] + noise[1])
        curvature = n * shapes.T @ covariance @ shapes
        pull = n * shapes.T @ (wanted - mean) + curvature @ amplitudes
        if not step and not _has_evidence(curvature, pull, group):
            return None
        posterior = _adapted(curvature, pull, widths, group, _PRIOR_UPDATES * (1 if step else 3), _SCEPTICISM)
        widths = posterior.widths
        # A prior that has just become narrow must still allow the point where this step starts.
        precision = 1 / np.maximum(widths[group], np.abs(amplitudes) / 10 + 1e-9) ** 2
        before = n * likelihood - precision @ amplitudes**2 / 2
        for length in 0.5 ** np.arange(12):
            trial = amplitudes + length * (posterior.amplitudes - amplitudes)
            tilted, likelihood = tilt(trial)
            if (gain := n * likelihood - precision @ trial**2 / 2 - before) > -_CONVERGED:
                break
        amplitudes = trial
        if step and length == 1 and gain < _CONVERGED:
            break
    return shapes @ amplitudes


class _Posterior(NamedTuple):
    widths: FloatArray
    """Of the groups' priors."""
    amplitudes: FloatArray
    log_evidence: float
    """Against no tilt at all."""
    freedom: FloatArray
    """The degrees of freedom that each group takes up."""


def _has_evidence(curvature: FloatArray, pull: FloatArray, group: IntArray) -> bool:
    """For any tilt. Among so many groups, chance alone would switch one on."""
    widths = np.ones(group.max() + 1)
    posterior = _adapted(curvature, pull, widths, group, _FIRST_UPDATES, _FIRST_SCEPTICISM)
    return bool(posterior.log_evidence >= np.log(len(widths)))


def _adapted(
    curvature: FloatArray,
    pull: FloatArray,
    widths: FloatArray,
    group: IntArray,
    n_updates: int,
    charge: float,
) -> _Posterior:
    """The posterior after updates of the widths to τ² = Σθ²/(their degrees of freedom + the charge)."""
    posterior = _posterior(curvature, pull, widths, group)
    for _ in range(n_updates):
        better = np.sqrt(np.bincount(group, posterior.amplitudes**2) / (posterior.freedom + charge))
        widths = np.where(posterior.freedom > 1e-3, np.minimum(better, _WIDEST_PRIOR), 0)
        posterior = _posterior(curvature, pull, widths, group)
    return posterior


def _posterior(curvature: FloatArray, pull: FloatArray, widths: FloatArray, group: IntArray) -> _Posterior:
    on = np.flatnonzero(widths[group])
    scale, amplitudes = widths[group[on]], np.zeros(len(group))
    if not len(on):
        return _Posterior(widths, amplitudes, 0.0, np.zeros(len(widths)))
    root = np.linalg.cholesky(np.eye(len(on)) + curvature[np.ix_(on, on)] * np.outer(scale, scale))
    inverse = dtrtri(root, lower=True)[0]
    amplitudes[on] = scale * (inverse.T @ (inverse @ (scale * pull[on])))
    freedom = np.bincount(group[on], 1 - np.square(inverse).sum(axis=0), len(widths))
    return _Posterior(widths, amplitudes, pull @ amplitudes / 2 - np.log(np.diag(root)).sum(), freedom)
