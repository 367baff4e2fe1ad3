"""Marks for code type and TeX in the report's text. The pipeline imports this, so it must not need NumPy."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Literal

from mvaflow.tex import formula, split_label

Kind = Literal["text", "code", "tex"]

# Lone surrogates, which no valid text can hold, so a user's text cannot imitate them.
_OPEN, _CLOSE, _OPEN_TEX, _CLOSE_TEX = "\ud800", "\ud801", "\ud802", "\ud803"
_ANY = f"{_OPEN}-{_CLOSE_TEX}"
_TEX = f"{_OPEN_TEX}[^{_ANY}]*{_CLOSE_TEX}"
_MARKED = re.compile(f"({_OPEN}[^{_ANY}]*{_CLOSE}|{_TEX})")


def code(name: object) -> str:
    """Marks a user's name, an option or a file for code type, in any text of a section or a plot's caption.

    Marked text cannot be printed, written or drawn as it is: take `plain_text` or `spans` of it.
    A label that holds TeX stays as it is.
    """
    return str(name) if has_tex(str(name)) else f"{_OPEN}{plain_text(str(name))}{_CLOSE}"


def with_tex(label: str) -> str:
    """Marks what stands between $ signs in a label as TeX."""
    return "".join(_tex(piece) if i % 2 else piece for i, piece in enumerate(split_label(label)))


def _tex(source: str) -> str:
    return f"{_OPEN_TEX}{source}{_CLOSE_TEX}"


def has_tex(text: str) -> bool:
    return _OPEN_TEX in text


def pieces(text: str) -> list[tuple[str, Kind]]:
    """The text in pieces, each with its kind."""
    return [
        (re.sub(f"[{_ANY}]", "", piece), "text" if i % 2 == 0 else "tex" if has_tex(piece) else "code")
        for i, piece in enumerate(_MARKED.split(text))
        if piece
    ]


def words(text: str) -> list[str]:
    """Split at spaces, except in a formula."""
    return re.findall(rf"(?:{_TEX}|\S)+", text)


def _plain(piece: str, kind: Kind) -> str:
    return formula(piece).text if kind == "tex" else piece


def plain_text(text: str) -> str:
    """Without marks, and with each formula in Unicode, as in m_ττ."""
    return text if text.isascii() else "".join(piece for piece, _ in spans(text))


def spans(text: str) -> list[tuple[str, bool]]:
    """The plain text in pieces, each with whether it is in code type."""
    return [(_plain(piece, kind), kind == "code") for piece, kind in pieces(text)]


def with_marks_apart(record: Mapping[str, Any]) -> dict[str, Any]:
    """The record in plain text. A new key, `code`, has each name's start and end, by the text's path.

    A formula has its TeX as a third entry there.
    """
    places: dict[str, list[tuple[int | str, ...]]] = {}

    def unmark(text: str, path: str) -> str:
        end = 0
        for piece, kind in pieces(text):
            start, end = end, end + len(_plain(piece, kind))
            if kind != "text":
                places.setdefault(path, []).append((start, end, piece) if kind == "tex" else (start, end))
        return plain_text(text)

    return _map_texts(unmark, record) | {"code": places}


def with_marks(record: Mapping[str, Any]) -> dict[str, Any]:
    """Undoes `with_marks_apart`."""
    places = record.get("code", {})

    def mark(text: str, path: str) -> str:
        for start, end, *source in reversed(places.get(path, [])):
            text = text[:start] + (_tex(*source) if source else code(text[start:end])) + text[end:]
        return text

    return _map_texts(mark, {key: value for key, value in record.items() if key != "code"})


def _map_texts(change: Callable[[str, str], str], value: Any, path: str = "") -> Any:
    if isinstance(value, Mapping):
        items = ((plain_text(key), item) for key, item in value.items())
        return {key: _map_texts(change, item, f"{path}/{key}") for key, item in items}
    if isinstance(value, list):
        return [_map_texts(change, item, f"{path}/{i}") for i, item in enumerate(value)]
    return change(value, path) if isinstance(value, str) else value
