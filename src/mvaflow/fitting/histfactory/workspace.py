"""HistFactory's JSON format, and the checks that a file is a workspace."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mvaflow.config.messages import cause
from mvaflow.errors import InputError, describe, suggest

# Squares and products of numbers below this stay finite.
_LARGEST = 1e30
Number = Annotated[float, Field(strict=True, allow_inf_nan=False, gt=-_LARGEST, lt=_LARGEST)]
Positive = Annotated[Number, Field(gt=0)]
NotNegative = Annotated[Number, Field(ge=0)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Factor(_Part):
    """A parameter that multiplies a sample; for a shapefactor, one for each bin."""

    name: str
    type: Literal["normfactor", "lumi", "shapefactor"]
    data: None = None


class _Factors(_Part):
    hi: Positive
    lo: Positive


class NormSys(_Part):
    name: str
    type: Literal["normsys"]
    data: _Factors


class _Templates(_Part):
    hi_data: list[Number]
    lo_data: list[Number]


class HistoSys(_Part):
    name: str
    type: Literal["histosys"]
    data: _Templates


class BinErrors(_Part):
    name: str
    type: Literal["staterror", "shapesys"]
    data: list[Number]


Modifier = Annotated[Factor | NormSys | HistoSys | BinErrors, Field(discriminator="type")]


class Sample(_Part):
    name: str
    data: list[Number] = Field(min_length=1)
    modifiers: list[Modifier]


class Channel(_Part):
    name: str
    samples: list[Sample] = Field(min_length=1)

    @property
    def n_bins(self) -> int:
        return len(self.samples[0].data)


class Observation(_Part):
    name: str
    data: list[NotNegative]


class Setting(_Part):
    """Each list has an entry for each of the modifier's parameters."""

    name: str
    inits: list[Number] | None = None
    bounds: list[tuple[Annotated[float, Field(strict=True)], Annotated[float, Field(strict=True)]]] | None = (
        None
    )
    auxdata: list[Number] | None = None
    sigmas: list[Positive] | None = None
    factors: list[Positive] | None = None
    fixed: Annotated[bool, Field(strict=True)] = False


class _Config(_Part):
    poi: str
    parameters: list[Setting] = []


class MeasurementSettings(_Part):
    name: str
    config: _Config


class Workspace(_Part):
    channels: list[Channel] = Field(min_length=1)
    observations: list[Observation]
    measurements: list[MeasurementSettings] = Field(min_length=1)
    version: Literal["1.0.0"] = "1.0.0"

    def measurement(self, name: str | None) -> MeasurementSettings:
        """The one of that name, or else the first."""
        for each in self.measurements:
            if name in (None, each.name):
                return each
        known = [each.name for each in self.measurements]
        raise InputError(f"there is no measurement {name!r}. {suggest(str(name), known)}")


def read_workspace(source: str | Path | Mapping[str, Any]) -> Workspace:
    """A file, or what `json.load` makes of one. The caller adds the file's name to a message."""
    file: Any = Path(source) if isinstance(source, str) else source
    content = source if isinstance(source, Mapping) else _read_json(file)
    if not isinstance(content, Mapping) or "channels" not in content:
        is_patch = isinstance(content, list) or (isinstance(content, Mapping) and "patches" in content)
        advice = " If it is a patch, apply it to its background workspace first." * is_patch
        raise InputError(f"this is not a HistFactory workspace, since it has no 'channels'.{advice}")
    try:
        workspace = Workspace.model_validate(content)
    except ValidationError as failure:
        error = failure.errors()[0]
        reason = "a workspace has no such key" if error["type"] == "extra_forbidden" else cause([error])
        keys = error["loc"][:-1] if error["type"] == "missing" else error["loc"]
        message = ": ".join(filter(None, [_place(content, keys), reason.rstrip(".")]))
        raise InputError(message + "." * (not message.endswith("?"))) from None
    _check(workspace)
    return workspace


def _read_json(path: Path) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(entries := dict(pairs)) < len(pairs):
            _require_distinct((key for key, _ in pairs), "an object has the key")
        return entries

    try:
        return json.loads(path.read_bytes(), object_pairs_hook=without_repeats)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}, column {error.colno}: this is not JSON ({error.msg})."
        ) from None
    except (ValueError, RecursionError):
        raise InputError("this is not JSON text, or it is nested too deeply.") from None
    except OSError as error:
        raise InputError(describe(error).removeprefix(f"{path}: ")) from error


def _place(content: Any, keys: Iterable[str | int]) -> str:
    """Such as "channel 'SR', sample 'top', data[2]"."""
    words: list[str] = []
    for key in keys:
        if isinstance(key, int) and isinstance(content, list | tuple) and key < len(content):
            content = content[key]
            name = content.get("name") if isinstance(content, Mapping) else None
            words[-1] = f"{words[-1][:-1]} {name!r}" if isinstance(name, str) else f"{words[-1]}[{key}]"
        elif isinstance(content, Mapping) and key in content:
            content = content[key]
            words.append(str(key))
    return ", ".join(words)


def _require_distinct(names: Iterable[Any], what: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{what} {name!r} more than once.")


def _check(workspace: Workspace) -> None:
    _require_distinct((each.name for each in workspace.channels), "it has the channel")
    _require_distinct((each.name for each in workspace.observations), "it has the observation")
    _require_distinct((each.name for each in workspace.measurements), "it has the measurement")
    for measurement in workspace.measurements:
        names = (each.name for each in measurement.config.parameters)
        _require_distinct(names, f"measurement {measurement.name!r} has the parameter")
    observations = {each.name: each.data for each in workspace.observations}
    for channel in workspace.channels:
        where = f"channel {channel.name!r}"
        if channel.name not in observations:
            raise InputError(f"{where} has no observation. {suggest(channel.name, observations)}")
        _require_distinct((each.name for each in channel.samples), f"{where} has the sample")
        for sample in channel.samples:
            _check_sample(sample, channel, f"{where}, sample {sample.name!r}")
        _require_bins(observations[channel.name], channel, f"observation {channel.name!r}")


def _check_sample(sample: Sample, channel: Channel, where: str) -> None:
    _require_bins(sample.data, channel, where)
    _require_distinct((f"{each.type} {each.name}" for each in sample.modifiers), f"{where} has the modifier")
    for modifier in sample.modifiers:
        if isinstance(modifier, HistoSys):
            for key in "hi_data", "lo_data":
                _require_bins(
                    getattr(modifier.data, key), channel, f"{where}, modifier {modifier.name!r}, {key}"
                )
        elif isinstance(modifier, BinErrors):
            _require_bins(modifier.data, channel, f"{where}, modifier {modifier.name!r}")


def _require_bins(values: list[float], channel: Channel, where: str) -> None:
    if len(values) != channel.n_bins:
        raise InputError(
            f"{where}: the number of bins is {len(values)}, but the channel's first sample, "
            f"{channel.samples[0].name!r}, has {channel.n_bins}."
        )
