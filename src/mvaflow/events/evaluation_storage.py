"""The spectators and the variations artifacts. Users' names stay in names.json; arrays go by position."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

import numpy as np

from mvaflow.events.columns import Column, from_stored, to_stored
from mvaflow.events.sample import Incoming, VariedEvents
from mvaflow.jsonfiles import read_json, write_json

_NAMES = "names.json"
_INCOMING = [item.name for item in fields(Incoming) if item.name != "spectators"]


def save_spectators(folder: Path, spectators: Mapping[str, Column]) -> None:
    write_json(folder / _NAMES, list(spectators))
    for i, values in enumerate(spectators.values()):
        np.save(folder / f"{i}.npy", to_stored(values))


def load_spectators(folder: Path) -> dict[str, Column]:
    return {name: from_stored(_mapped(folder, i)) for i, name in enumerate(read_json(folder / _NAMES))}


def save_variations(folder: Path, variations: Mapping[str, VariedEvents]) -> None:
    def save(stem: str, columns: Mapping[str, Column]) -> list[str]:
        for j, values in enumerate(columns.values()):
            np.save(folder / f"{stem}_{j}.npy", to_stored(values))
        return list(columns)

    layout = {}
    for i, (name, varied) in enumerate(variations.items()):
        arrivals = {key: getattr(varied.incoming, key) for key in _INCOMING if varied.incoming}
        parts = {
            "weight": {} if varied.weight is None else {"weight": varied.weight},
            "targets": {} if varied.y is None else {"y": varied.y},
            "features": varied.columns,
            "spectators": varied.spectators,
            "incoming": arrivals,
            "incoming_spectators": varied.incoming.spectators if varied.incoming else {},
        }
        layout[name] = [varied.source, {part: save(f"{i}_{part}", each) for part, each in parts.items()}]
    write_json(folder / _NAMES, layout)


def load_variations(folder: Path) -> dict[str, VariedEvents]:
    variations = {}
    for i, (name, (source, names)) in enumerate(read_json(folder / _NAMES).items()):
        parts = {
            part: {key: from_stored(_mapped(folder, f"{i}_{part}_{j}")) for j, key in enumerate(keys)}
            for part, keys in names.items()
        }
        arrivals = parts["incoming"]
        variations[name] = VariedEvents(
            source,
            weight=parts["weight"].get("weight"),
            columns=parts["features"],
            incoming=Incoming(**arrivals, spectators=parts["incoming_spectators"]) if arrivals else None,
            spectators=parts["spectators"],
            y=parts["targets"].get("y"),
        )
    return variations


def _mapped(folder: Path, stem: str | int) -> Column:
    return np.asarray(np.load(folder / f"{stem}.npy", mmap_mode="r"))
