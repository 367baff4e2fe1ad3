"""Decision trees boosted with discrete AdaBoost."""

from mvaflow.boosting.adaboost import fit_adaboost, normalised
from mvaflow.config.classifiers import AdaBoost
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.models.forest import Forest


def fit(data: TrainingSet, options: AdaBoost, seed: int, threads: int) -> Fitted:
    """t = Σ α h(x) / Σ α, the weighted vote of trees h = ±1."""
    settings = options.model_dump(include={"n_estimators", "max_depth", "learning_rate", "min_samples_leaf"})
    forest = fit_adaboost(data.x, data.y, data.weight, threads=threads, **settings).forest
    notes = []
    if forest.n_trees < options.n_estimators:
        notes.append(
            f"Boosting ended after {forest.n_trees} of {options.n_estimators} trees, since no further tree "
            "could help."
        )
    return Fitted(Forest.of(normalised(forest)), cut=0.0, info={"iterations": forest.n_trees, "notes": notes})
