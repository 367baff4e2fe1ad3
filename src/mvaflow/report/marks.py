"""Marks for code type in the report's text. The pipeline imports this, so it must not need NumPy."""

import re
from collections.abc import Callable, Mapping
from typing import Any

# Lone surrogates, which no valid text can hold, so a user's text cannot imitate them.
_OPEN, _CLOSE = "\ud800", "\ud801"
_MARKED = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")


def code(name: object) -> str:
    """Marks a user's name, an option or a file for code type, in any text of a section or a plot's caption.

    Marked text cannot be printed, written or drawn as it is: take `plain_text` or `spans` of it.
    """
    return f"{_OPEN}{plain_text(str(name))}{_CLOSE}"


def plain_text(text: str) -> str:
    return text.replace(_OPEN, "").replace(_CLOSE, "")


def spans(text: str) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is in code type."""
    return [(plain_text(piece), i % 2 == 1) for i, piece in enumerate(_MARKED.split(text)) if piece]


def with_marks_apart(record: Mapping[str, Any]) -> dict[str, Any]:
    """The record in plain text. A new key, `code`, has each name's start and end, by the text's path."""
    places: dict[str, list[tuple[int, int]]] = {}

    def unmark(text: str, path: str) -> str:
        end = 0
        for piece, is_code in spans(text):
            end += len(piece)
            if is_code:
                places.setdefault(path, []).append((end - len(piece), end))
        return plain_text(text)

    return _map_texts(unmark, record) | {"code": places}


def with_marks(record: Mapping[str, Any]) -> dict[str, Any]:
    """Undoes `with_marks_apart`."""
    places = record.get("code", {})

    def mark(text: str, path: str) -> str:
        for start, end in reversed(places.get(path, [])):
            text = text[:start] + code(text[start:end]) + text[end:]
        return text

    return _map_texts(mark, {key: value for key, value in record.items() if key != "code"})


def _map_texts(change: Callable[[str, str], str], value: Any, path: str = "") -> Any:
    if isinstance(value, Mapping):
        items = ((plain_text(key), item) for key, item in value.items())
        return {key: _map_texts(change, item, f"{path}/{key}") for key, item in items}
    if isinstance(value, list):
        return [_map_texts(change, item, f"{path}/{i}") for i, item in enumerate(value)]
    return change(value, path) if isinstance(value, str) else value
