"""Trains a multilayer perceptron, for any loss."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray, IntArray, thinned
from mvaflow.compiled import read_only
from mvaflow.config.learning import NetworkOptions
from mvaflow.errors import InputError
from mvaflow.events.sample import Fold, TrainingSet
from mvaflow.intrinsics import aligned_zeros
from mvaflow.learning import backpropagation
from mvaflow.learning.folds import hold_out
from mvaflow.learning.losses import Loss
from mvaflow.memory import require_memory
from mvaflow.metrics.sampling import effective_events
from mvaflow.models.base import Model
from mvaflow.models.composite import Pipeline
from mvaflow.models.linear import Linear
from mvaflow.models.network import Embed, Network
from mvaflow.progress import progress

_STEPS_PER_CHECK = (20, 500)
"""Early stopping looks once per effective sample size, but after no fewer and no more steps than these."""
_MOST_HELD_OUT = 100_000
_LEAST_STEPS, _LEAST_PASSES = 2000, 200
"""It never stops before one of these: the loss often stays flat before the network finds an interaction."""
_AVERAGED_CHECKS = 4
_IDLE_CHECKS_PER_HALVING = 4
_CLOSING_SHARE = 0.5
"""Over this last share of `max_iter` the steps shrink to nothing, so that a short training ends settled."""
_PIECES = 16
_SHORTEST_PIECE = 1e-5
"""As a share of the feature's range. A frequent value makes pieces of no length, which stay flat."""
_FIRST_RISE = 0.1
_DECAY = 0.1
_PRIOR = 3.0
_REFERENCE_EVENTS, _REFERENCE_FEATURES = 5000, 30
"""Shrinkage is as given at this size, and falls like the statistical noise, as 1/√n."""


@dataclass(frozen=True)
class TrainedNetwork:
    embedding: tuple[Embed, ...]
    """What the features pass through before the network, if anything."""
    network: Network
    iterations: int
    """Passes over the training events."""
    losses: list[float]
    """On the held-out events at each check; without early stopping, on the training events in each pass."""
    converged: bool

    @property
    def model(self) -> Model:
        return Pipeline(self.embedding, self.network) if self.embedding else self.network

    def info(self) -> dict[str, Any]:
        """A training that has not converged has made all the passes that it may."""
        note = f"The network was still improving when it reached `max_iter = {self.iterations}`."
        return {"iterations": self.iterations, "notes": [] if self.converged else [note]}


def fit_network(
    data: TrainingSet, options: NetworkOptions, loss: Loss, seed: int, fold: Fold | None = None
) -> TrainedNetwork:
    """The weights of `data` must not be negative. Early stopping uses `fold`, or else a split of its own."""
    random = np.random.RandomState(seed if options.random_state is None else options.random_state)
    descent = _Descent(data, options, loss, random)
    if not options.early_stopping:
        trained = _until_the_loss_settles(descent, random)
    else:
        rng = np.random.default_rng(random.randint(2**31))
        if fold is None:
            fraction = min(options.validation_fraction, _MOST_HELD_OUT / len(data.y))
            fold = hold_out(data, fraction, random.randint(2**31), loss.name == "logistic")
        trained = _with_early_stopping(descent, fold, rng)
    if not (np.isfinite(trained.losses).all() and np.isfinite(descent.state).all()):
        raise InputError(
            "the network's training diverged. Use 'transform: standardise', or a smaller learning_rate_init."
        )
    return trained


