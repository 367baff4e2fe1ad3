"""Names that differ from each other, and that other programs can read."""

import re
from collections.abc import Iterable


class Namespace:
    """Hands out each name once. One that is taken gets a number."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = set(reserved)

    def add(self, name: str, *endings: str) -> str:
        """The name with each of the `endings` is taken too."""
        unique, number = name, 1
        while self._taken & (wanted := {unique + ending for ending in ("", *endings)}):
            number += 1
            unique = f"{name}_{number}"
        self._taken |= wanted
        return unique


def identifier(name: str) -> str:
    """ASCII letters, digits and underscores, starting with a letter."""
    plain = re.sub(r"[^A-Za-z0-9_]+", "_", name)[:80]
    return plain if plain[:1].isalpha() else f"x{plain}"
