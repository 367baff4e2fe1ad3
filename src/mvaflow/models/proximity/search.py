"""Nearest neighbours in a k-d tree whose leaves are wide enough for vector instructions.

The tree is complete: node i has the children 2i + 1 and 2i + 2, and all leaves have one size.
"""

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.compiled import kernel
from mvaflow.intrinsics import inner
from mvaflow.models.proximity.gaussians import VECTORISED, squared_distances

LEAF = 128
SEARCHED = 16_384
"""A search ends after this many points, nearest leaves first. With few features it ends long before, and is
exact. With many, a tree cannot prune, and an exact search would cost the square of the sample's size."""
_FAR = np.finfo(np.float32).max
_EDGE = 1 - 1e-5
"""Leaves the farthest neighbour a trace of weight, for when all are equally far."""


def distinct_rows(z: FloatArray) -> tuple[IntArray, IntArray]:
    """One row number for each distinct float32 row, and each row's index among those."""
    factors = np.random.default_rng(0).integers(2**63, size=z.shape[1], dtype=np.uint64) * 2 + 1
    order = np.argsort(np.einsum("ij,j->i", z.view(np.uint32), factors))
    ordered = z[order]
    new = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    index = np.empty(len(z), np.intp)
    index[order] = np.cumsum(new) - 1
    return order[new], index


