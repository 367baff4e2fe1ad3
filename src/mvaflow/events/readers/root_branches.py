"""A TTree's branches as columns: their names, and how their bytes are to be read."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import uproot
from uproot.interpretation.identify import UnknownInterpretation

from mvaflow.formulas.vocabulary import LORENTZ_MEMBERS

_PACKING = re.compile(r"\[([^][,]+),([^][,]+)(?:, *(\d+) *)?\]")
"""[low, high, bits], in the title of a Float16_t or Double32_t."""
_ANGLES = {"pi": 1, "2pi": 2, "2*pi": 2, "twopi": 2, "pi/2": 0.5, "pi/4": 0.25}
_FOUR_VECTORS = ("TLorentzVector", "vector<TLorentzVector>")


@dataclass(frozen=True)
class BranchColumn:
    branch: Any
    leaf: str | None
    """The leaf's name, in a leaf list."""
    member: str | None = None
    """Such as fP.fX, in an object that is not split into branches."""

    @cached_property
    def interpretation(self) -> Any:
        """uproot's, corrected where it misreads; None if there is none."""
        leaves = self.branch.member("fLeaves")  # This parses a branch that has waited.
        found = self.branch.interpretation
        if isinstance(found, UnknownInterpretation):
            return None
        for leaf in leaves:
            if leaf.classname in ("TLeafF16", "TLeafD32"):
                return (
                    None if self.leaf else _packed(found, leaf.member("fTitle"), leaf.classname == "TLeafF16")
                )
        streamer = self.branch.streamer
        if streamer is not None and re.match(r"Float16_t|Double32_t", streamer.typename):
            packing = _PACKING.search(streamer.title)
            return None if packing and "[" in streamer.title[: packing.start()] else found
        return found

    def within(self, array: Any) -> Any:
        """This column's part of what its branch holds."""
        for field in self.member.split(".") if self.member else filter(None, [self.leaf]):
            array = array[field]
        return array

    @property
    def is_plain(self) -> bool:
        if not isinstance(self.interpretation, uproot.interpretation.numerical.Numerical):
            return False
        dtype = self.interpretation.to_dtype
        return (dtype.base[self.leaf] if self.leaf else dtype).kind in "biuf" and not dtype.shape

    @property
    def type_name(self) -> str:
        return f"leaf list {self.branch.title}" if self.leaf else self.branch.typename


def _packed(found: Any, title: str, is_float16: bool) -> Any:
    """uproot takes a title's first brackets for the packing, but an array has its length there."""
    if not (packing := _PACKING.search(title)):
        return found
    try:
        low, high = _limit(packing[1]), _limit(packing[2])
    except ValueError:
        return None
    bits = int(packing[3]) if packing[3] and 2 <= int(packing[3]) <= 32 else 32
    if low >= high and (low or high or bits >= 15):
        return None
    is_list = isinstance(found, uproot.AsJagged)
    dimensions = (found.content if is_list else found).to_dtype.shape
    numbers = (uproot.AsFloat16 if is_float16 else uproot.AsDouble32)(low, high, bits, dimensions)
    return uproot.AsJagged(numbers) if is_list else numbers


def _limit(text: str) -> float:
    text = text.lower().replace(" ", "")
    if angle := _ANGLES.get(text.lstrip("+-")):
        return math.pi * (-angle if text.startswith("-") else angle)
    return float(text)


def _walk(branches: Any, prefix: str = "") -> Iterator[tuple[str, BranchColumn]]:
    for branch in branches:
        if name := getattr(branch, "waiting_name", None):
            yield name, BranchColumn(branch, None)
            continue
        name = branch.name if branch.name.startswith(prefix) else prefix + branch.name
        if branch.branches:
            yield from _walk(branch.branches, name.rstrip(".") + ".")
        elif len(leaves := branch.member("fLeaves")) > 1:
            for leaf in leaves:
                yield f"{name}.{leaf.member('fName')}", BranchColumn(branch, leaf.member("fName"))
        else:
            yield name, BranchColumn(branch, None)
            if branch.member("fClassName", none_if_missing=True) in _FOUR_VECTORS:
                for member in LORENTZ_MEMBERS:
                    yield f"{name.rstrip('.')}.{member}", BranchColumn(branch, None, member)


def branch_columns(tree: Any) -> list[tuple[str, BranchColumn]]:
    """An array `p[3]` is named `p`. A branch that is merely called `adc[3]` keeps its name."""
    found = list(_walk(tree.branches))
    n_named = Counter(name.partition("[")[0] for name, _ in found)

    def shortened(name: str, column: BranchColumn) -> str:
        stem = name.partition("[")[0]
        if stem == name or n_named[stem] > 1 or column.leaf:
            return name
        return stem if any("[" in leaf.member("fTitle") for leaf in column.branch.member("fLeaves")) else name

    return [(shortened(name, column), column) for name, column in found]
