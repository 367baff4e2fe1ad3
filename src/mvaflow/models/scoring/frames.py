"""Columns by name from what people hold in Python: data frames, dicts, Arrow tables and record arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mvaflow.errors import InputError
from mvaflow.events.columns import Column, from_awkward


def column_names(data: Any) -> list[str] | None:
    """None for a plain array, whose columns go by position."""
    if isinstance(data, Mapping):
        return [str(name) for name in data]
    if isinstance(data, np.ndarray):
        return list(data.dtype.names or ()) or None
    # The order matters: a data frame has an attribute for each column, and Arrow's `columns` are the data.
    attribute = next((a for a in ("column_names", "columns", "fields") if hasattr(type(data), a)), None)
    return [str(name) for name in getattr(data, attribute)] or None if attribute else None


def as_column(name: str, values: Any) -> Column:
    library = type(values).__module__.partition(".")[0]
    try:
        if library == "awkward":
            return from_awkward(values)
        if library == "pyarrow":
            values, library = values.to_pandas(), "pandas"
        column = values if isinstance(values, np.ndarray | list | tuple) else np.atleast_1d(values)
        if isinstance(column, np.ndarray) and column.dtype != object:
            return column
        import awkward as ak

        items = values.to_numpy(dtype=object, na_value=None) if library == "pandas" else column
        return from_awkward(ak.from_iter(items))
    except (TypeError, ValueError):
        raise InputError(f"The column {name!r} holds neither numbers, lists of numbers nor text.") from None
