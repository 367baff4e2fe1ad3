"""Reads the texts of section.json. The pipeline imports this, so it must not need NumPy."""

StoredText = str | list[str | dict[str, str]]
"""Text with names in code type is stored in pieces: ["The best is ", {"code": "bdt"}, "."]."""


def stored_spans(text: StoredText) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is in code type."""
    pieces = [text] if isinstance(text, str) else text
    return [(piece, False) if isinstance(piece, str) else (piece["code"], True) for piece in pieces]


def stored_plain(text: StoredText) -> str:
    return "".join(piece for piece, _ in stored_spans(text))