class _Descent:
    """A network's parameters on their way down the loss."""

    def __init__(
        self, data: TrainingSet, options: NetworkOptions, loss: Loss, random: np.random.RandomState
    ) -> None:
        self.data, self.options, self.loss, self.steps = data, options, loss, 0
        self.alpha = float(options.alpha)
        # float32 is twice as fast; float64 follows scikit-learn.
        real = np.dtype(np.float32 if options.early_stopping else np.float64)
        n_features, n_pieces = data.x.shape[1], _PIECES if options.embedding else 0
        sizes = [n_features * (1 + options.embedding), *options.hidden_layer_sizes, math.prod(loss.shape)]
        self.curves = n_features, options.embedding, n_pieces
        self.batch_size = min(options.batch_size, len(data.y))
        room = backpropagation.padded(self.batch_size, real.itemsize) * max(sum(sizes), n_features * n_pieces)
        n_parameters = math.prod(self.curves) + sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))
        require_memory(
            real.itemsize * (9 * n_parameters + 4 * room + data.x.size),
            f"A network of {n_parameters:,} parameters on {len(data.y):,} events",
            "Shrink hidden_layer_sizes or batch_size.",
        )
        self.sizes = np.array(sizes, np.int64)
        self.activation = backpropagation.ACTIVATIONS.index(options.activation)
        self.x, self.y = read_only(data.x, real), read_only(data.y, np.float64)
        self.work = aligned_zeros((4, room), real)
        self.state = np.zeros((7, n_parameters), real)
        self.parameters, *_, self.average, self.decay, self.pull = self.state
        for matrix, biases in self.layers(self.parameters):
            bound = math.sqrt((2 if options.activation == "logistic" else 6) / sum(matrix.shape))  # Glorot's.
            matrix[:] = random.uniform(-bound, bound, matrix.shape)
            biases[:] = random.uniform(-bound, bound, biases.shape)
        self.pieces = read_only(_pieces(data, n_pieces), real)
        self.rises(self.parameters)[:] = random.normal(0, _FIRST_RISE, self.curves)

    def rises(self, vector: FloatArray) -> FloatArray:
        """A view of how much each curve rises along each piece."""
        return vector[: math.prod(self.curves)].reshape(self.curves)

    def layers(self, vector: FloatArray) -> Iterator[tuple[FloatArray, FloatArray]]:
        """Views of each layer's matrix (inputs × outputs) and biases."""
        vector = vector[math.prod(self.curves) :]
        for n_in, n_out in pairwise(self.sizes):
            matrix, biases, vector = np.split(vector, [n_in * n_out, (n_in + 1) * n_out])
            yield matrix.reshape(n_out, n_in).T, biases

    def run(self, rows: IntArray, weight: FloatArray, rate: float, averaging: float = 1.0) -> float:
        mean_loss = backpropagation.descend(
            *(self.state, self.work, self.sizes, self.pieces, self.activation),
            *(self.x, self.y, read_only(weight, np.float64), read_only(rows, np.int64), self.batch_size),
            *(self.loss.code, float(self.loss.parameter), self.alpha),
            *(float(rate), averaging, self.steps),
        )
        self.steps += math.ceil(len(rows) / self.batch_size)
        return mean_loss

    def loss_of_average(self, rows: IntArray, weight: FloatArray) -> float:
        rows = read_only(rows, np.int64)
        outputs = backpropagation.outputs(
            self.average, self.work, self.sizes, self.pieces, self.activation, self.x, rows, self.batch_size
        )
        return self.loss.mean(outputs.reshape(-1, *self.loss.shape), self.y[rows], weight[rows])

    def embedding(self, vector: FloatArray) -> tuple[Embed, ...]:
        rises = self.rises(vector).astype(np.float64)
        middles, steepness = (self.pieces[..., i].astype(np.float64) for i in range(2))
        return (Embed(middles, steepness, rises),) if rises.size else ()

    def network(self, vector: FloatArray) -> Network:
        *hidden, (matrix, bias) = self.layers(vector.astype(np.float64))
        return Network(
            weights=tuple(np.ascontiguousarray(weights) for weights, _ in hidden),
            biases=tuple(biases for _, biases in hidden),
            activation=self.options.activation,
            output=Linear(matrix.copy(), bias)
            if self.loss.shape
            else Linear(matrix[:, 0].copy(), float(bias[0])),
        )


def _pieces(data: TrainingSet, n_pieces: int) -> FloatArray:
    """For each feature, the middles and the inverse lengths of pieces that hold equally many events."""
    if not n_pieces:
        return np.zeros((data.x.shape[1], 0, 2))
    some = data.x[thinned(np.flatnonzero(data.weight), 20_000)].astype(np.float64)
    knots = np.quantile(some, np.linspace(0.002, 0.998, n_pieces + 1), axis=0).T
    lengths = np.diff(knots)
    is_long = lengths > _SHORTEST_PIECE * np.ptp(knots, axis=1, keepdims=True)
    steepness = np.divide(1, lengths, out=np.zeros(lengths.shape), where=is_long)
    return np.dstack([knots[:, :-1] + lengths / 2, steepness])


