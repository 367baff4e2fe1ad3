"""What a pass makes of each file, on disk: records that hold arrays, written and read one after another."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from mvaflow.events.columns import from_stored, to_stored

T = TypeVar("T", bound=type)

_RECORDS, _ARRAYS = "records.jsonl", "arrays.npy"
_TYPES: dict[str, type] = {}


def storable(record: T) -> T:
    """Marks a dataclass of arrays, JSON's types, dicts and other such records. Its tuples become lists."""
    assert record.__name__ not in _TYPES
    _TYPES[record.__name__] = record
    return record


def save_pieces(folder: Path, by_file: Iterable[Iterable[Any]]) -> None:
    """A line for each piece, and an empty one after each file's. Their arrays follow each other likewise."""
    with (folder / _RECORDS).open("w", encoding="ascii") as lines, (folder / _ARRAYS).open("wb") as arrays:
        for pieces in by_file:
            for piece in pieces:
                print(json.dumps(_encoded(piece, arrays)), file=lines)
            print(file=lines)


def load_pieces(folder: Path) -> Iterator[Iterator[Any]]:
    """Each file's pieces, which are read as they are asked for."""
    with (folder / _RECORDS).open("rb") as lines, (folder / _ARRAYS).open("rb") as arrays:

        def decoded(stored: dict[str, list[Any]]) -> Any:
            ((kind, parts),) = stored.items()
            if kind == "array":
                return from_stored(np.load(arrays))
            if kind == "dict":
                return {tuple(key) if isinstance(key, list) else key: value for key, value in parts}
            return _TYPES[kind](*parts)

        while lines.peek(1):
            pieces = (json.loads(line, object_hook=decoded) for line in takewhile(bytes.strip, lines))
            yield pieces
            for _ in pieces:
                pass


def _encoded(value: Any, arrays: IO[bytes]) -> Any:
    if isinstance(value, np.ndarray):
        np.save(arrays, to_stored(value), allow_pickle=False)
        return {"array": []}
    if isinstance(value, Mapping):
        return {"dict": [[key, _encoded(item, arrays)] for key, item in value.items()]}
    if is_dataclass(value):
        return {type(value).__name__: [_encoded(getattr(value, f.name), arrays) for f in fields(value)]}
    if isinstance(value, list | tuple):
        return [item if isinstance(item, str) else _encoded(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value
