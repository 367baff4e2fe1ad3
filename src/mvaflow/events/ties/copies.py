"""Identical rows: copies of one event, or a coincidence?

Values with few digits coincide by chance, and discrete ones all the time. So the number of identical rows
is compared with a generous estimate of what chance would give, which comes from the values' own spacing.
"""

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.events.row_hashes import hash_rows

_WINDOW = 64
_MOST_COLUMNS = 8


def _all_differ(x: FloatArray, columns: IntArray | slice = slice(None)) -> bool:
    hashes = hash_rows(x, columns)
    hashes.sort()
    return bool((hashes[1:] != hashes[:-1]).all())


def _fineness(glance: FloatArray) -> IntArray:
    """Each column's number of distinct values, integers aside."""
    return np.array([len(np.unique(column[column != np.rint(column)])) for column in glance.T])


def _chance_of_equal_value(values: FloatArray) -> FloatArray:
    """For each value, a bound on the probability that another row has it by chance.

    Among neighbouring values the smallest gap bounds the resolution, so (smallest gap)/(typical gap) bounds
    the number of rows expected at one value. Integers, missing values and the ends of the range, where
    defaults and overflows pile up, count as certain.
    """
    chance = np.ones(len(values))
    levels, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    gaps = np.diff(levels[~np.isnan(levels)].astype(float))
    if len(gaps) < 2:
        return chance
    size = min(_WINDOW, len(gaps))
    windows = gaps[: len(gaps) // size * size].reshape(-1, size)
    crowding = windows.min(axis=1) / np.median(windows, axis=1)
    expected = crowding[np.minimum(level // size, len(windows) - 1)] + counts[level] - 1
    telling = (level > 0) & (level < len(gaps)) & (values != np.rint(values))
    chance[telling] = expected[telling] / len(values)
    return chance


def _dependence(a: FloatArray, b: FloatArray) -> float:
    """How much closer in b two rows are for being neighbours in a: 1 if independent, about n if b = f(a)."""
    rank = np.searchsorted(np.sort(b), b)[np.argsort(a, kind="stable")]
    return max(1.0, 0.29 * len(a) / max(float(np.median(abs(np.diff(rank)))), 0.25))


def _is_discrete(distinct: FloatArray) -> bool:
    """Whether coarse columns tell the rows apart so well that the other columns must follow from them."""
    n_levels = np.array([len(np.unique(column)) for column in distinct.T])
    order = np.argsort(n_levels, kind="stable")
    n, n_cells = len(distinct), 1
    for k, j in enumerate(order, 1):
        n_cells *= int(n_levels[j])
        if n_levels[j] > n / 2 or (least_expected := min(n / 2, n**2 / (2 * n_cells))) < 2:
            break
        if n - len(np.unique(hash_rows(distinct, order[:k]))) <= least_expected / 10:
            return True
    return False


def _expected_twins(x: FloatArray, rows: IntArray) -> tuple[FloatArray, IntArray]:
    """For each of the distinct `rows`, the twins that chance would give it, and how many columns say so.

    Columns count, finest first, only until they tell the rows apart: further ones may be derived from those.
    Each is discounted for its dependence on those before it. A coarse column that ends the search does not
    count, since it and they may be functions of the same few discrete numbers.
    """
    glance = x[rows[:: max(1, len(rows) // 2000)]]
    fineness = _fineness(glance)
    expected, n_telling = np.full(len(rows), float(len(rows))), np.zeros(len(rows), np.int8)
    used: list[FloatArray] = []
    for j in np.argsort(-fineness, kind="stable")[:_MOST_COLUMNS]:
        column = x[rows, j]
        factor = max((_dependence(other, column) for other in used), default=1.0)
        if factor > len(rows) ** 0.5:
            continue
        used.append(column)
        is_last = len(used) >= 2 and _all_differ(np.column_stack(used))
        if not is_last or 2 * fineness[j] >= len(glance):
            chance = np.minimum(1, _chance_of_equal_value(column) * factor)
            expected *= chance
            n_telling += chance < 1
        if is_last:
            break
    return np.minimum(expected, 1), n_telling


def find_copies(x: FloatArray, target: FloatArray | None = None) -> IntArray | None:
    """For each row, the first of its copies; None if chance explains all rows that are identical."""
    if _all_differ(x, np.argsort(-_fineness(x[:: max(1, len(x) // 500)]), kind="stable")[:4]):
        return None
    hashes = hash_rows(x)
    if target is not None:
        hashes += hash_rows(target.astype(float).reshape(len(x), -1)) * np.uint64(3)
    _, first, kind, copies = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    if len(first) == len(x) or _is_discrete(x[first[:: max(1, len(first) // 2000)]]):
        return None
    expected, n_telling = _expected_twins(x, first)
    # One column of categories can look like any other; but chance would give some of them three rows.
    twinned = (copies > 1) & (n_telling >= (1 if copies.max() == 2 and (copies > 1).sum() >= 30 else 2))
    if np.count_nonzero(twinned) < 10:  # A few rows that recur often are default values.
        twinned &= copies <= 3
    order = np.argsort(expected, kind="stable")
    observed, mean = np.cumsum(twinned[order]), 3 * np.cumsum(expected[order]) + 1e-300
    # Chernoff's bound on the Poisson tail, among the rows that are least likely to have a twin.
    surprise = np.where(observed > mean, observed * (np.log(np.maximum(observed, 1) / mean) - 1) + mean, 0)
    if surprise.max() < np.log(100):
        return None
    suspects = np.zeros(len(first), bool)
    suspects[order[: surprise.argmax() + 1]] = True
    # Where some rows are copies, any that recurs no more often than they do may be one.
    is_copied = copies <= copies[suspects & twinned].max()
    return np.where(is_copied[kind], first[kind], np.arange(len(x)))
