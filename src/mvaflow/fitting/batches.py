"""Many fits go through the arithmetic together, in blocks. The last axis of every array counts them."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

# Numbers in one block's working array: enough to hide Python's overhead, and few enough to stay in the cache.
_BLOCK_NUMBERS = 2**16


def block_size(numbers_per_fit: int) -> int:
    return max(1, _BLOCK_NUMBERS // numbers_per_fit)


def joined(parts: Sequence[Any]) -> Mapping[str, Any]:
    """The fields of records of arrays, joined along the last axis."""
    columns = {field.name: [getattr(part, field.name) for part in parts] for field in fields(parts[0])}
    return {name: None if a[0] is None else np.concatenate(a, axis=-1) for name, a in columns.items()}
