"""Training sets whose truth is known."""

from dataclasses import replace

import numpy as np

from mvaflow.config.classifiers import classifier_options
from mvaflow.events.generators.registry import generate, log_likelihood_ratio
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.classification import train_classifier
from mvaflow.metrics.roc import auc


def training_set(x, y, weight=None, group=None):
    names = tuple(f"x{j + 1}" for j in range(x.shape[1]))
    return TrainingSet(names, x, y, np.ones(len(y)) if weight is None else weight, group)


def generated(name, n_signal, n_background=None, seed=0, **parameters):
    """Two classes of equal total weight."""
    sizes = (n_signal, n_background or n_signal)
    sides = [generate(name, n, 2 * seed + side, side == 0, parameters) for side, n in enumerate(sizes)]
    weights = [side.pop("weight", np.ones(n)) for side, n in zip(sides, sizes, strict=True)]
    x = np.vstack([np.column_stack(list(side.values())) for side in sides])
    weight = np.concatenate([w / w.sum() for w in weights])
    data = training_set(x, np.repeat(np.int8([1, 0]), sizes), weight / weight.mean())
    source = {"name": name, "parameters": parameters}
    return replace(data, generator={"signal": source, "background": source})


def true_log_ratio(data):
    return log_likelihood_ratio(data.generator, dict(zip(data.features, data.x.T, strict=True)))


def fit(data, method, seed=0, threads=1, **options):
    return train_classifier(data, classifier_options({"method": method, **options}), seed, threads)


def auc_on(data, fitted):
    return auc(data.y, fitted.model.predict(data.x), data.weight)


def best_auc(data):
    return auc(data.y, true_log_ratio(data), data.weight)


def _blobs(n_classes):
    angle = 2 * np.pi * np.arange(n_classes) / n_classes
    return 1.3 * np.column_stack([np.cos(angle), np.sin(angle)]), np.linspace(0.7, 1.3, n_classes)


def blobs(sizes, seed=0):
    """A round Gaussian for each class, on a circle and of rising width, with equal total weights."""
    centres, widths = _blobs(len(sizes))
    y = np.repeat(np.arange(len(sizes), dtype=np.int8), sizes)
    x = centres[y] + widths[y, None] * np.random.default_rng(seed).normal(size=(len(y), 2))
    data = training_set(x, y, (np.mean(sizes) / np.array(sizes))[y])
    return replace(data, classes=tuple("abcdefghij"[: len(sizes)]))


def true_densities(data):
    centres, widths = _blobs(len(data.classes))
    return np.exp(-((data.x[:, None] - centres) ** 2).sum(axis=2) / (2 * widths**2)) / widths**2


def excess_log_loss(data, probabilities):
    """Over the Bayes limit."""
    truth = true_densities(data)
    truth /= truth.sum(axis=1, keepdims=True)
    return np.average((truth * np.log(truth / probabilities)).sum(axis=1), weights=data.weight)
