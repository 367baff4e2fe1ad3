"""The counts of a curve fit's histogram."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.events.candidates import Candidates
from mvaflow.events.readers import file_format
from mvaflow.events.readers.table import choose_tree, reading
from mvaflow.events.ties.repeated_files import LIST_ONCE
from mvaflow.formulas import Formula, parse
from mvaflow.metrics.sampling import Sampling
from mvaflow.pipeline.job import Job
from mvaflow.remote.files import File, file_in
from mvaflow.studies.curve_fits.histogram_options import Histogram
from mvaflow.studies.shared.binning import bins_of
from mvaflow.studies.shared.fits.tables import opened, read_rows, refuse_repeats

_NEAR_AN_END = 30
_TELLING_BINS = 5  # Fewer filled bins can be equal by chance.
_MOST_PARTS = 100
_TOO_MANY_TO_MISS = 15  # Chance gives none of so many events in one of three million experiments.


@dataclass(frozen=True)
class Counts:
    edges: FloatArray
    counts: FloatArray
    variances: FloatArray
    absolute: FloatArray | None = None
    """Σw, Σw² and Σ|w| of each bin."""
    n_missing: int = 0
    """Selected events that have no value to fill."""
    inflation: float = 1.0
    """The factor in the variances for collisions with elements in several bins."""
    empty_ends: tuple[tuple[float, float], ...] = ()
    """Where the events stop abruptly inside the range: the outermost value, and the range's end beyond it."""


def read_counts(options: Histogram, job: Job) -> Counts:
    if options.name is not None:
        return _from_histograms(options, options.name, job)
    if isinstance(options.bins, list):
        edges = np.array(options.bins)
    else:
        assert options.range is not None
        # In decimals, so that an edge at 0.3 is the same number as a value that a file gives as 0.3.
        low, high = (Decimal(repr(end)) for end in options.range)
        n = options.bins or len(options.counts or ())
        edges = np.array([float(low + (high - low) * i / n) for i in range(n + 1)])
    if options.counts is not None:
        return Counts(edges, np.array(options.counts, float), np.array(options.counts, float))
    of, weight_text = options.of or "", options.weight or "1"
    with opened(job, options.files or (), options, options.friends) as tables:
        candidates = Candidates.of(options, parse, options.selection)
        if cuts := _cuts_on(parse(of), options.selection):
            _refuse_gaps(
                read_rows(tables, [], [of, *cuts], Candidates(candidates.for_each)).values, of, cuts, edges
            )
        rows = read_rows(tables, options.selection, [of, weight_text], candidates)
        rows.refuse_repeated_file()
        inside = np.flatnonzero((edges[0] <= rows.values[of]) & (rows.values[of] <= edges[-1]))
        x, weight = rows.values[of][inside], rows.values[weight_text][inside]
        if (bad := np.flatnonzero(~np.isfinite(weight))).size:
            raise InputError(f"{rows.locate(inside[bad[0]])}: the weight {weight_text} is {weight[bad[0]]}.")
    values = rows.values[of][np.isfinite(rows.values[of])]
    if len(values) and not len(x):
        raise InputError(
            f"the histogram holds 0 events between {edges[0]:g} and {edges[-1]:g}, since {of} runs from "
            f"{values.min():g} to {values.max():g}."
        )
    bins = bins_of(x, edges)
    inflation = 1.0
    if options.for_each and len(bins):
        sampling = Sampling(weight, rows.entry[inside] * len(tables) + rows.table[inside])
        bins, weight = sampling.by_collision_in(bins, weight)
        # A fit takes its bins for independent. With this factor, their total has its true variance.
        inflation = max(1.0, sampling.variance(sampling.weight) / (np.square(weight).sum() or 1.0))
    total, squares, absolute = (
        np.bincount(bins, w, len(edges) - 1) for w in (weight, weight**2, abs(weight))
    )
    n_missing = int(np.isnan(rows.values[of]).sum())
    return Counts(
        edges, total, inflation * squares, absolute, n_missing, inflation, tuple(_empty_ends(values, edges))
    )


def _empty_ends(values: FloatArray, edges: FloatArray) -> Iterator[tuple[float, float]]:
    if len(values) <= 2 * _NEAR_AN_END:
        return
    for sign, end in (1, edges[0]), (-1, edges[-1]):
        inward = sign * values
        first, middle, last = np.partition(inward, ranks := [0, _NEAR_AN_END, 2 * _NEAR_AN_END])[ranks]
        # Rounded values stand for all those around them, so they reach one step further.
        reach = first - (inward[inward > first].min(initial=np.inf) - first)
        # The outer group spreads as far as the inner one at a cut, and about six times as far in a tail.
        if reach > sign * end and middle - first <= 2 * (last - middle):
            yield sign * reach, end


