"""A multilayer perceptron with a linear output."""

from dataclasses import replace

import numpy as np

from mvaflow.arrays import thinned
from mvaflow.config.regressors import MlpRegression
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.compression import compress
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.losses import Loss
from mvaflow.learning.network import TrainedNetwork, fit_network
from mvaflow.learning.preparation import Prepared
from mvaflow.models.base import predict
from mvaflow.models.composite import Pipeline
from mvaflow.models.network import Network


def fit(data: TrainingSet, options: MlpRegression, seed: int, threads: int, loss: Loss) -> Fitted:
    prepared = compress(Prepared(data)) if options.transform == "compress" else Prepared(data)
    trained = fit_network(prepared.data, options, loss, seed)
    network = _levelled(trained, prepared.data, loss) if options.early_stopping else trained.network
    return Fitted(Pipeline(prepared.transforms + trained.embedding, network), info=trained.info())


def _levelled(trained: TrainedNetwork, data: TrainingSet, loss: Loss) -> Network:
    """With the offset that suits all events. Early stopping picks one that suits the few it holds out."""
    rows = thinned(np.flatnonzero(data.weight), 100_000)
    output, y, weight = predict(trained.model, data.x, rows), data.y[rows], data.weight[rows]
    low, high = (y - output).min(), (y - output).max()
    for _ in range(50):  # Bisection on the slope of the loss.
        shift = (low + high) / 2
        low, high = (low, shift) if weight @ loss.per_event(output + shift, y)[1] > 0 else (shift, high)
    network = trained.network
    return replace(network, output=replace(network.output, intercept=network.output.intercept + float(shift)))
