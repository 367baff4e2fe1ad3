"""Phrases that messages and the report share."""

import re
from collections.abc import Iterable


def listed(names: Iterable[object], most: int = 8) -> str:
    """'a, b and c', cut short if it is long."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: int, noun: str) -> str:
    """'1 file' or '1,200 files'."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def ticked(name: object) -> str:
    """A name in a note that a step stores as text. The report sets it in code type."""
    text = str(name)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def words_in(name: str) -> set[str]:
    """Those of a name in any spelling: {"jet", "pt"} for jet_pt, jetPt and JET_PT."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
