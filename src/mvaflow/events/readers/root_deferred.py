"""Lets uproot parse a branch's description only when the branch is used.

NanoAOD has a thousand branches, and parsing them all takes longer than reading the few that a study needs.
These classes go in as uproot's `custom_classes`. A branch waits only if it has one leaf and no sub-branches.
"""

import struct
from bisect import bisect_right
from collections import UserDict
from typing import Any

import uproot
from uproot.models import TBranch

_BYTE_COUNT = 0x40000000
_BASKET_FIELDS, _SIZE_FIELDS = 24, 44
"""The bytes from fCompress to fEntryNumber, and from fOffset to fZipBytes."""


class Model_TBranch_v13(TBranch.Model_TBranch_v13):
    """The version that ROOT has written since 6.12. uproot takes both from the class's name."""

    waiting_name: str | None = None
    """The branch's name, for as long as it is not parsed."""

    def read_members(self, chunk: Any, cursor: Any, context: dict, file: Any) -> None:
        tree = self.parent
        if not isinstance(tree, uproot.TTree):
            return super().read_members(chunk, cursor, context, file)
        if not hasattr(tree, "references"):
            tree.references = _References(cursor.refs)
        references = tree.references
        if self.concrete is self and self.num_bytes:
            end = self.cursor.index + self.num_bytes
            self.waiting_name = _name_if_simple(chunk.get(cursor.index, end, cursor, context).tobytes())
        if self.waiting_name is None:
            references.parse_all()  # This branch may refer to them.
            return super().read_members(chunk, cursor, context, file)
        self._arguments = chunk, uproot.Cursor(cursor.index, cursor.origin, references), context, file
        references.waiting.append((cursor.displacement(), self))
        cursor.skip_after(self)

    def postprocess(self, *arguments: Any) -> Any:
        return self if self.waiting_name else super().postprocess(*arguments)

    def member(self, name: str, *arguments: Any, **options: Any) -> Any:
        if self.waiting_name and name == "fName":
            return self.waiting_name
        self.parse()
        return super().member(name, *arguments, **options)

    def parse(self) -> None:
        if self.waiting_name:
            self.waiting_name = None
            super().read_members(*self._arguments)
            self.check_numbytes(*self._arguments[:3])
            self.postprocess(*self._arguments)


class Model_TBranch(TBranch.Model_TBranch):
    known_versions = TBranch.Model_TBranch.known_versions | {13: Model_TBranch_v13}


CLASSES = uproot.classes | {"TBranch": Model_TBranch}


class _References(UserDict):
    """ROOT writes a class's name or a counting leaf once, and refers to it by its position from then on."""

    def __init__(self, known: dict[int, Any]) -> None:
        self.data = known
        self.waiting: list[tuple[int, Model_TBranch_v13]] = []
        """By the position at which each starts."""

    def __contains__(self, position: Any) -> bool:
        if position not in self.data and (
            n := bisect_right(self.waiting, position, key=lambda each: each[0])
        ):
            self.waiting[n - 1][1].parse()
        return position in self.data

    def parse_all(self) -> None:
        for _, branch in self.waiting:
            branch.parse()
        self.waiting.clear()


def _name_if_simple(data: bytes) -> str | None:
    """A TBranch starts with TNamed, TAttFill, numbers, TIOFeatures, numbers, its branches and its leaves."""

    def after(start: int) -> int:
        (count,) = struct.unpack_from(">I", data, start)
        return start + 4 + (count ^ _BYTE_COUNT)  # Without a byte count, this is far beyond the end.

    def text_at(start: int) -> int | None:
        """A name follows the byte count, the version and the TObject, unless a TRef points to that."""
        (bits,) = struct.unpack_from(">I", data, start + 12)
        return None if bits & uproot.const.kIsReferenced else start + 16

    try:
        branches = after(after(after(0)) + _BASKET_FIELDS) + _SIZE_FIELDS
        name, *arrays = (text_at(start) for start in (0, branches, after(branches)))
        # An array has an empty name, and then its length.
        if [start and struct.unpack_from(">Bi", data, start) for start in arrays] != [(0, 0), (0, 1)]:
            return None
    except struct.error:
        return None
    if name is None or data[name] in (0, 255):  # A longer name has its length elsewhere.
        return None
    return data[name + 1 : name + 1 + data[name]].decode(errors="surrogateescape")
