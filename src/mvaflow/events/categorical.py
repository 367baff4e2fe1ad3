"""Collects and checks the levels of a study's categorical features."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from mvaflow.config.categorical import MOST_LEVELS
from mvaflow.errors import InputError
from mvaflow.events.description import LevelCounts
from mvaflow.events.level_names import name_of
from mvaflow.events.levels import Levels, code_of
from mvaflow.events.names import is_event_number
from mvaflow.events.sample import Events, Fold

_FEWEST_EVENTS = 50
_NEARLY_ALL = 0.9
_MOST_LISTED = 5


def require_few(feature: str, names: Iterable[str]) -> dict[float, list[str]]:
    """The spellings of each code."""
    spellings = defaultdict(list)
    for name in sorted(set(names)):
        spellings[code_of(name_of(name))].append(name)
        if len(spellings) > MOST_LEVELS:
            raise InputError(
                f"categorical: {feature} has more than {MOST_LEVELS:,} different values, which is the limit. "
                "If it is an identifier, remove it from 'features'. Otherwise group its values by a formula."
            )
    return spellings


def study_levels(events: Events, feature: str, names: Iterable[str]) -> Levels:
    """The most frequent first."""
    spellings, column = require_few(feature, names), events.column(feature)
    parts = np.split(column, np.flatnonzero(np.diff(events.sample)) + 1)
    n_distinct = sum(len(np.unique(part)) for part in parts)
    if is_event_number(feature) or list(events.spectators) == [feature]:
        raise InputError(f"categorical: {feature} identifies an event. Remove it from 'features'.")
    if len(column) >= _FEWEST_EVENTS and n_distinct >= _NEARLY_ALL * len(column):
        raise InputError(
            f"categorical: nearly every event has its own value of {feature}, as of an identifier, so "
            "nothing can be learnt from it. Remove it from 'features'."
        )
    codes, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    ranked = sorted(zip(-counts, (name_of(spellings[code][-1]) for code in codes.tolist()), strict=True))
    return Levels(tuple(name for _, name in ranked))


def trained_names(events: Events, folds: Sequence[Fold], feature: str) -> list[str]:
    """The values that some fold trains on, in the order in which plain arrays and exports count them."""
    levels, column = events.categorical[feature], events.column(feature)
    at = np.unique(levels.positions(column[folds[0].train] if len(folds) == 1 else column))
    return sorted((levels.names[i] for i in at[at >= 0]), key=str.casefold)


def count_levels(events: Events, folds: Sequence[Fold], feature: str, names: Iterable[str]) -> LevelCounts:
    levels, column = events.categorical[feature], events.column(feature)
    at = levels.positions(column)
    merged = [spellings for spellings in require_few(feature, names).values() if len(spellings) > 1]
    return LevelCounts(
        n_levels=len(levels.names),
        commonest={name: int(np.sum(at == i)) for i, name in enumerate(levels.names[:_MOST_LISTED])},
        n_unseen=sum(int(np.sum(~np.isin(at[f.test], np.append(at[f.train], -1)))) for f in folds),
        merged=merged[:_MOST_LISTED],
    )


def require_numbers(events: Events, names: Iterable[str], key: str) -> None:
    """For what computes with features, since the codes of text are not the user's values."""
    for name in names:
        if name in events.categorical and not events.categorical[name].are_numbers:
            raise InputError(
                f"{key} cannot use the values of the categorical feature {name}. Define another name for "
                "it, or for a condition on it, list that under 'spectators', and use that."
            )
