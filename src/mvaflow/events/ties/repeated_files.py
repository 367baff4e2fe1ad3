"""A file whose rows come again in another, as they do in a merged file that lies beside its parts."""

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.events.row_hashes import hash_columns, hash_factors

LIST_ONCE = "List either a merged file or its parts."
_N_DOUBLINGS = 6
"""A file is looked for by its first 2, 4, ... or 64 rows."""
_BY_CHANCE, _MOST_JUDGED = 1e-4, 1000


def repeated_file(columns: list[FloatArray], file: IntArray) -> tuple[int, int] | None:
    """A file's first row, and a row of another file from which all the same rows follow.

    `file` has each row's number, and ascends. Values are compared in single precision. Their order tells
    copies from a coincidence, even where they are rounded or are integers.
    """
    if not columns or not len(file) or file[0] == file[-1]:
        return None
    with np.errstate(over="ignore"):
        windows = rows = hash_columns([column.astype(np.float32) for column in columns])
    ordered, starts = np.sort(rows), np.flatnonzero(np.diff(file, prepend=-1))
    suspects = [
        (int(start), len(own))
        for start, own in zip(starts, np.split(rows, starts[1:]), strict=True)
        if 0 < _chance(own[:_MOST_JUDGED], ordered) < _BY_CHANCE / len(starts) / len(rows)
    ]
    if not suspects:
        return None
    sums = np.append(np.uint64(0), np.cumsum(rows))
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
    others = np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values) - 1
    return max(float(np.prod(others / len(ordered))), 1e-300) if others.all() else 0.0
