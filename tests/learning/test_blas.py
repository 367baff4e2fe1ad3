import numpy as np
from threadpoolctl import threadpool_limits

from mvaflow.config.classifiers import Mlp
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.classification import train_classifier
from mvaflow.models.base import predict


def test_a_network_trained_from_python_does_not_depend_on_the_threads_of_blas():
    x = np.random.default_rng(0).normal(size=(600, 5))
    data = TrainingSet(tuple("abcde"), x, (x[:, 0] > x[:, 1]).astype(np.int8), np.ones(600))
    options = Mlp(hidden_layer_sizes=[128, 128], max_iter=2)
    models = []
    for threads in (1, 2):
        with threadpool_limits(threads, user_api="blas"):
            models.append(train_classifier(data, options).model)
    assert np.array_equal(*(predict(model, x) for model in models))