def _until_the_loss_settles(descent: _Descent, random: np.random.RandomState) -> TrainedNetwork:
    """The shuffling and the stopping rule of scikit-learn's MLPClassifier and MLPRegressor."""
    options, rows = descent.options, np.arange(len(descent.y))
    losses: list[float] = []
    best, idle = math.inf, 0
    with progress("Network", options.max_iter) as advance:
        while len(losses) < options.max_iter and idle <= options.n_iter_no_change:
            rows = rows[random.permutation(len(rows))]
            losses.append(descent.run(rows, descent.data.weight, options.learning_rate_init or 0.001))
            idle = 0 if losses[-1] <= best - options.tol else idle + 1
            best = min(best, losses[-1])
            advance(1)
    return TrainedNetwork(
        descent.embedding(descent.parameters),
        descent.network(descent.parameters),
        len(losses),
        losses,
        idle > options.n_iter_no_change,
    )


def _with_early_stopping(descent: _Descent, fold: Fold, rng: np.random.Generator) -> TrainedNetwork:
    """Keeps the running average of the parameters that does best on `fold.test`.

    The average is free of the noise of single steps. When it stops gaining, the steps get smaller.
    """
    options, n = descent.options, len(fold.train)
    effective = effective_events(descent.data.weight[fold.train])
    steps = int(np.clip(round(effective / descent.batch_size), *_STEPS_PER_CHECK))
    per_check = steps * descent.batch_size
    checks = math.ceil(options.max_iter * n / per_check)
    rate = first_rate = options.learning_rate_init or 0.01
    ones = np.ones(len(descent.y))
    least_steps = min(_LEAST_STEPS, _LEAST_PASSES * effective / descent.batch_size)
    held_out = fold.test, descent.data.weight
    if len(fold.test) > per_check:
        # With very uneven weights, most held-out events count for next to nothing.
        held_out = next(_draws(*held_out, per_check, rng)), ones
    _set_shrinkage(descent, effective)
    losses: list[float] = []
    best, kept, idle = math.inf, descent.average.copy(), 0
    with progress("Network", checks) as advance:
        for rows in islice(_draws(fold.train, descent.data.weight, per_check, rng), checks):
            closing_rate = first_rate * (1 - len(losses) / checks) / _CLOSING_SHARE
            descent.run(rows, ones, min(rate, closing_rate), 1 / (_AVERAGED_CHECKS * steps))
            losses.append(latest := descent.loss_of_average(*held_out))
            idle = 0 if latest < best * (1 - options.tol) else idle + 1
            if latest < best:
                best, kept = latest, descent.average.copy()
            if idle and descent.steps >= least_steps:
                if idle > options.n_iter_no_change:
                    break
                if idle % _IDLE_CHECKS_PER_HALVING == 0:
                    rate /= 2
            advance(1)
    passes = min(math.ceil(len(losses) * per_check / n), options.max_iter)
    return TrainedNetwork(
        descent.embedding(kept), descent.network(kept), passes, losses, idle > options.n_iter_no_change
    )


def _set_shrinkage(descent: _Descent, effective: float) -> None:
    """Decay and pull act beside Adam's steps, which know nothing of the loss's scale, so any loss suits."""
    noise = math.sqrt(_REFERENCE_EVENTS / max(effective, _REFERENCE_EVENTS / 10))
    for matrix, _ in descent.layers(descent.decay):
        matrix[:] = _DECAY * noise
    descent.rises(descent.decay)[:] = _DECAY * noise
    # The more features there are, the larger the largest chance correlation.
    choice = math.log(1 + descent.x.shape[1]) / math.log(1 + _REFERENCE_FEATURES)
    next(descent.layers(descent.pull))[0][:] = descent.options.sparsity * noise * min(choice, 1.0)
    if descent.loss.name == "logistic":  # A log-likelihood, so a Gaussian prior on the weights has a scale.
        descent.alpha += _PRIOR * descent.batch_size / effective


def _draws(rows: IntArray, weight: FloatArray, size: int, rng: np.random.Generator) -> Iterator[IntArray]:
    """Endless shuffled rows, `size` at a time, each row as often as its weight says, to within one a pass.

    A rare class with large weights is then in every batch, where weighting the loss would give rare jolts.
    """
    edges = np.concatenate([[0.0], np.cumsum(weight[rows])])
    edges *= len(rows) / edges[-1]
    waiting = rows[:0]
    while True:
        while len(waiting) < size:
            counts = np.diff(np.floor(edges + rng.random())).astype(np.int64)
            waiting = np.concatenate([waiting, rng.permutation(np.repeat(rows, counts))])
        yield waiting[:size]
        waiting = waiting[size:]
