"""What a `parameter` changes in a training's artifact: each array of scores has a column for each point."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.config.parameter import Parameter
from mvaflow.events.sample import Events
from mvaflow.learning.held_out import HeldOut
from mvaflow.models.parameter import Parameterised, at_value, covered
from mvaflow.models.storage import StoredModel


def parameterised(stored: StoredModel, parameter: Parameter) -> StoredModel:
    """The parameter is the model's last feature, and has no part in recognising an event."""
    points = list(parameter.points.values())
    return replace(
        stored,
        model=Parameterised(stored.model, *covered(points)),
        features=(*stored.features, parameter.name),
        inputs={**stored.inputs, "points": points},
        known=stored.known
        and replace(stored.known, n_features=stored.known.n_features or len(stored.features)),
    )


def with_points_as_outputs(stored: StoredModel, parameter: Parameter) -> StoredModel:
    """A model of the study's features, with an output for each point."""
    (output, model), *others = ((label, at_value(stored.model, v)) for label, v in parameter.points.items())
    return replace(stored, model=model, output=output, companions=dict(others), has_main=False)


def at_each_point(events: Events, score: Callable[[float | None], FloatArray]) -> FloatArray:
    """`score(value)` as a column for each point; or `score(None)` in a study without a parameter."""
    if events.parameter is None:
        return score(None)
    return np.column_stack([score(value) for value in events.parameter.points.values()])


def held_out_scores(
    held_out: HeldOut, events: Events, x: FloatArray, number: IntArray, threads: int
) -> FloatArray:
    """`held_out.scores` of rows that have the features of `events`, at each point if there is a parameter."""

    def score(value: float | None) -> FloatArray:
        models = [at_value(model, value) for model in held_out.models]
        return replace(held_out, models=models).scores(x, number, threads)

    return at_each_point(events, score)
