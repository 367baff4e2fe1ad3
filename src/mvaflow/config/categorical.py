"""`categorical`: features whose values are names, with no order."""

from collections.abc import Sequence

from mvaflow.config.sources import feature_name, may_be_pattern, may_match
from mvaflow.errors import suggest
from mvaflow.formulas import parse

MOST_LEVELS = 10_000
"""The different values that one such feature may have."""
ENCODING = "mvaflow.learning.categorical"
"""The module that turns them into numbers for a method. Only a study that has any imports it."""


def with_categorical(features: Sequence[str], categorical: Sequence[str]) -> list[str]:
    """The features, and then the categorical ones that only a pattern matches, which would leave out text."""
    listed = list(features)
    for text in categorical:
        if text in listed or (parse(text).column and {feature_name(text), f"`{text}`"} & set(listed)):
            continue
        if not (parse(text).column and any(may_be_pattern(f) and may_match(f, text) for f in features)):
            raise ValueError(f"categorical: {text!r} is not among the features. {suggest(text, features)}")
        listed.append(text)
    return listed
