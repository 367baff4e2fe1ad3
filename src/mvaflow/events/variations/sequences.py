"""Recognises the nominal events in other files, by runs of rows that have nearly the same values.

One row has many near neighbours by chance, but a dozen rows in the same order have none.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mvaflow.arrays import FloatArray, IntArray, thinned

_PROBES, _FEWEST = 64, 4
"""So many places are tried. Fewer matches may be chance, in files that are sorted by their only feature."""
_RUN = 6
_REACH = 1024
"""A run is looked for within this many rows of where it would be in proportion."""
_MOST_COLUMNS = 8


def recognised(x: FloatArray, nominal: FloatArray, among: IntArray) -> tuple[IntArray, IntArray]:
    """Runs of rows of `x` that clearly are runs of the nominal rows `among`, and those, as runs × rows.

    A few rows of a run may be other events, where the files differ in what they keep.
    """
    found: list[tuple[int, int]] = []
    scales = np.sort(nominal[thinned(among, _REACH), :_MOST_COLUMNS], axis=0).T

    def ranks(rows: FloatArray) -> IntArray:
        return np.column_stack([np.searchsorted(scale, rows[:, j]) for j, scale in enumerate(scales)])

    if len(among) >= 2 * _RUN:
        for row in range(0, len(x) - 2 * _RUN, max(len(x) // _PROBES, 2 * _RUN)):
            start = max(row * len(among) // len(x) - _REACH, 0)
            runs = sliding_window_view(ranks(nominal[among[start : start + 2 * _REACH]]), _RUN, axis=0)
            first, second = (_clear_match(ranks(x[at : at + _RUN]).T, runs) for at in (row, row + _RUN))
            if first is not None and second == first + _RUN:
                found.append((row, start + first))
    starts = np.array(found if len(found) >= _FEWEST else [], int).reshape(-1, 2).T
    rows, places = starts[:, :, None] + np.arange(2 * _RUN)
    return rows, among[places]


def _clear_match(run: IntArray, runs: IntArray) -> int | None:
    """The nearest of the `runs`, if it is less than half as far as any other."""
    distance = np.abs(runs - run).sum(axis=(1, 2))
    nearest, second = np.argpartition(distance, 1)[:2]
    return int(nearest) if 2 * distance[nearest] < distance[second] else None
