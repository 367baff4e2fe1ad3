"""The settings and the arrays of a training on binned features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.boosting.binning import MAX_BINS, MISSING_BIN, bin_columns, choose_edges
from mvaflow.boosting.inputs import Sample
from mvaflow.boosting.nodes import max_nodes_of
from mvaflow.boosting.tables import SMALL_TABLE
from mvaflow.intrinsics import aligned_zeros, outer
from mvaflow.memory import require_memory
from mvaflow.parallel import thread_map

MAX_DEPTH, MAX_SYMMETRIC_DEPTH = 16, 8
CELLS = MAX_BINS + 1
GROUP = 7
"""The histograms of this many features fit in a first-level cache of 32 kB. Their bins fit in one word."""
LANES = 64
"""Events are padded, at weight 0, to a multiple of this."""
BLOCK = 2048
COPIES = 4
"""Consecutive events add to different copies of a leaf's sums, so that none waits for the one before."""

_MAX_NODES = 2**16 - 1
_ALWAYS_WHOLE = 5000
_PAIR_PERIOD, _PAIR_WORDS, _PAIR_FEATURES = 8, 2**14, 100


class Settings(NamedTuple):
    loss: int
    n_trees: int
    max_depth: int
    learning_rate: float
    min_leaf: int
    l2: float = 0.0
    subsample: float = 1.0
    max_features: float = 1.0
    max_bins: int = MAX_BINS
    quantile: float = 0.5
    patience: int = 0
    seed: int = 0
    sample_splits: bool = True
    n_scores: int = 1
    """One for each class, if there are more than two. A round has a tree for each score, in turn."""
    signed: bool = False
    """Whether any weight is negative."""
    symmetric: bool = False
    """Whether all nodes of a level share one cut."""
    pair_search: bool = False


class BinnedEvents(NamedTuple):
    """The training events and then the validation events, cut into chunks whatever the number of threads."""

    columns: IntArray
    """Features × events."""
    words: IntArray
    """Training events × groups of features: the same bins, a byte each."""
    label: IntArray
    """±1 for two classes, and the class's number for more."""
    weight: FloatArray
    score: FloatArray
    """Scores × events: f(x) for two classes, and f(x) - y for regression. For many classes it has their odds,
    in the ratios of e^f(x): a tree then multiplies one row, and no event needs an exponential."""
    pull: FloatArray
    """Minus the gradient of the weighted loss, by the score that the next tree adds to."""
    hessian: FloatArray
    cell: IntArray
    """Where the newest tree has sent each event: a leaf, or in a symmetric tree a bit for each level."""
    chunks: IntArray
    totals: FloatArray
    """For each chunk: Σ|pull| and Σ hessian; or, in validation, the loss."""
    cell_sums: FloatArray
    scratch: FloatArray
    """Chunks × 2 × the events of a block."""
    picked: IntArray
    n_training_chunks: int


class Drawn(NamedTuple):
    """The events on which the next tree's splits are searched."""

    size: IntArray
    row: IntArray
    words: IntArray
    """Groups × events."""
    bins: IntArray
    """The words as bytes."""
    pairs: IntArray
    """The pull in integers; and the hessian in integers, above `count_bits` that hold a count of 1."""
    order: IntArray
    """Events, node by node. Even and odd levels have a copy each."""
    excess: FloatArray
    weight: FloatArray
    """These two are room for finding quantiles."""
    target: float
    """How many to draw, or 0 for all."""
    out_of: int
    """The events that have a weight."""
    whole: bool
    """Whether every tree takes every event. Then only the pairs change from tree to tree."""
    count_bits: int


SPLIT = np.dtype([("gain", np.float64)] + [(name, np.int64) for name in ("feature", "bin", "missing_left")])
PAIR = np.dtype([("gain", np.float64)] + [(name, np.int64) for name in ("first", "second")])
BRANCH = np.dtype(
    [(name, np.int64) for name in ("start", "stop", "depth", "level", "slot", "feature", "group", "byte")]
    + [("child", np.uint16), ("shift", np.uint8), ("limit", np.uint8), ("step", np.float32)],
    align=True,
)
"""A growing node. Events go to child + 1 if (bin + shift) mod 256 > limit, and a leaf leads to itself.
A leaf's step adds to their scores, or multiplies their odds."""
CONTROL = np.dtype(
    [
        (name, np.int64)
        for name in ("phase", "tree", "in_batch", "first", "size", "n_jobs", "l2", "best", "over")
    ]
    + [(name, np.int64) for name in ("level", "n_cells")]
    + [
        (name, np.float64)
        for name in ("pull", "hessian", "pull_unit", "hessian_unit", "reach", "right", "wrong", "delta")
    ]
)


