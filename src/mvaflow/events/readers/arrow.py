"""Arrow arrays to and from columns. pyarrow's conversions import pandas, which outlasts a small job."""

from collections.abc import Sequence
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
import pyarrow as pa

from mvaflow.events.columns import Column, concatenate, from_awkward, is_text, text_column


def use_threads(threads: int) -> bool:
    """Size Arrow's thread pool, and say whether to use it."""
    pa.set_cpu_count(threads)
    return threads > 1


def from_arrow(chunked: Any, fields: Sequence[str] = ()) -> Column:
    """Nulls become NaN, or empty text. Raises TypeError for dates and the like.

    `fields` lead to one member of the structs in a list.
    """
    return concatenate([_convert(array, fields) for array in chunked.chunks or [pa.nulls(0, chunked.type)]])


def to_arrow(values: Column) -> Any:
    """A flat column of numbers, conditions or text as an Arrow array."""
    if is_text(values):
        encoded = [text.encode() for text in values.tolist()]
        buffers = np.cumsum([0, *map(len, encoded)], dtype=np.int64), b"".join(encoded)
        large = pa.Array.from_buffers(pa.large_string(), len(values), [None, *map(pa.py_buffer, buffers)])
        return large.cast(pa.string())
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def _bits(buffer: Any, array: Any) -> Column:
    bits = np.unpackbits(np.frombuffer(buffer or b"", np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def _convert(array: Any, fields: Sequence[str] = ()) -> Column:
    array = getattr(array, "storage", array)
    kind = array.type
    if pa.types.is_dictionary(kind):
        return _convert(array.dictionary_decode())
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        encoded = array.dictionary_encode(null_encoding="encode")
        return text_column([text or "" for text in encoded.dictionary.to_pylist()])[_convert(encoded.indices)]
    if pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return _convert(array.cast(pa.float64()))
    if pa.types.is_nested(kind):
        import awkward as ak

        return from_awkward(reduce(getitem, fields, ak.from_arrow(array)))
    if pa.types.is_boolean(kind):
        values = _bits(array.buffers()[1], array)
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind):
        letter = "f" if pa.types.is_floating(kind) else "i" if pa.types.is_signed_integer(kind) else "u"
        dtype = np.dtype(f"{letter}{kind.byte_width}")
        values = np.frombuffer(array.buffers()[1] or b"", dtype, len(array), array.offset * dtype.itemsize)
    else:
        raise TypeError(kind)
    return np.where(_bits(array.buffers()[0], array), values, np.nan) if array.null_count else values
