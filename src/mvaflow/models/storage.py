"""A model on disk: a folder with model.json, its structure, and arrays.npz, its numbers.

Loading runs nothing that the files choose. It builds only subclasses of `Model` and `Transform` from
`mvaflow.models`, holds each field to its annotation, and calls `check` before any prediction.
"""

import json
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import xxhash

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.models.base import Model, Transform, require
from mvaflow.models.recognition import KnownEvents

FORMAT_VERSION = 2
_PACKAGE = "mvaflow.models."
_TYPE_NAME = re.compile(r"[a-z]\w*\.[A-Z]\w*")
_MOST_NESTED = 64
_ARRAY_TYPES = frozenset("?bBhHiIlLqQfd")


@dataclass(frozen=True, eq=False)
class StoredModel:
    """A model with all that is needed to use it on new events."""

    model: Model
    """Gives the first output, whose name is `output`."""
    features: tuple[str, ...]
    task: str = "classification"
    method: str = ""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """How the features come from a file's columns, and which fold an event belongs to."""
    fold: int = 0
    n_folds: int = 1
    cut: float | None = None
    """The method's default cut."""
    probability: bool = False
    companions: Mapping[str, Model] = field(default_factory=dict)
    """Further outputs for the same features, by name, such as the ends of a regressor's interval."""
    output: str = "score"
    has_main: bool = True
    """Whether the first output is the main one. Among the classes' probabilities, none is."""
    leading: tuple[str, ...] = ()
    """Without a main output: those that `predict` gives, such as the targets. By default all."""
    known: KnownEvents | None = None
    """None with `fold_by`, which needs none, and in format 1."""
    working_points: Mapping[str, float] = field(default_factory=dict)
    """Each one's cut, which all folds share."""
    uses: Mapping[str, tuple["StoredModel", ...]] = field(default_factory=dict)
    """The folds of each other study's model that a definition in `inputs` names."""

    def __post_init__(self) -> None:
        require(self.output not in self.companions, f"two outputs are named {self.output!r}")

    def check(self) -> None:
        require(0 <= self.fold < self.n_folds, "its fold is not one of its folds")
        require(set(self.leading) <= set(self.outputs), "it lacks one of its leading outputs")
        if self.known:
            self.known.check()
        for model in self.outputs.values():
            model.check(len(self.features))
        for folds in self.uses.values():
            require(folds, "a model that it uses has no folds")
            for used in folds:
                used.check()

    @property
    def outputs(self) -> dict[str, Model]:
        return {self.output: self.model, **self.companions}

    @property
    def main(self) -> str | None:
        return self.output if self.has_main else None


def save_model(folder: Path, stored: StoredModel) -> None:
    """Write the two files. Their bytes depend on the model alone."""
    arrays: dict[int, tuple[str, np.ndarray]] = {}
    document = {"format_version": FORMAT_VERSION, **_encode(stored, arrays)}
    folder.mkdir(parents=True, exist_ok=True)
    text = json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False)
    (folder / "model.json").write_text(text + "\n", encoding="utf-8")
    with zipfile.ZipFile(folder / "arrays.npz", "w") as archive:
        for name, array in arrays.values():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), allow_pickle=False)