class Growth(NamedTuple):
    """The tree that is being grown."""

    edges: FloatArray
    groups: IntArray
    """The first feature of each group, and the number of features."""
    branches: IntArray
    jobs: IntArray
    """The siblings that are being searched."""
    parents: IntArray
    """The nodes that have just been split."""
    histograms: IntArray
    """Slots × (features × 256) × 2: sums of pairs. The larger child takes over its parent's slot."""
    allowed: BoolArray
    """Slots × features: which ones the node may cut on."""
    splits: FloatArray
    """Slots × groups: the best of each."""
    has_missing: BoolArray
    gains: FloatArray
    """Of a symmetric level. Parts of its nodes × features × where missing values go × 256."""
    merits: IntArray
    """Room for ranking one feature's cuts."""
    cuts: FloatArray
    """A symmetric tree's cut at each level; or that of the node in hand."""
    leaf_of: IntArray
    steps: FloatArray
    """These two have an entry for each cell."""
    sums: FloatArray
    """Each node's pull and hessian, from all events."""


class Pairs(NamedTuple):
    """The search for features that matter only together."""

    median: IntArray
    """The bin that best halves each feature."""
    halves: IntArray
    """Features × words, with a bit for each event that lies above that bin."""
    stride: int
    """Of every `stride` runs of 64 events, one has a word."""
    pulling: IntArray
    """Bits for the events that pull up, and for those that pull down."""
    margins: FloatArray
    found: FloatArray
    period: int
    """The search is repeated after this many trees; or never, if this is 0."""


