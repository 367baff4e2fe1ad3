"""Rows of one collision where no number names it: they share the values of its event-level features.

Each search looks at the first rows of each sample, and goes through all rows only for the columns that it
found there. A value that many rows have, such as a default, ties no rows together.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.events.ties.copies import find_copies
from mvaflow.events.ties.equal_rows import earliest_equal

Found = tuple[list[int], IntArray]
"""Columns, and for each row an earlier one that shares their values, or else the row itself."""

Pairs = tuple[IntArray, IntArray]

_MOST_COLUMNS = 8
_FEWEST = 20
"""Fewer shared values than this say nothing about a single column."""


def glance(n_features: int) -> int:
    """The number of rows to look at."""
    return int(np.clip(2**21 // n_features, 2**10, 2**15))


def _levels(column: FloatArray) -> tuple[IntArray, IntArray]:
    """Each row's rank among the distinct values, and the number of rows that have its value."""
    _, level, counts = np.unique(column, return_inverse=True, return_counts=True)
    return level, np.where(np.isnan(column), len(column), counts[level])


def _rare(n_rows: int) -> float:
    """The largest share of the rows that may have a value by which rows are tied together."""
    return max(0.02, 10 / n_rows)


def shared_by_neighbours(x: FloatArray, group: IntArray) -> Found | None:
    """Values that stay the same from one row to the next. Rows of one `group` are no evidence for that."""
    head = x[: glance(x.shape[1])]
    stays = (head[1:] == head[:-1]) & (np.diff(group[: len(head)]) != 0)[:, None]
    often = np.flatnonzero(stays.sum(axis=0) >= _FEWEST).tolist()
    if not (columns := [j for j in often if _stays_and_jumps(head[:, j], stays[:, j])]):
        return None
    chance = np.ones(len(x) - 1)
    for j in sorted(columns, key=lambda j: -len(np.unique(head[:, j])))[:_MOST_COLUMNS]:
        chance *= np.where(x[1:, j] == x[:-1, j], _levels(x[:, j])[1][1:] / len(x), 1)
    return columns, np.arange(len(x)) - np.append(False, chance <= _rare(len(x)))


def _stays_and_jumps(column: FloatArray, stays: BoolArray) -> bool:
    """It stays far more often than by chance. A sorted or drifting column does so too, but never jumps."""
    level, count = _levels(column)
    is_telling = count <= len(column) / 10
    by_chance = (count[is_telling] - 1).sum() / len(column)
    if np.count_nonzero(stays & is_telling[1:]) < max(_FEWEST, 5 * by_chance):
        return False
    rank = _levels(level[is_telling])[0]
    steps = abs(np.diff(rank))
    return bool(rank.max() >= _FEWEST and np.median(steps[steps > 0]) > 0.1 * rank.max())


def shared_anywhere(x: FloatArray, heads: Sequence[IntArray]) -> Iterator[Found]:
    """Values that recur, in whatever order the rows are. `heads` has some rows of each sample."""
    rows, sample = np.concatenate(heads), np.repeat(np.arange(len(heads)), [len(head) for head in heads])
    pairs = {j: found for j in range(x.shape[1]) if len((found := _equal_pairs(x[rows, j]))[0]) >= 3}
    tried: list[list[int]] = []
    done: set[int] = set()
    for j in sorted(pairs, key=lambda j: len(pairs[j][0]))[: 8 * _MOST_COLUMNS]:
        if j in done:
            continue
        columns = _recurring_with(x, rows, j, pairs)
        if 1 < len(columns) < x.shape[1] and columns not in tried:
            tried.append(columns)
            are_copies = find_copies(x[rows[:, None], columns]) is not None
            if are_copies and (earlier := find_copies(x[:, columns])) is not None:
                done.update(columns)
                yield columns, earlier
        if j not in done and _recurs_within_samples(x[rows, j], pairs[j][0], sample):
            is_rare = _levels(x[:, j])[1] <= _rare(len(x)) * len(x)
            yield [j], np.where(is_rare, earliest_equal(x[:, j]), np.arange(len(x)))


def _equal_pairs(column: FloatArray) -> Pairs:
    """Pairs of rows with the same rare value, in the order of the values. Integers recur by their nature."""
    if np.diff(np.sort(column)).all():
        return np.empty(0, int), np.empty(0, int)
    level, count = _levels(column)
    rows = np.flatnonzero((count > 1) & (count <= _rare(len(column)) * len(column)) & (column % 1 > 0))
    rows = rows[np.argsort(level[rows], kind="stable")]
    same = np.diff(level[rows]) == 0
    return rows[:-1][same], rows[1:][same]


def _recurring_with(x: FloatArray, rows: IntArray, j: int, pairs: Mapping[int, Pairs]) -> list[int]:
    """The columns whose rare values recur with that of j without following it, and all that then agree too.

    Those include any coarse columns of which the others are mere functions.
    """
    first, second = (part[:: len(part) // 500 + 1] for part in pairs[j])
    one, other = x[rows[first]], x[rows[second]]
    agree = (one == other) | (np.isnan(one) & np.isnan(other))
    likely = [k for k in np.flatnonzero(agree.mean(axis=0) >= 0.2).tolist() if k in pairs and k != j]
    shares = {k: (agree[:, k] & np.isin(first, pairs[k][0])).mean() for k in likely[: 2 * _MOST_COLUMNS]}
    partners = [k for k, share in shares.items() if share >= 0.2]
    partners = [k for k in partners if _follows(x[rows, k], x[rows, j], first) < shares[k] / 4]
    together = agree[agree[:, partners].all(axis=1)]
    return np.flatnonzero(together.mean(axis=0) > 0.9).tolist() if partners and len(together) else []


def _follows(column: FloatArray, other: FloatArray, among: IntArray) -> float:
    """How often a row with the next value of `other` is close in `column`, as it is for a function of it."""
    _, example, level = np.unique(other, return_index=True, return_inverse=True)
    following = example[np.minimum(level[among] + 1, len(example) - 1)]
    rank = _levels(column)[0]
    return float(np.mean(abs(rank[following] - rank[among]) <= 0.01 * rank.max()))


def _recurs_within_samples(column: FloatArray, recurring: IntArray, sample: IntArray) -> bool:
    """Whether equal values never join two samples, though these overlap. Rounded values and categories do."""
    if np.count_nonzero(np.diff(sample[recurring])) < _FEWEST:
        return False
    with np.errstate(over="ignore"):  # One file may hold in single precision what another holds in double.
        first, second = _equal_pairs(column.astype(np.float32))
    return bool(np.count_nonzero(sample[first] != sample[second]) < 0.01 * len(np.unique(column[first])))
