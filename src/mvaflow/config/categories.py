"""`categories`: parts of a study that each get a model of their own.

An event's category is one more feature, the last, which holds the category's position in the config. So
variations, data, `apply` and the exports find it as they find any feature.
"""

from collections.abc import Mapping, Sequence

from mvaflow.wording import listed

CATEGORY = "category_code"
"""The name of that feature."""
MOST_CATEGORIES = 32


def category_definitions(categories: Mapping[str, str]) -> dict[str, str]:
    """They end in `CATEGORY`. Unless just one condition holds, that is −1 − Σ2ⁱ over those that do."""
    members = {
        f"in_category_{i}": f"ismissing({condition}) ? 0 : ({condition}) ? 1 : 0"
        for i, condition in enumerate(categories.values())
    }
    position = " + ".join(f"{i}*{name}" for i, name in enumerate(members))
    mask = " + ".join(f"{2**i}*{name}" for i, name in enumerate(members))
    return members | {CATEGORY: f"{' + '.join(members)} == 1 ? {position} : -1 - ({mask})"}


def misplaced(code: float, names: Sequence[str]) -> str:
    """Where an event is whose `CATEGORY` is no category's position."""
    mask = int(-1 - code) if -(2 ** len(names)) <= code < 0 else 0
    if holding := [name for i, name in enumerate(names) if mask >> i & 1]:
        return f"in several categories at once ({listed(holding)})"
    return f"in none of the categories ({listed(names)})"