def load_model(folder: Path, trust: bool = False) -> StoredModel:
    """The model in `folder`. One that was trained with `method: estimator` needs `trust`."""
    try:
        document = json.loads((folder / "model.json").read_bytes())
        require(isinstance(document, dict), "model.json holds no model")
        version = document.pop("format_version", None)
        require(type(version) is int, "model.json has no format_version")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{folder} holds a model in format {version}, and this mvaflow reads formats up to "
                f"{FORMAT_VERSION}. Upgrade mvaflow."
            )
        if version == 1 and document.get("task") == "regression":  # That format left the name to the task.
            document["output"] = "estimate"
        decoder = _Decoder(folder, _read_arrays(folder / "arrays.npz"), trust)
        stored: StoredModel = decoder.record(StoredModel, document, 0)
        stored.check()
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read the model in {folder}: {error}") from None
    except (
        ValueError,
        TypeError,
        EOFError,
        ArithmeticError,
        RuntimeError,
        MemoryError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(f"the model in {folder} is damaged: {error}") from None
    return stored


def _encode(value: Any, arrays: dict[int, tuple[str, np.ndarray]]) -> Any:
    if isinstance(value, np.ndarray):
        # An array that several parts share is written once.
        return {"array": arrays.setdefault(id(value), (f"a{len(arrays)}", value))[0]}
    if is_dataclass(value):
        content = {item.name: _encode(getattr(value, item.name), arrays) for item in fields(value)}
        if not isinstance(value, Model | Transform):
            return content
        name = f"{type(value).__module__.removeprefix(_PACKAGE)}.{type(value).__name__}"
        require(_TYPE_NAME.fullmatch(name), f"{name} cannot be stored: it is not in mvaflow.models")
        return {"type": name, **content}
    if isinstance(value, Mapping):
        return {key: _encode(item, arrays) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_encode(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _gives_rows(value: Any) -> bool:
    """Whether it is, or lists, a model that gives a row of values for each event."""
    if isinstance(value, dict | tuple):
        return any(map(_gives_rows, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Model) and bool(value.output_shape)


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        require(unpacked <= path.stat().st_size, "arrays.npz claims to hold more than its size")
        for name in archive.namelist():
            with archive.open(name) as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
            require(array.dtype.char in _ARRAY_TYPES, f"{name} has the type {array.dtype}")
            arrays[name.removesuffix(".npy")] = np.asarray(array, array.dtype.newbyteorder("="), order="C")
    return arrays


@dataclass(frozen=True)
class _Decoder:
    folder: Path
    arrays: dict[str, np.ndarray]
    trust: bool
    parts: dict[str, Any] = field(default_factory=dict)
    """By the digest of their text. Equal parts become one object, which `once` then computes once."""

    def record(self, cls: Any, content: Any, depth: int) -> Any:
        hints = get_type_hints(cls)
        require(isinstance(content, dict), f"a {cls.__name__} was expected")
        unknown = content.keys() - {item.name for item in fields(cls)}
        require(not unknown, f"a {cls.__name__} has no {', '.join(sorted(unknown))}")
        values = {name: self.value(hints[name], item, depth + 1) for name, item in content.items()}
        if not getattr(cls, "takes_rows", False):
            require(not _gives_rows(values), f"a {cls.__name__} takes only models that give one number")
        return cls(**values)

    def value(self, hint: Any, value: Any, depth: int) -> Any:
        require(depth <= _MOST_NESTED, f"it is nested more than {_MOST_NESTED} deep")
        kind, arguments = get_origin(hint) or hint, get_args(hint)
        if kind is Any or (kind is Literal and value in arguments):
            return value
        if kind in (Union, UnionType):  # Only `X | None` and `float | FloatArray` are supported.
            if value is None and NoneType in arguments:
                return None
            is_array = arguments == (float, FloatArray) and isinstance(value, dict)
            return self.value(arguments[is_array], value, depth)
        if kind is np.ndarray and isinstance(value, dict):
            require(value.get("array") in self.arrays, f"arrays.npz lacks {value.get('array')!r}")
            return self.arrays[value["array"]]
        if kind in (tuple, list) and isinstance(value, list):
            return kind(self.value(arguments[0], item, depth + 1) for item in value)
        if kind in (dict, Mapping) and isinstance(value, dict):
            return {key: self.value(arguments[1], item, depth + 1) for key, item in value.items()}
        if isinstance(kind, type) and issubclass(kind, Model | Transform) and isinstance(value, dict):
            text, cls = json.dumps(value).encode(), self.stored_type(value.pop("type", None), kind)
            if (digest := xxhash.xxh3_128_hexdigest(text)) not in self.parts:
                self.parts[digest] = self.record(cls, value, depth)
            return self.parts[digest]
        if is_dataclass(kind):
            return self.record(kind, value, depth)
        fits = kind in (bool, int, float, str) and type(value) in ((int, float) if kind is float else (kind,))
        require(fits, f"{str(value)[:40]!r} is no {getattr(kind, '__name__', 'valid choice')}")
        return kind(value)

    def stored_type(self, name: Any, base: type) -> type:
        require(isinstance(name, str) and _TYPE_NAME.fullmatch(name), f"{str(name)[:40]!r} is no type")
        module, class_name = name.split(".")
        try:
            cls = getattr(import_module(_PACKAGE + module), class_name)
        except (ModuleNotFoundError, AttributeError):
            raise InputError(
                f"the model in {self.folder} has a part, {name}, that this mvaflow does not know. "
                "A newer release may read it."
            ) from None
        require(isinstance(cls, type) and issubclass(cls, base), f"{name} is no {base.__name__}")
        if getattr(cls, "runs_code", False) and not self.trust:
            raise InputError(
                f"the model in {self.folder} was trained with 'method: estimator', and loading it can run "
                "code that its files choose. If you trust their source, say so: --trust, or trust=True."
            )
        return cls
