"""The value of a subexpression in each event, with the reason wherever it has none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from mvaflow.arrays import BoolArray, IntArray

# Faults travel with the values, and count only if they reach the result: a branch not taken does no harm.
MISSING, NOT_A_NUMBER, NOT_WHOLE, NOT_A_CONDITION, DISPUTED_REMAINDER, DISPUTED_SIGN = (
    np.uint8(1 << bit) for bit in range(6)
)
KNOWN = np.uint8(0)


_SAME_LISTS = (
    "They must be of the same objects, after the same masks. "
    "For selected four-vectors `jets`, a branch's values are Jet_btag[jets]"
)


class MisuseError(Exception):
    """An operation on the wrong kind of value. The message continues 'the formula ...'."""

    def __init__(self, message: str, row: int | None = None, hint: str = "") -> None:
        super().__init__(message)
        self.row, self.hint = row, hint


@dataclass(frozen=True)
class Values:
    """One value per event, or a list per event. A constant has length 1."""

    data: np.ndarray
    """Numbers, conditions or text; Python integers where 64 bits are too few. Arbitrary where flagged."""
    flags: IntArray | None = None
    offsets: IntArray | None = None
    """For lists: event i has data[offsets[i]:offsets[i + 1]]."""
    list_flags: IntArray | None = None
    """For lists: per event, why it is unknown which elements there are."""

    @property
    def is_text(self) -> bool:
        return self.data.dtype.kind in "UT"

    def all_flags(self) -> IntArray:
        return np.broadcast_to(KNOWN if self.flags is None else self.flags, self.data.shape)


def is_absent(values: Values) -> bool:
    """A column that a file lacks is missing in every event, and nothing says that it would hold lists."""
    return values.offsets is None and bool((values.all_flags() == MISSING).all())


def forgiving(values: Values) -> Values:
    """For a caller that takes a NaN as a missing value, and % and sign as NumPy has them."""
    if values.flags is None:
        return values
    flags = values.flags & (NOT_WHOLE | NOT_A_CONDITION)
    return replace(values, flags=flag(values.flags & (MISSING | NOT_A_NUMBER) != 0, MISSING, flags))


def either(*flags: IntArray | None) -> IntArray | None:
    present = [some for some in flags if some is not None]
    return reduce(np.bitwise_or, present) if present else None


def flag(where: BoolArray, reason: np.uint8, flags: IntArray | None = None) -> IntArray | None:
    """`flags`, with `reason` at those of the places `where` that have no flag yet."""
    if not where.any():
        return flags
    return where * reason if flags is None else flags | (where & (flags == KNOWN)) * reason


def aligned(args: Sequence[Values]) -> list[Values]:
    """The arguments element by element: an event's single value is repeated along the others' lists."""
    lists = [arg.offsets for arg in args if arg.offsets is not None]
    if not lists:
        return list(args)
    offsets = lists[0]
    for other in lists[1:]:
        if other is not offsets and (differ := other != offsets).any():
            raise MisuseError("combines lists of different lengths", int(differ.argmax()) - 1, _SAME_LISTS)
    counts = np.diff(offsets)
    list_flags = either(*(arg.list_flags for arg in args))

    def spread(arg: Values) -> Values:
        if arg.offsets is None and (len(arg.data) > 1 or arg.flags is not None):
            data = np.repeat(np.broadcast_to(arg.data, counts.shape), counts)
            flags = None if arg.flags is None else np.repeat(np.broadcast_to(arg.flags, counts.shape), counts)
            arg = Values(data, flags)
        return replace(arg, offsets=offsets, list_flags=list_flags)

    return [spread(arg) for arg in args]


def joined(parts: Sequence[tuple[Values, int]]) -> Values:
    """The values of successive events. Each part comes with its number of events."""

    def whole(arrays: Sequence[np.ndarray | None], sizes: Sequence[int]) -> np.ndarray:
        filled = (KNOWN if array is None else array for array in arrays)
        return np.concatenate([np.broadcast_to(a, n) for a, n in zip(filled, sizes, strict=True)])

    values, n_events = zip(*parts, strict=True)
    sizes = [n if each.offsets is None else each.offsets[-1] for each, n in parts]
    flat = Values(whole([each.data for each in values], sizes), whole([each.flags for each in values], sizes))
    if values[0].offsets is None:
        return flat
    offsets = offsets_of(np.concatenate([np.diff(each.offsets) for each in values]))
    return replace(flat, offsets=offsets, list_flags=whole([each.list_flags for each in values], n_events))


def from_column(column: Any, sentinels: Sequence[float]) -> Values:
    """A NumPy or awkward column of values or of lists. NaN, None and the sentinels are missing."""
    if column.ndim == 1:
        return _from_flat(column, sentinels)
    if isinstance(column, np.ndarray):
        offsets = np.arange(len(column) + 1) * column.shape[1]
        return replace(_from_flat(column.reshape(-1), sentinels), offsets=offsets)
    import awkward as ak

    lists = column.layout
    if isinstance(lists, ak.contents.ListOffsetArray) and lists.content.is_numpy:  # As files give them.
        offsets = np.asarray(lists.offsets.data, np.int64)
        flat = lists.content.data[offsets[0] : offsets[-1]]
        return replace(_from_flat(flat, sentinels), offsets=offsets - offsets[0])
    counts = ak.to_numpy(ak.num(column, axis=1))
    return replace(
        _from_flat(ak.flatten(column, axis=1), sentinels),
        offsets=offsets_of(np.ma.filled(counts, 0)),
        list_flags=flag(np.ma.getmaskarray(counts), MISSING),
    )


def with_sentinels(values: Values, sentinels: Sequence[float]) -> Values:
    """Computed values, missing where a column that held them would be."""
    if values.data.dtype.kind not in "iuf":
        return values
    is_missing = _from_flat(values.data, sentinels).all_flags() == MISSING
    return replace(values, flags=flag(is_missing, MISSING, values.flags))


def offsets_of(counts: IntArray) -> IntArray:
    """0 and the running sums."""
    offsets = np.zeros(
        len(counts) + 1, np.int32 if counts.dtype == bool and len(counts) < 2**31 else np.int64
    )
    np.cumsum(counts, dtype=offsets.dtype, out=offsets[1:])
    return offsets


def _from_flat(column: Any, sentinels: Sequence[float]) -> Values:
    if not isinstance(column, np.ndarray):
        import awkward as ak

        column = ak.to_numpy(column)
    if column.dtype.kind not in "biufOSUT":
        raise MisuseError(f"uses a column that holds neither numbers nor text, but {column.dtype}")
    data, absent = column, []
    if hasattr(column, "mask"):
        data = np.ma.getdata(column)
        absent.append(np.ma.getmaskarray(column))
    if data.dtype.kind == "O" or hasattr(data.dtype, "na_object"):
        data = data.astype(object, copy=False)
        absent.append(np.array([item is None or item != item for item in data], dtype=bool))
    if data.dtype.kind in "OS":
        data = np.strings.decode(data, "utf-8") if data.dtype.kind == "S" else data.astype(str)
    if data.dtype.kind == "f":
        absent.append(np.isnan(data))
    if data.dtype.kind in "iuf":
        # As Python numbers, the sentinels are rounded as the column was: -999.9 matches in float32 too.
        absent += [data == np.asarray(sentinel).item() for sentinel in sentinels]
    return Values(data, flag(reduce(np.logical_or, absent), MISSING) if absent else None)