def prepare(
    settings: Settings, samples: Sequence[Sample], threads: int
) -> tuple[BinnedEvents, Drawn, Growth, Pairs]:
    """Bin the training sample and any validation sample. Their scores and labels are left to fill."""
    x, y, weight = samples[0]
    assert weight is not None
    n, n_features = x.shape
    n_groups = min(2 * -(-n_features // (2 * GROUP)), n_features)
    groups = np.arange(n_groups + 1) * n_features // n_groups
    chunks = _chunks(n)
    n_training, n_training_chunks = chunks[-1], len(chunks) - 1
    for sample in samples[1:]:
        chunks = np.append(chunks, chunks[-1] + _chunks(len(sample[0]))[1:])
    n_all = chunks[-1]

    n_weighted = int(np.count_nonzero(weight))
    target = draw_size(n_weighted * settings.subsample, settings) if settings.sample_splits else 0.0
    capacity = int(target + 12 * target**0.5) if target else n_weighted
    max_nodes = min(max_nodes_of(capacity, settings.max_depth, settings.min_leaf), _MAX_NODES)
    n_slots = min(2 ** (settings.max_depth - 1), max_nodes // 2 + 1)
    n_cells = max(2**settings.max_depth if settings.symmetric else max_nodes, SMALL_TABLE)
    require_memory(
        sum(sample[0].nbytes for sample in samples)
        + n_all * (n_features + 8 * n_groups + 46 + 4 * settings.n_scores)
        + capacity * (8 * n_groups + 40)
        + n_slots * n_features * CELLS * 16
        + n_training_chunks * n_cells * COPIES * 16,
        f"Boosting trees of depth {settings.max_depth} on {n:,} events × {n_features:,} features",
        "Lower max_depth, or use fewer events or features.",
    )

    edges = choose_edges(x, y, weight, settings.max_bins, threads, settings.n_scores > 1)
    columns, words = (
        aligned_zeros((n_features, n_all), np.uint8),
        aligned_zeros((n_training, n_groups), np.uint64),
    )
    for sample, first in zip(samples, (0, n_training), strict=False):
        bin_columns(sample[0], edges, columns, first, threads)
    as_bytes = words.view(np.uint8)
    thread_map(
        lambda c: _pack(columns, groups, as_bytes, *chunks[c : c + 2]), range(n_training_chunks), threads
    )
    events = BinnedEvents(
        columns,
        words,
        np.ones(n_all, np.int8),
        aligned_zeros(n_all, np.float32),
        aligned_zeros((settings.n_scores, n_all), np.float32),
        aligned_zeros(n_training, np.float32),
        aligned_zeros(n_training, np.float32),
        aligned_zeros(n_all, np.uint16),
        chunks,
        np.zeros((len(chunks), 2)),
        aligned_zeros((n_training_chunks, n_cells * COPIES, 2), np.float64),
        aligned_zeros((len(chunks) - 1, 2, BLOCK), np.float32),
        np.zeros((n_training_chunks, BLOCK + 1), np.uint16),
        n_training_chunks,
    )
    drawn_words = aligned_zeros((n_groups, capacity), np.uint64)
    whole = not target and settings.subsample == 1 and n_weighted == n
    if whole:
        drawn_words[:] = words[:n].T
    drawn = Drawn(
        np.zeros(1, np.int64),
        np.arange(capacity, dtype=np.uint32),
        drawn_words,
        drawn_words.view(np.uint8),
        aligned_zeros((capacity, 2), np.int64),
        np.zeros((2, capacity), np.uint32),
        np.zeros(capacity, np.float32),
        np.zeros(capacity),
        target,
        n_weighted,
        whole,
        capacity.bit_length(),
    )
    growth = Growth(
        edges,
        groups,
        np.zeros(max_nodes, BRANCH),
        np.zeros((n_slots, 2), np.int64),
        np.zeros(n_slots, np.int64),
        aligned_zeros((n_slots, n_features * CELLS, 2), np.int64),
        np.ones((n_slots, n_features), bool),
        np.zeros((n_slots, n_groups), SPLIT),
        columns[:, :n].max(axis=1) == MISSING_BIN,
        aligned_zeros((min(1 + capacity // 20_000, 4), n_features, 2, CELLS), np.float32),
        aligned_zeros(CELLS, np.int32),
        np.zeros(settings.max_depth, SPLIT),
        np.arange(n_cells),
        aligned_zeros(n_cells, np.float32),
        np.zeros((max_nodes, 2)),
    )
    return events, drawn, growth, _pairs(columns[:, :n_training], n, settings)


def _pairs(columns: IntArray, n: int, settings: Settings) -> Pairs:
    n_features = len(columns)
    wanted = settings.pair_search and min(n_features, settings.max_depth) > 1 and settings.n_scores == 1
    stride = -(-columns.shape[1] // (LANES * _PAIR_WORDS))
    runs = columns.reshape(n_features, -1, LANES)[:, :: stride if wanted else columns.shape[1]]
    median, halves = np.zeros(n_features, np.int64), aligned_zeros(runs.shape[:2], np.int64)
    for f in range(n_features if wanted else 0):
        below = np.bincount(columns[f, : n : n // 4096 + 1], minlength=CELLS).cumsum()
        median[f] = np.argmin(abs(2 * below[:-1] - below[-1]))
        halves[f] = np.packbits(runs[f] > np.uint8(median[f]), bitorder="little").view(np.int64)
    return Pairs(
        median,
        halves,
        stride,
        aligned_zeros((2, runs.shape[1]), np.int64),
        aligned_zeros(2 * LANES, np.float32),
        np.zeros(_PAIR_PERIOD, PAIR),
        # The work grows with the square of the features, and a tree's only in proportion to them.
        _PAIR_PERIOD * (1 + n_features // _PAIR_FEATURES) if wanted else 0,
    )


def draw_size(n: float, settings: Settings) -> float:
    """On how many of n events a tree's splits are searched, or 0 for all: half of them, and at most 160 √n.

    That limit grows as √(depth/3) for deeper trees, whose last splits rest on fewer events. It shrinks for
    many classes, down to a quarter, since each tree is about one of them.
    A leaf needs `min_leaf` drawn events, so the draw grows until that is at most 1/200 of it.
    A symmetric tree judges each cut on the whole draw. So its limit does not grow with its depth,
    `min_leaf` may be 1/50 of the draw, and small samples are drawn from too.
    """
    if settings.symmetric:
        deeper, leaves, fewest = 1.0, 50.0, 0
    else:
        deeper, leaves, fewest = max(settings.max_depth / 3, 1), 200.0, _ALWAYS_WHOLE
    most = 160 * (n * deeper) ** 0.5
    size = max(min(n / 2, most * min(max(1.5 / settings.n_scores, 0.25), 1)), leaves * settings.min_leaf)
    return size if n > fewest and size < 0.7 * n else 0.0


def _chunks(n: int) -> IntArray:
    rows = -(-n // LANES)
    count = min(4 * min(1 + n // 2**16, 32), rows)
    return np.arange(count + 1) * rows // count * LANES


@outer
def _pack(columns: IntArray, groups: IntArray, as_bytes: IntArray, first: int, stop: int) -> None:
    for start in range(first, stop, LANES):
        rows = as_bytes[start:]
        for group in range(len(groups) - 1):
            for f in range(groups[group], groups[group + 1]):
                bins, place = columns[f, start:], np.uint64(8 * group + f - groups[group])
                for i in range(LANES):
                    rows[i, place] = bins[i]
