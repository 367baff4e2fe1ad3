"""A sample's `sum_of_weights` as a number or a branch, and whether it can be the sum of its weights."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.sources import Sample, names_in
from mvaflow.errors import InputError
from mvaflow.events.columns import is_jagged
from mvaflow.events.names import GENERATOR_WEIGHT, PLAIN_WEIGHT
from mvaflow.events.pieces import storable
from mvaflow.events.readers import InputTable, open_table
from mvaflow.events.weighting.generator_weights import sum_over_collisions
from mvaflow.formulas import Formula
from mvaflow.formulas.definitions import Definitions
from mvaflow.formulas.graph import Node, named, reached
from mvaflow.remote.files import File

_COUNT = re.compile(r"count|entries|^n_?(events?|evts?|gen)", re.IGNORECASE)
_WEIGHTED = re.compile(r"sum_?w|weight|wgt", re.IGNORECASE)
_MARGIN = 2
"""A skim that removes negative weights raises their sum, but not by this factor."""


@storable
@dataclass(frozen=True)
class BranchSum:
    """One file's share of a `sum_of_weights` that is a branch."""

    total: float
    is_filled: bool


def branch_sum(
    name: str, options: Sample, path: File | None, events_tree: str | None, definitions: Definitions
) -> BranchSum | None:
    if path is None or not isinstance(options.sum_of_weights, str) or options.sum_of_weights == "unskimmed":
        return None
    values = _branch(name, options, path, events_tree, names_in([options.weight], definitions))
    return BranchSum(float(values.sum()), bool(values.any()))


def given_sum(name: str, options: Sample, files: Mapping[File | None, tuple[int, BranchSum | None]]) -> float:
    """The number, or the branch summed over all files, including those whose skim left no event.

    `files` has the selected events and the share of each.
    """
    total = options.sum_of_weights or 0.0
    if isinstance(total, str):
        for path, (n_selected, part) in files.items():
            if n_selected and part and not part.is_filled:
                raise InputError(f"{name}: {path} has events, but its {total} is empty or zero.")
        total = math.fsum(part.total for _, part in files.values() if part)
    if options.weight is None and (n_events := sum(n for n, _ in files.values())) > _MARGIN * total > 0:
        raise InputError(
            f"{name} has {n_events:,} events without a weight, but its sum_of_weights is only {total:.10g}. "
            "Give the generator's weight as 'weight', or write 'weight: 1' if that is meant."
        )
    if options.weight is None and not total.is_integer():
        raise InputError(
            f"{name} has no weight, but its sum_of_weights, {total:.10g}, is no count of events. Give the "
            "generator's weight as 'weight', or write 'weight: 1' if that is meant."
        )
    return total


def _branch(
    name: str, options: Sample, path: File, events_tree: str | None, in_weight: list[str]
) -> FloatArray:
    tree, _, branch = str(options.sum_of_weights).rpartition("/")
    with open_table(path, tree) as table:
        if table.n_rows == 0:
            return np.empty(0)
        parts = [chunk.columns[branch] for chunk in table.chunks([branch])]
    if is_jagged(parts[0]):
        raise InputError(
            f"{name}: sum_of_weights is {branch}, which is a list in {table.source}. It needs a branch with "
            "one number in each entry, such as genEventSumw."
        )
    values = np.concatenate(parts).astype(float)
    is_weight = branch in in_weight or GENERATOR_WEIGHT.fullmatch(branch)
    if table.tree == events_tree and not is_weight:
        repeats = (values[1:] == values[:-1]) & (values[1:] != 0)
        if 2 * np.count_nonzero(repeats) >= len(values):
            raise InputError(
                f"{name}: sum_of_weights would add up {branch} over the {len(values):,} events of "
                f"{table.source}, where it repeats the total {values[1:][repeats][0]:.10g}. Give the total "
                "of the sample's files as a number."
            )
    return values