def leaf_rows(z: FloatArray) -> IntArray:
    """Row numbers, leaves × places, after halving at the median of the widest feature again and again.

    Numbers from len(z) up fill the spare places; they stand for the row of that number modulo len(z).
    """
    depth = (max(len(z) - 1, 1) // LEAF).bit_length()
    size = -(-len(z) // (16 << depth)) * 16
    rows = np.arange(size << depth)[None]
    for _ in range(depth):
        real = rows % len(z)
        widest = z[real[:, :: max(1, rows.shape[1] // 32)]].var(axis=1).argmax(axis=1)
        halves = np.argpartition(z[real, widest[:, None]], rows.shape[1] // 2, axis=1)
        rows = np.take_along_axis(rows, halves, axis=1).reshape(2 * len(rows), -1)
    return rows


def bounding_boxes(points: FloatArray) -> FloatArray:
    """Nodes × (lower, upper) × features, for points that are leaves × features × places."""
    levels = [np.stack([points.min(axis=2), points.max(axis=2)], axis=1)]
    while len(below := levels[0]) > 1:
        pairs = below.reshape(-1, 2, *below.shape[1:])
        levels.insert(0, np.stack([pairs[:, :, 0].min(axis=1), pairs[:, :, 1].max(axis=1)], axis=1))
    return np.concatenate(levels)


@kernel(fastmath=VECTORISED, _nrt=False)
def _gap(point: FloatArray, boxes: FloatArray, node: int) -> np.float32:
    """A lower bound on the squared distance to a node's points, safe against rounding."""
    total = np.float32(0)
    for j in range(len(point)):
        step = max(boxes[node, 0, j] - point[j], point[j] - boxes[node, 1, j], np.float32(0))
        total += step * step
    return total * np.float32(0.9999)


@inner
def _radius(distances: FloatArray, counts: IntArray, k: int) -> np.float32:
    """The least distance within which there are k events, or the greatest of all if there are fewer.

    Bisection on the floats' bits: counting vectorises, and has none of a heap's mispredicted branches.
    """
    bits = distances.view(np.int32)
    low = high = bits[0]
    for i in range(len(bits)):
        low, high = min(low, bits[i]), max(high, bits[i])
    while low < high:
        middle, inside = np.int32(low + (high - low) // 2), np.int32(0)
        for i in range(len(bits)):
            inside = np.int32(inside + (counts[i] & -np.int32(bits[i] <= middle)))
        if inside == k:
            high = np.int32(0)
            for i in range(len(bits)):
                high = max(high, np.int32(bits[i] & -np.int32(bits[i] <= middle)))
            break
        if inside > k:
            high = middle
        else:
            low = np.int32(middle + 1)
    return np.int32(high).view(np.float32)


@inner
def _keep_within(
    radius: np.float32, distances: FloatArray, counts: IntArray, places: IntArray, n: int
) -> int:
    kept = np.uint64(0)
    for i in range(n):
        distance = distances[i]
        distances[kept], counts[kept], places[kept] = distance, counts[i], places[i]
        kept += np.uint64(distance <= radius)
    return int(np.int64(kept))


@inner
def _wait(waiting: IntArray, n: int, gap: np.float32, node: int) -> None:
    """Adds a node to the first `n` entries, which descend by gap. The gap's bits lead the node's number."""
    entry = np.int64(np.float32(gap).view(np.int32)) << 32 | node
    while n > 0 and waiting[n - 1] < entry:
        waiting[n] = waiting[n - 1]
        n -= 1
    waiting[n] = entry


@inner
def _gather(
    point: FloatArray,
    tree: tuple[FloatArray, FloatArray, IntArray],
    k: int,
    found: tuple[FloatArray, IntArray, IntArray],
    scratch: tuple[FloatArray, BoolArray, IntArray, IntArray],
) -> int:
    """Put the k nearest events' points, and some others, at the start of `found`. Returns their number."""
    points, boxes, multiplicity = tree
    distances, counts, places = found
    squares, is_near, any_of_eight, waiting = scratch
    first_leaf, size = len(points) - 1, points.shape[2]
    radius, n, searched, crowded = _FAR, 0, 0, k
    waiting[0], n_waiting = 0, 1
    while n_waiting and searched + size <= len(distances):
        n_waiting -= 1
        gap, node = np.int32(waiting[n_waiting] >> 32).view(np.float32), waiting[n_waiting] & 0xFFFFFFFF
        if gap > radius:
            break
        while node < first_leaf and gap <= radius:
            left, right = _gap(point, boxes, 2 * node + 1), _gap(point, boxes, 2 * node + 2)
            if max(left, right) <= radius:
                _wait(waiting, n_waiting, max(left, right), 2 * node + 1 + (left <= right))
                n_waiting += 1
            gap, node = min(left, right), 2 * node + 2 - (left <= right)
        if gap > radius:
            continue
        start, searched, end = (node - first_leaf) * size, searched + size, np.uint64(n)
        squared_distances(point, points[node - first_leaf], squares)
        here = multiplicity[start : start + size]
        for i in range(size):
            is_near[i] = (squares[i] <= radius) & (here[i] > 0)
        for eighth in range(len(any_of_eight)):
            if any_of_eight[eighth]:
                for i in range(np.uint64(8 * eighth), np.uint64(min(8 * eighth + 8, size))):
                    distances[end], counts[end], places[end] = squares[i], here[i], np.uint64(start) + i
                    end += np.uint64(is_near[i])
        n = int(np.int64(end))
        if n >= crowded:
            radius = _radius(distances[:n], counts, k)
            n = _keep_within(radius, distances, counts, places, n)
            crowded = n + n // 2 + 8
    return n


@kernel
def neighbour_means(
    z: FloatArray, tree: tuple[FloatArray, FloatArray, IntArray], sums: FloatArray, ks: IntArray, taper: bool
) -> FloatArray:
    """Σ u w y / Σ u w over each event's k nearest neighbours and their ties, events × ks. `ks` ascends.

    `tree` is (points, boxes, events at each place), and `sums` has Σ w and Σ w y at each place. With
    `taper`, u = 1 − (d / d_k)²; otherwise u = 1.
    """
    room = max(SEARCHED, 8 * ks[-1], tree[0].shape[2])
    distances, counts, places = (
        np.empty(room, np.float32),
        np.empty(room, np.int32),
        np.empty(room, np.uint32),
    )
    is_near = np.zeros(-(-tree[0].shape[2] // 8) * 8, np.bool_)
    waiting = np.empty(len(tree[0]), np.int64)
    scratch = np.empty(tree[0].shape[2], np.float32), is_near, is_near.view(np.uint64), waiting
    means = np.full((len(z), len(ks)), np.nan)
    for event in range(len(z)):
        n = _gather(z[event], tree, ks[-1], (distances, counts, places), scratch)
        for column in range(len(ks) - 1 if n else -1, -1, -1):
            radius = _radius(distances[:n], counts, ks[column])
            n = _keep_within(radius, distances, counts, places, n)
            slope = _EDGE / radius if taper and radius > 0 else 0.0
            weight = value = 0.0
            for i in range(n):
                share = 1 - slope * distances[i]
                weight += share * sums[places[i], 0]
                value += share * sums[places[i], 1]
            means[event, column] = value / weight
    return means
