"""A file whose rows come again in another, as they do in a merged file that lies beside its parts."""

from collections.abc import Callable, Sequence

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.errors import InputError
from mvaflow.events.row_hashes import hash_columns, hash_factors, hash_rows

LIST_ONCE = "List either a merged file or its parts."
_N_DOUBLINGS = 6
"""A file is looked for by its first 2, 4, ... or 64 rows."""
_BY_CHANCE, _MOST_JUDGED = 1e-4, 1000
_TELLING_VALUES, _EQUAL_COUNTS = 24, 0.9
"""By chance, a value is just as frequent in the other files with a probability of at most 1/e."""
_MARK_BITS = np.uint64(20)


def refuse_repeated_file(columns: Sequence[FloatArray], file: IntArray, locate: Callable[[int], str]) -> None:
    if found := repeated_file(columns, file):
        start, again = map(locate, found)
        raise InputError(
            f"all selected rows of one file come again in others, so they would count twice. The first is at "
            f"{start} and at {again}. {LIST_ONCE}"
        )


def repeated_file(columns: Sequence[FloatArray], file: IntArray) -> tuple[int, int] | None:
    """The first row of a file whose rows all come again, and where that one does.

    `columns` may be matrices, and are compared in single precision. `file` ascends with the rows.
    """
    if not columns or not len(file) or file[0] == file[-1]:
        return None
    hashes = [hash_rows(each.reshape(len(file), -1), dtype=np.float32) for each in columns]
    rows = np.einsum("ji,j->i", hashes, hash_factors(len(hashes)))
    starts = np.append(0, np.flatnonzero(file[1:] != file[:-1]) + 1)
    if not _any_comes_again(rows, starts):
        return None
    rows = hash_columns([rows])
    ordered, files = np.sort(rows), list(zip(starts.tolist(), np.split(rows, starts[1:]), strict=True))
    for start, own in files:
        if _has_twins(own, ordered):
            return start, int(np.argmax((rows == own[0]) & (file != file[start])))
    least = _BY_CHANCE / len(starts) / len(rows)
    suspects = [(start, len(own)) for start, own in files if 0 < _chance(own[:_MOST_JUDGED], ordered) < least]
    return _in_same_order(rows, file, suspects) if suspects else None


def _any_comes_again(rows: IntArray, some: IntArray) -> bool:
    """A table of a few of their bits spares a search for nearly all rows."""
    marks, is_marked = rows >> (64 - _MARK_BITS), np.zeros(2**_MARK_BITS, bool)
    is_marked[marks[some]] = True
    return bool(np.isin(rows[is_marked.take(marks)], rows[some]).sum() > len(np.unique(rows[some])))


def _counts(values: IntArray, ordered: IntArray) -> IntArray:
    return np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values)


def _has_twins(own: IntArray, ordered: IntArray) -> bool:
    """Whether the other files have a file's many values just as often, in whatever order."""
    values, inside = np.unique(own, return_counts=True)
    outside = _counts(values, ordered) - inside
    return bool(
        len(values) >= _TELLING_VALUES and outside.all() and np.mean(outside == inside) > _EQUAL_COUNTS
    )


def _in_same_order(rows: IntArray, file: IntArray, suspects: list[tuple[int, int]]) -> tuple[int, int] | None:
    """The order tells copies from a coincidence even among integers. A suspect is a start and a size."""
    windows, sums = rows, np.append(np.uint64(0), np.cumsum(rows))
    for doubling, factor in enumerate(hash_factors(_N_DOUBLINGS)):
        half = 2**doubling
        windows = windows[:-half] * factor + windows[half:]
        due = [(start, size) for start, size in suspects if min(size, 2**_N_DOUBLINGS) // (2 * half) == 1]
        found = np.flatnonzero(np.isin(windows, windows[[start for start, _ in due]]))
        for start, size in due:
            places = found[(windows[found] == windows[start]) & (found + size <= len(rows))]
            places = places[(file[places] != file[start]) & (file[places] == file[places + size - 1])]
            for place in places[sums[places + size] + sums[start] == sums[places] + sums[start + size]][:1]:
                return start, int(place)
    return None


def _chance(run: IntArray, ordered: IntArray) -> float:
    """That draws from the other `ordered` rows give this run: 0 if one of its rows occurs nowhere else.

    Equal neighbours count once, since a file may be sorted.
    """
    values = run[np.append(True, run[1:] != run[:-1])]
    others = _counts(values, ordered) - 1
    return max(float(np.prod(others / len(ordered))), 1e-300) if others.all() else 0.0