def require_matching_weight(
    name: str, options: Sample, table: InputTable, definitions: Definitions, event_id: Sequence[str]
) -> None:
    """The events are weighted if the sum is one of weights, and unweighted if it is a count."""
    weight = definitions.parse(options.weight or "1")
    given, used = options.sum_of_weights, weight.names
    if given is None:
        return
    if given == "unskimmed":
        summed = definitions.parse(options.generator_weight or "1")
        if not options.weight and not options.generate and any(_weights(table, c) for c in summed.names):
            raise InputError(f"{name} has a generator_weight but no weight. Write 'weight: {summed.text}'.")
        return
    branch = given.rpartition("/")[2] if isinstance(given, str) else ""
    is_count = bool(_COUNT.search(branch)) and not _WEIGHTED.search(branch)
    for column in filter(GENERATOR_WEIGHT.fullmatch, used if is_count or not branch else ()):
        if not (found := _weights(table, column)):
            continue
        is_factor = _is_factor(column, weight.root)
        if is_count and (is_factor or found.has_negative):
            raise InputError(
                f"{name}: sum_of_weights is {given}, a count of events, but the events are weighted by "
                f"{column}. Give the sum of {column}, such as Runs/genEventSumw."
            )
        # A sum of 1 says that another factor of the weight normalises it.
        if is_factor and isinstance(given, float) and given != 1 and found.total > _MARGIN * given:
            total = sum_over_collisions(
                table, Formula.of_name(column), list(map(definitions.parse, event_id))
            )
            if total > _MARGIN * given:
                raise InputError(
                    f"{name}: sum_of_weights is {given:.10g}, but {column} sums to {total:.10g} in "
                    f"{table.source} alone. Give the sum of {column} before any skim, and no count of events."
                    + " If a collision has several rows, give 'event_id'."
                    * (not event_id)
                )
    if is_count:
        return
    may_be_count = isinstance(given, float) and given.is_integer()
    for column in table.columns:
        is_generators = GENERATOR_WEIGHT.fullmatch(column)
        if options.weight is None:
            is_weight = is_generators or (not may_be_count and PLAIN_WEIGHT.fullmatch(column))
            if is_weight and _weights(table, column):
                raise InputError(
                    f"{name} has a sum_of_weights but no weight, although {table.source} has weights in "
                    f"{column}. Write 'weight: {column}', or 'weight: 1' if the sum is a count of events."
                )
        elif is_generators and branch.startswith("gen") and _lacks(column, used, table):
            raise InputError(
                f"{name}: sum_of_weights is {given}, but the weight lacks the generator's. Write "
                f"'weight: {column} * ({options.weight})'."
            )


@dataclass(frozen=True)
class _Weights:
    total: float
    mean_size: float
    has_negative: bool


def _weights(table: InputTable, column: str) -> _Weights | None:
    """None unless the column holds weights other than 1."""
    if column not in table or not table.is_plain(table.aliases.get(column, column)):
        return None
    sums = np.zeros(5)
    for chunk in table.chunks([column]):
        values = chunk.columns[column].astype(float)
        sums += (
            np.nansum(values),
            np.nansum(abs(values)),
            len(values),
            (values < 0).sum(),
            (values != 1).sum(),
        )
    total, size, n_events, n_negative, n_weighted = sums
    return _Weights(total, size / n_events, bool(n_negative)) if n_weighted else None


def _is_factor(column: str, weight: Node) -> bool:
    """Whether the weight is proportional to the column, as its sign is not."""
    return named(column) in reached(weight, lambda part: part.op != "*")


def _lacks(generator_weight: str, used: Sequence[str], table: InputTable) -> bool:
    """Whether the weight's columns are all near 1, as scale factors are, and the generator's is far off."""
    if not used or any(map(GENERATOR_WEIGHT.fullmatch, used)):
        return False
    found = _weights(table, generator_weight)
    if not found or 1 / _MARGIN**2 < found.mean_size < _MARGIN**2:
        return False
    factors = [_weights(table, column) for column in used]
    return all(factor and 1 / _MARGIN < factor.mean_size < _MARGIN for factor in factors)
