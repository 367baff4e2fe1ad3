"""The node records that the growers write, and the loop that collects them into a forest."""

from collections.abc import Callable

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.boosting.forest import LEAF, Forest
from mvaflow.memory import require_memory
from mvaflow.progress import progress

NODE = np.dtype(
    [
        ("threshold", np.float64),
        ("value", np.float64),
        ("gain", np.float64),
        ("feature", np.int32),
        ("left", np.int32),
        ("missing_left", np.bool_),
    ],
    align=True,
)
"""As in a Forest, but `left` counts from the tree's root."""

_STEPS_PER_BATCH = 5e8
_NODES_PER_BATCH = 2**18


def to_forest(nodes: FloatArray, sizes: IntArray, offset: float = 0.0) -> Forest:
    """The forest of consecutive trees with `sizes` nodes each."""
    roots = (np.cumsum(sizes) - sizes).astype(np.int32)
    splits = nodes["feature"] != LEAF
    return Forest(
        roots,
        nodes["feature"].copy(),
        np.where(splits, nodes["threshold"], 0.0),
        nodes["missing_left"] & splits,
        np.where(splits, nodes["left"] + np.repeat(roots, sizes), np.int32(LEAF)),
        nodes["value"].copy(),
        offset,
    )


def to_forests(nodes: FloatArray, sizes: IntArray, offsets: FloatArray) -> tuple[Forest, ...]:
    """A forest for each of the offsets. The trees belong to them in turn."""
    n = len(offsets)
    owner = np.repeat(np.arange(len(sizes)) % n, sizes)
    return tuple(to_forest(nodes.compress(owner == k), sizes[k::n], float(offsets[k])) for k in range(n))


def gain_shares(nodes: FloatArray, n_features: int) -> FloatArray:
    splits = nodes["feature"] != LEAF
    gains = np.bincount(nodes["feature"][splits], nodes["gain"][splits], n_features)
    return gains / (gains.sum() or 1.0)


def grow_in_batches(
    grow: Callable[[FloatArray, IntArray], bool], n_trees: int, max_nodes: int, steps_per_tree: float
) -> tuple[FloatArray, IntArray]:
    """All nodes, and each tree's size. `grow(nodes, sizes)` fills a batch, and says whether to go on.

    A batch takes a fraction of a second, so that progress shows and Ctrl-C is heard.
    """
    require_memory(
        3 * n_trees * max_nodes * NODE.itemsize,
        f"A forest of {n_trees:,} trees",
        "Lower n_estimators or max_depth.",
    )
    batch = int(max(min(_STEPS_PER_BATCH / steps_per_tree, _NODES_PER_BATCH / max_nodes), 1))
    all_nodes, all_sizes = [], []
    with progress("Boosting", n_trees) as advance:
        for done in range(0, n_trees, batch):
            sizes = np.zeros(min(batch, n_trees - done), np.int64)
            nodes = np.zeros((len(sizes), max_nodes), NODE)
            going_on = grow(nodes, sizes)
            all_nodes.append(nodes.ravel().compress((np.arange(max_nodes) < sizes[:, None]).ravel()))
            all_sizes.append(sizes[sizes > 0])
            advance(len(sizes))
            if not going_on:
                break
    return np.concatenate(all_nodes), np.concatenate(all_sizes)


def max_nodes_of(n_events: int, max_depth: int, min_samples_leaf: int) -> int:
    return 2 * max(min(2 ** min(max_depth, 40), n_events // min_samples_leaf), 1) - 1
