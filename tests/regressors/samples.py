import numpy as np

from mvaflow.config.regressors import regressor_options
from mvaflow.events.generators.registry import generate
from mvaflow.events.sample import TrainingSet
from mvaflow.metrics.resolution import merit
from mvaflow.regressors.task import train_regressor

FEATURES = ("eta", "s1", "s2", "s3")


def sample(x, y, weight=None, features=None):
    features = features or tuple(f"x{i + 1}" for i in range(x.shape[1]))
    return TrainingSet(features, x, y, np.ones(len(y)) if weight is None else weight)


def showers(n, seed, **parameters):
    columns = generate("calorimeter", n, seed, parameters=parameters)
    return sample(np.column_stack([columns[name] for name in FEATURES]), columns["E"], features=FEATURES)


def fit(data, method, threads=1, **options):
    return train_regressor(data, regressor_options({"method": method, **options}), 0, threads)


def merit_on(data, fitted):
    return merit(fitted.model.predict(data.x), data.y, data.weight, relative=data.y.min() > 0).value
