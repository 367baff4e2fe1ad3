"""A multilayer perceptron with a linear output."""

from mvaflow.config.regressors import MlpRegression
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.losses import Loss
from mvaflow.learning.network import fit_network
from mvaflow.learning.preparation import Prepared
from mvaflow.models.composite import Pipeline
from mvaflow.regressors.compression import compress


def fit(data: TrainingSet, options: MlpRegression, seed: int, threads: int, loss: Loss) -> Fitted:
    prepared = compress(Prepared(data)) if options.transform == "compress" else Prepared(data)
    trained = fit_network(prepared.data, options, loss, seed)
    notes = [f"Training was still gaining when it reached max_iter = {options.max_iter}."] * (
        not trained.converged
    )
    return Fitted(
        Pipeline(prepared.transforms, trained.network),
        info={"iterations": trained.iterations, "notes": notes},
    )
