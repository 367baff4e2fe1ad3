"""Support vector regression with a Gaussian kernel."""

from mvaflow.config.regressors import Svr
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.losses import Loss
from mvaflow.learning.proximity.machines import fit_machine
from mvaflow.learning.tuning import Goal


def fit(data: TrainingSet, options: Svr, seed: int, threads: int, loss: Loss) -> Fitted:
    """The machine minimises C Σ w max(|residual| − ε, 0) + ‖f‖²/2. `loss` chooses C and γ."""
    machine = fit_machine(
        data, options, Goal(has_classes=False, loss=loss.mean), seed, threads, options.epsilon
    )
    return Fitted(machine.model, info=machine.info)
