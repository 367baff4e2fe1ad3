"""The artifacts under results/store/, each addressed by the digest of its recipe."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from mvaflow.atomic import files_in, scratch_folder
from mvaflow.digests import DigestCache, digest_value
from mvaflow.errors import InputError, passing_cause
from mvaflow.jsonfiles import read_json, write_json
from mvaflow.pipeline import STATE_FOLDER

FORMAT = 1
"""The version of manifests, version records and stored report sections."""
MANIFEST = "manifest.json"
_LITTER = re.compile(r"(^|/)(\.|Thumbs\.db$|desktop\.ini$)")
"""What file managers, editors and network file systems leave in a folder. No step reads such a file."""


def check_format(record: Mapping[str, Any], path: Path) -> None:
    if record["format"] > FORMAT:
        raise InputError(
            f"{path} has format {record['format']}, from a newer mvaflow; this one reads up to {FORMAT}. "
            "Upgrade mvaflow."
        )


@dataclass(frozen=True)
class Recipe:
    """All that an artifact's content depends on."""

    rule: str
    function: str
    options: Mapping[str, Any]
    seed: int
    inputs: Mapping[str, str]
    """The address of each upstream artifact."""
    files: Mapping[str, str]
    """The digest of each of the user's files."""
    code: Mapping[str, str]
    libraries: Mapping[str, str]
    format: int = FORMAT

    @cached_property
    def address(self) -> str:
        """'<rule>/<key>', the artifact's folder in the store."""
        return f"{self.rule}/{digest_value({f.name: getattr(self, f.name) for f in fields(self)})[:24]}"


class Store:
    """The store of one results folder. Nothing in it refers to where that folder is."""

    def __init__(self, results: Path) -> None:
        self.results = results
        self.root = results / "store"
        self.state = results / STATE_FOLDER
        """Locks, caches and work in progress: nothing that a result needs."""
        self.scratch = self.state / "scratch"
        elsewhere = self.root.is_symlink() or self.root.is_mount()
        self.workshop = self.root / ".scratch" if elsewhere else self.scratch
        """Where artifacts are filled. A rename cannot take them to another disk."""
        self.digests = DigestCache(self.state / "digests")

    def manifest(self, address: str) -> dict[str, Any]:
        return read_json(self.root / address / MANIFEST)

    def addresses(self) -> list[str]:
        return sorted(
            path.relative_to(self.root).as_posix() for path in self.root.glob("*/" + "[0-9a-f]" * 24)
        )

    def damage(self, address: str, use_cache: bool = True) -> str | None:
        """What is wrong with an artifact; None if it is whole."""
        folder = self.root / address
        try:
            manifest = self.manifest(address)
            check_format(manifest, folder / MANIFEST)
            if Recipe(**manifest["recipe"]).address != address:
                return f"{MANIFEST} has changed"
            for name, digest in manifest["outputs"].items():
                if not (folder / name).is_file():
                    return f"{name} is missing"
                if self.digests.digest(folder / name, use_cache) != digest:
                    return f"{name} has changed"
            extra = set(files_in(folder)) - {MANIFEST, *manifest["outputs"]}
            if extra := {name for name in extra if not _LITTER.search(name)}:
                return f"{min(extra)} is not in its manifest"
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            if passing_cause(error):
                raise
            return f"{MANIFEST} cannot be read" if folder.exists() else "it is missing"
        return None

    def commit(self, recipe: Recipe, filled: Path) -> list[str]:
        """Make the folder `filled` the artifact of `recipe`, in one rename.

        A whole artifact is never replaced, since versions refer to it. Returns the files that differ from it.
        """
        outputs = {name: self.digests.digest(filled / name, use_cache=False) for name in files_in(filled)}
        key = recipe.address.partition("/")[2]
        write_json(
            filled / MANIFEST, {"format": FORMAT, "key": key, "recipe": asdict(recipe), "outputs": outputs}
        )
        target = self.root / recipe.address
        target.parent.mkdir(parents=True, exist_ok=True)
        if self.damage(recipe.address):
            self.remove(recipe.address)
            filled.rename(target)
        stored = self.manifest(recipe.address)["outputs"]
        return sorted({name for name, _ in stored.items() ^ outputs.items()})

    def remove(self, address: str) -> None:
        if (self.root / address).exists():
            with scratch_folder(self.workshop) as wastebasket:
                (self.root / address).rename(wastebasket / "artifact")

    def size(self, address: str) -> int:
        folder = self.root / address
        return sum((folder / name).stat().st_size for name in files_in(folder))

    def clear_scratch(self) -> None:
        for folder in (self.scratch, self.workshop):
            shutil.rmtree(folder, ignore_errors=True)
        self.scratch.mkdir(parents=True, exist_ok=True)
