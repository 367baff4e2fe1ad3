"""The events as a model sees them that needs spectators to score: with those as further features.

Only that model's own steps take this view. So the study's events, and all other models, stay as they are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError, suggest
from mvaflow.events.columns import Column, is_text, narrowest_float
from mvaflow.events.sample import Events, VariedEvents


def spectator_values(
    spectators: Mapping[str, Column], name: str, whose: str = "the study's events"
) -> FloatArray:
    if name not in spectators:
        raise InputError(
            f"uniform_in: {whose} have no {name}. It must be one of the study's spectators or features, and "
            f"the files must have its columns. {suggest(name, spectators)}"
        )
    if is_text(spectators[name]):
        raise InputError(f"uniform_in: {name} is text, and an efficiency can be flat only in a number.")
    values = spectators[name].astype(np.float64)
    if np.isinf(values).any():
        raise InputError(f"uniform_in: {name} is infinite in some of {whose}.")
    return values


def with_columns(
    x: FloatArray, spectators: Mapping[str, Column], names: Sequence[str], whose: str
) -> FloatArray:
    if not names:
        return x
    columns = [spectator_values(spectators, name, whose) for name in names]
    dtype = np.result_type(x, narrowest_float(columns))
    return np.column_stack([part.astype(dtype, copy=False) for part in (x, *columns)])


def as_seen_with(events: Events, inputs: Sequence[str]) -> Events:
    """With those of a model's `inputs` that the events have only as spectators after their features."""
    if not (names := [name for name in inputs if name not in events.model_features]):
        return events

    def varied_too(varied: VariedEvents) -> VariedEvents:
        whose, new = f"the events of variations.{varied.source}", varied.incoming
        shifted = {n: spectator_values(varied.spectators, n, whose) for n in names if n in varied.spectators}
        return replace(
            varied,
            columns={**varied.columns, **shifted},
            incoming=new and replace(new, x=with_columns(new.x, new.spectators, names, whose)),
        )

    return replace(
        events,
        features=(*events.features, *names),
        x=with_columns(events.x, events.spectators, names, "the study's events"),
        variations={name: varied_too(varied) for name, varied in events.variations.items()},
    )
