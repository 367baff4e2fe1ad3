"""The record of each version of a study that has been published."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from mvaflow.atomic import write_atomically
from mvaflow.digests import digest_value
from mvaflow.errors import InputError, suggest
from mvaflow.jsonfiles import json_bytes, read_json
from mvaflow.pipeline.store.artifacts import FORMAT, Store, check_format


@dataclass(frozen=True)
class Version:
    """A study's options, the artifacts that they gave, and the readable names of their files."""

    study: str
    kind: str
    settings: Mapping[str, Any]
    """The config's top-level seed and style."""
    options: Mapping[str, Any]
    artifacts: Sequence[str]
    files: Mapping[str, Mapping[str, str]]
    """By its name under results/<study>/, each file's `source` in the store and its `digest`."""
    format: int = FORMAT

    @property
    def id(self) -> str:
        return digest_value(asdict(self))[:10]

    def to_bytes(self) -> bytes:
        return json_bytes({"id": self.id, **asdict(self)})


def expand_names(store: Store, published: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """From readable names of stored files or folders, `Version.files`."""
    files, manifest = {}, cache(store.manifest)
    for name, source in published.items():
        rule, key, *inner = PurePosixPath(source).parts
        outputs, single = manifest(f"{rule}/{key}")["outputs"], "/".join(inner)
        for output, digest in [(single, outputs[single])] if single in outputs else outputs.items():
            if PurePosixPath(output).is_relative_to(PurePosixPath(*inner)):
                below = PurePosixPath(output).relative_to(PurePosixPath(*inner))
                files[str(name / below)] = {"source": f"{rule}/{key}/{output}", "digest": digest}
    return dict(sorted(files.items()))


def provenance(store: Store, version: Version, part: str) -> dict[str, str]:
    """The `files`, `code` or `libraries` of all the version's recipes."""
    recipes = (store.manifest(address)["recipe"] for address in version.artifacts)
    return dict(sorted(item for recipe in recipes for item in recipe[part].items()))


def read_version(path: Path) -> Version:
    try:
        record = read_json(path)
        check_format(record, path)
        stated_id = record.pop("id")
        version = Version(**record)
        names = [
            version.study,
            *version.artifacts,
            *version.files,
            *(f["source"] for f in version.files.values()),
        ]
        # The record may be someone else's, and its names become paths.
        if version.id == stated_id and not any(n.startswith("/") or ".." in n.split("/") for n in names):
            return version
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise DamagedRecordError(
        f"{path} is damaged. Delete it; `mvaflow run` records the current version again."
    )


class DamagedRecordError(InputError):
    """A version record that does not match its own digest."""


class History:
    """A study's versions, numbered in the order in which they were first published."""

    def __init__(self, store: Store, study: str) -> None:
        self.study = study
        self.folder = store.root / "versions" / study

    def paths(self) -> dict[int, Path]:
        return dict(
            sorted((int(path.name.partition("-")[0]), path) for path in self.folder.glob("[0-9]*-*.json"))
        )

    def has(self, version: Version) -> bool:
        return any(
            path.read_bytes() == version.to_bytes() for path in self.folder.glob(f"*-{version.id}.json")
        )

    def record(self, version: Version) -> None:
        new = self.folder / f"{max(self.paths(), default=0) + 1}-{version.id}.json"
        write_atomically(next(self.folder.glob(f"*-{version.id}.json"), new), version.to_bytes())

    def find(self, name: str) -> Version:
        """The version with this number or id."""
        for number, path in self.paths().items():
            if name in (str(number), path.stem.partition("-")[2]):
                return read_version(path)
        raise InputError(f"{self.study} has no version {name}; it has {', '.join(map(str, self.paths()))}.")


def histories(store: Store, study: str | None = None) -> list[History]:
    """The history of one study, or of all."""
    studies = sorted({path.parent.name for path in store.root.glob("versions/*/*.json")})
    if not studies:
        raise InputError(f"{store.results} holds no mvaflow results. Name the folder with --results.")
    if study is not None and study not in studies:
        raise InputError(f"{store.results} has no study {study!r}. {suggest(study, studies)}")
    return [History(store, name) for name in studies if study in (None, name)]