def refuse_empty_ends(filled: Counts, variable: str, density: Callable[[FloatArray], FloatArray]) -> None:
    """A file is often cut to a window. The fit would take the emptiness around it for a measurement."""
    for outermost, end in filled.empty_ends:
        assert filled.absolute is not None
        low, high = sorted((outermost, end))
        grid = np.linspace(low, high, 1000)
        weight = filled.variances.sum() / filled.absolute.sum()
        if density(grid).mean() * (high - low) / weight > _TOO_MANY_TO_MISS:
            raise InputError(
                f"the events stop abruptly at {variable} = {outermost:.5g}, but the range goes on to "
                f"{end:g}, and the model expects events there. The files seem to be cut, so narrow the range."
            )


def _cuts_on(filled: Formula, selection: Sequence[str]) -> list[Formula]:
    """The conditions of the selection that depend on nothing but what is filled."""
    cuts, waiting = [], [parse(text) for text in selection]
    while waiting:
        if (cut := waiting.pop()).root.op in ("and", "&"):
            waiting += [Formula(cut.text, part) for part in cut.root.args]
        elif cut.substitute({filled: "`filled"}).names == ("`filled",):
            cuts.append(cut)
    return cuts


def _refuse_gaps(values: Mapping[Any, FloatArray], of: str, cuts: list[Formula], edges: FloatArray) -> None:
    """The fit would take a bin that a cut has emptied for a measurement of few events."""
    for cut in cuts:
        lost = values[of][(values[cut] == 0) & (edges[0] < values[of]) & (values[of] < edges[-1])]
        if lost.size:
            raise InputError(
                f"the selection {cut.text!r} removes events with {of} between {lost.min():g} and "
                f"{lost.max():g}, where the model would still expect them. Narrow the histogram's range "
                "instead; to leave a gap, fit the other bins' counts as 'data' with 'sigma: sqrt(y)'."
            )


def _from_histograms(options: Histogram, name: str, job: Job) -> Counts:
    files = options.files or []
    parts = [_read_th1(file_in(job.folder, file), name) for file in files]
    refuse_repeats(job, files, lambda i: bool(parts[i].counts.any()))
    edges = parts[0].edges
    for file, part in zip(files, parts, strict=True):
        if not np.array_equal(part.edges, edges):
            raise InputError(f"{name} has other bins in {file} than in {files[0]}, so they cannot be added.")
    _refuse_merged_histogram(name, dict(zip(files, parts, strict=True)))
    low, high = options.range or (edges[0], edges[-1])
    slack = 1e-6 * np.diff(edges).min()
    within = np.flatnonzero((edges >= low - slack) & (edges <= high + slack))
    if len(within) < 2:
        raise InputError(
            f"no bin of {name}, which goes from {edges[0]:g} to {edges[-1]:g}, lies in the range."
        )
    counts, variances = np.sum([(part.counts, part.variances) for part in parts], axis=0)[:, within[:-1]]
    return Counts(edges[within], counts, variances)


def _refuse_merged_histogram(name: str, parts: Mapping[str, Counts]) -> None:
    files = sorted(parts, key=lambda file: np.abs(parts[file].counts).sum())
    counts = np.array([parts[file].counts for file in files])
    for i, (file, own) in enumerate(zip(files, counts, strict=True)):
        if (n_filled := int(np.count_nonzero(own))) < _TELLING_BINS:
            continue
        is_sum = np.allclose(2 * own, counts.sum(axis=0), 1e-6, 0) if i == len(files) - 1 else False
        # With as many files as bins, some of them would add up to it by chance.
        if not is_sum and 0 < i <= min(n_filled - 2 * _TELLING_BINS, _MOST_PARTS):
            is_part = np.linalg.lstsq(counts[:i].T, own)[0] > 0.5
            is_sum = np.allclose(own, counts[:i][is_part].sum(axis=0), 1e-6, 0)
        if is_sum:
            raise InputError(
                f"{name} in {file} is the sum of those in other files, so its events would count twice. "
                f"{LIST_ONCE}"
            )


def _read_th1(path: File, name: str) -> Counts:
    from mvaflow.events.readers.root import open_root

    if file_format(path) != "ROOT":
        raise InputError(f"{path} is no ROOT file, so it has no histogram {name}. For events, give 'of'.")
    with reading(path, "ROOT"), open_root(path) as opened_file:
        file = opened_file.root_directory
        found = [key for key, kind in file.classnames(cycle=False).items() if kind.startswith("TH1")]
        histogram = file[choose_tree(path, name, found, "one-dimensional histogram")]
        # Without sums of squared weights, the variances are the contents.
        sums = (np.array(each, float) for each in (histogram.values(), histogram.variances()))
        return Counts(np.array(histogram.axis().edges(), float), next(sums), next(sums))
