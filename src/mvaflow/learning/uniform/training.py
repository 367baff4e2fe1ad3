"""Trains a classifier that has `uniform_in`."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from mvaflow.config.classifiers import GradientBoosting
from mvaflow.config.learning import ClassifierOptions
from mvaflow.errors import InputError, suggest
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.uniform.goal import Goal
from mvaflow.learning.uniform.loss import train_with_loss
from mvaflow.learning.uniform.transformation import train_transformed


def train_uniform(
    data: TrainingSet, options: ClassifierOptions, seed: int, threads: int, points: Sequence[float] = ()
) -> Fitted:
    """With `points`, the last feature is a parameter, and the efficiency is flat at each of its values.

    A model by quantiles takes the spectators too: after the features, unless `data` has them among those.
    """
    if data.classes:
        raise InputError("uniform_in needs signal and background, and does not go with classes.")
    known = [*data.features, *data.spectators]
    for name in options.uniform_names:
        if name not in known:
            raise InputError(f"uniform_in: no training event has a value of {name}. {suggest(name, known)}")
        if name in data.categorical:
            raise InputError(
                f"uniform_in: {name} is categorical, and an efficiency can be flat only in a number."
            )
    spectators = {name: data.spectators[name] for name in options.uniform_names if name in data.spectators}
    data = replace(data, spectators=spectators)
    if added := [name for name in options.scoring_spectators if name not in data.features]:
        x = np.column_stack([data.x, *map(spectators.__getitem__, added)])
        data = replace(data, features=(*data.features, *added), x=x)
    goal = Goal(data, options.uniform_names, options.uniform_for)
    for part, _ in goal.at_points(points):
        part.require_events()
    if options.uniform_by == "loss":
        assert isinstance(options, GradientBoosting)
        fitted, how = train_with_loss(goal, options, points, seed, threads)
    else:
        fitted, how = train_transformed(goal, options, points, seed, threads)
    return replace(fitted, info={**fitted.info, "uniformity": asdict(how)})
