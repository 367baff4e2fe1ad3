"""The same event in both classes, or on both sides of a split."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import combinations, groupby

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.errors import InputError, blamed_on
from mvaflow.events.description import TiedRows
from mvaflow.events.loading import Origin
from mvaflow.events.row_hashes import hash_columns
from mvaflow.events.sample import Events
from mvaflow.events.ties.equal_rows import earliest_equal, repeats
from mvaflow.events.ties.groups import Groups
from mvaflow.events.ties.repeated_files import LIST_ONCE, refuse_repeated_file
from mvaflow.events.weighting.sweights import differ_in_shape, tell_classes_apart

_MANY_ROWS = 10


def _with_equal_content(origins: Sequence[Origin]) -> list[list[Origin]]:
    by_content = defaultdict(list)
    for origin in origins:
        if origin.content is not None and len(origin.entries):
            by_content[origin.content, origin.tree].append(origin)
    return list(by_content.values())


def first_rows(
    origins: Sequence[Origin], weight: FloatArray | None = None, is_reweighted: bool = False
) -> IntArray:
    """For each row, the first that has the same entry of the same file, or of a copy of it.

    An entry may be selected twice only for different classes, with a `weight` that tells them apart, or for
    the two sides of a reweighting, with weights that differ.
    """
    differ = differ_in_shape if is_reweighted else tell_classes_apart
    ends = np.cumsum([0, *(len(origin.entries) for origin in origins)])
    starts, first = dict(zip(map(id, origins), ends, strict=False)), np.arange(ends[-1])
    for same in _with_equal_content(origins):
        for a, b in combinations(same, 2):
            _, in_a, in_b = np.intersect1d(a.entries, b.entries, assume_unique=True, return_indices=True)
            in_a, in_b, n = starts[id(a)] + in_a, starts[id(b)] + in_b, len(in_a)
            are_classes = a.sample.side != b.sample.side
            if not n or (are_classes and weight is not None and differ(weight[in_a], weight[in_b])):
                first[in_b] = first[in_a]
                continue
            events = f"{n:,} events of {a.source}" + f" and of its copy {b.source}" * (a.source != b.source)
            if a.sample is not b.sample:
                raise InputError(
                    f"The same {events} are in both {a.sample.name} and {b.sample.name}. "
                    "Give the two samples selections that no event passes both of"
                    + ", or weights that tell them apart, such as sWeights" * are_classes
                    + "."
                )
            if a.for_testing != b.for_testing:
                raise InputError(f"{a.sample.name}: the same {events} are in both files and test_files.")
            raise InputError(
                f"{a.sample.name}: the same {events} are listed twice, which would leak across the split."
            )
    return first


def file_numbers(origins: Sequence[Origin]) -> IntArray:
    """Each row's place among the `origins`."""
    return np.repeat(np.arange(len(origins), dtype=np.int32), [len(origin.entries) for origin in origins])


def locate_row(origins: Sequence[Origin], row: int) -> str:
    ends = np.cumsum([len(origin.entries) for origin in origins])
    index = int(np.searchsorted(ends, row, side="right"))
    return origins[index].locate(row - ends[index] + len(origins[index].entries))


def refuse_scattered_candidates(events: Events, origins: Sequence[Origin]) -> None:
    """Each file has chosen its best entries by itself."""
    if not origins[0].sample.cut_flow.candidates.event_id:
        return
    earliest = earliest_equal(hash_columns([*events.spectators.values(), events.sample]))
    for row in repeats(earliest)[:1]:
        first, second = locate_row(origins, earliest[row]), locate_row(origins, row)
        raise InputError(
            f"best: {first} and {second} have the same event_id. If they are different collisions, add a "
            "column that tells them apart to event_id. If not, put a collision's candidates in one file."
        )


def refuse_merged_files(events: Events, origins: Sequence[Origin]) -> None:
    """A sample's file that is made of its other files, or is a part of one."""
    start = 0
    for name, of_sample in groupby(origins, key=lambda origin: origin.sample.name):
        own = list(of_sample)
        rows = slice(start, start := start + sum(len(origin.entries) for origin in own))
        if len(own) > 1:
            columns = [events.x[rows], events.raw_weight[rows], *([] if events.labels else [events.y[rows]])]
            with blamed_on(name):
                refuse_repeated_file(columns, file_numbers(own), partial(locate_row, own))


def refuse_files_that_count_twice(events: Events, groups: Groups, origins: Sequence[Origin]) -> None:
    """A file that is mostly copies of a sample's other files raises its yield, unless the scale makes up."""
    pairs = [np.array([ties.earlier, ties.later]) for ties in groups.ties if ties.bond == "copies"]
    if not pairs or not events.weights_are_yields:
        return
    sizes = np.array([len(origin.entries) for origin in origins])
    file, rows = file_numbers(origins), np.hstack(pairs)
    weight = events.weight[rows]
    counts_twice = np.isclose(weight[0], weight[1], atol=0) & np.equal(*events.sample[rows])
    rows = rows[:, counts_twice & np.not_equal(*file[rows])]
    n_repeated = np.bincount(file[np.unique(rows)], minlength=len(origins))
    for index in np.flatnonzero((2 * n_repeated > sizes) & (n_repeated >= _MANY_ROWS)).tolist():
        sample = origins[index].sample
        if not sample.options.is_normalised or isinstance(sample.options.sum_of_weights, float):
            first, second = (locate_row(origins, row) for row in rows.T[(file[rows] == index).any(axis=0)][0])
            raise InputError(
                f"{sample.name}: {n_repeated[index]:,} events of {origins[index].source} are in another file "
                f"too, and would count twice in the yield. One is at {first} and at {second}. {LIST_ONCE}"
            )


def refuse_groups_on_both_sides(
    groups: Groups, side: IntArray, origins: Sequence[Origin], has_test_files: bool
) -> None:
    """`side` says where each row is tested. Only `test_files` and `fold_by` can tear a group apart."""
    for ties in groups.ties:
        torn = np.flatnonzero(side[ties.earlier] != side[ties.later])
        if len(torn) <= ties.by_chance * len(ties.later):
            continue
        if has_test_files:
            remedy = (
                "The training and test files overlap. Remove the overlap, or list them all under 'files'."
            )
        elif ties.bond == "collision":
            remedy = "Make fold_by a formula of the whole event."
        elif ties.bond == "event_id":
            remedy = "Make fold_by a formula of the event_id columns."
        elif ties.bond == "event_number":
            remedy = "Fold by that number. If it starts anew in merged files, give a unique one as event_id."
        else:
            remedy = "Leave out fold_by, and the folds will keep such rows together."
        if ties.bond == "shared_values":
            remedy += " If they are different collisions, remove these features, by which a model knows them."
        why = TiedRows(ties.bond, ties.columns, len(torn)).why
        first, second = (locate_row(origins, rows[torn[0]]) for rows in (ties.earlier, ties.later))
        raise InputError(
            f"{len(np.unique(groups.leader[ties.later[torn]])):,} events are on both sides of the split with "
            f"{why}, such as {first} and {second}. {remedy}"
        )
