"""The templates as ROOT histograms, and a datacard for CMS's Combine that refers to them.

templates.root has a folder for each channel, with <process>, <process>_<source>Up and Down, and data_obs.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from uproot.writing.identify import to_TAxis, to_TH1x

from mvaflow.arrays import FloatArray
from mvaflow.root_files import reproducible_root_file
from mvaflow.studies.template_fits.names import Namespace, identifier
from mvaflow.studies.template_fits.templates import Channel, Effect, Point, Template

_HISTOGRAMS = "templates.root"
_DATA = "data_obs"
_KEYWORDS = (
    *("r", "MH", "imax", "jmax", "kmax", "shapes", "bin", "observation", "process", "rate", "nuisance"),
    *("group", "param", "rateParam", "flatParam", "extArg", "discrete", "autoMCStats"),
)
"""Words that mean something in a datacard. r is Combine's signal strength."""
_POISSON_BELOW = 10
"""The effective number of events up to which Combine gives each process a Poisson term of its own."""


@dataclass(frozen=True)
class _Names:
    """What the two files call the user's channels, processes and parameters."""

    channels: dict[str, str]
    processes: dict[str, str]
    sources: dict[str, str]
    factors: dict[str, str]

    @classmethod
    def of(cls, point: Point) -> "_Names":
        templates = [item for channel in point.channels.values() for item in channel.templates.items()]
        parameters, channels = Namespace(_KEYWORDS), Namespace(_KEYWORDS)
        sources = _plain((source for _, each in templates for source in each.effects), parameters)
        factors = _plain(
            (each.factor for _, each in templates if each.factor and not each.is_signal), parameters
        )
        # No process may be called like another's varied histogram.
        endings = [f"_{source}{side}" for source in sources.values() for side in ("Up", "Down")]
        processes = _plain((name for name, _ in templates), Namespace([_DATA, *_KEYWORDS]), *endings)
        return cls(_plain(point.channels, channels), processes, sources, factors)


def _plain(names: Iterable[str], taken: Namespace, *endings: str) -> dict[str, str]:
    return {name: taken.add(identifier(name), *endings) for name in dict.fromkeys(names)}


def write_combine_files(folder: Path, point: Point, simulation_statistics: bool) -> None:
    names = _Names.of(point)
    card = "".join(f"{line}\n" for line in _card(point, names, simulation_statistics))
    (folder / "datacard.txt").write_bytes(card.encode("ascii"))
    with reproducible_root_file(folder / _HISTOGRAMS, card.encode()) as file:
        for name, channel in point.channels.items():
            for key, title, counts, variance in _histograms(channel, names):
                file[f"{names.channels[name]}/{key}"] = _th1(title, _axis(channel), counts, variance)


def _histograms(channel: Channel, names: _Names) -> Iterator[tuple[str, str, FloatArray, FloatArray]]:
    title = "Data" if channel.is_observed else "Expected background, in place of blind or absent data"
    yield _DATA, title, channel.data, channel.data
    for process, template in channel.templates.items():
        key = names.processes[process]
        yield key, process, template.counts, template.variance
        for source, effect in template.effects.items():
            for ending, side in (("Up", effect.up), ("Down", effect.down)):
                varied = side.rate * template.shape(side), side.rate**2 * template.variance
                yield (
                    f"{key}_{names.sources[source]}{ending}",
                    f"{process}, {source} {ending.lower()}",
                    *varied,
                )


def _axis(channel: Channel) -> FloatArray:
    """Given edges, or else the bins' numbers: chosen edges have no ends, and differ between the folds."""
    edges = channel.edges[0]
    return edges if np.isfinite(edges).all() else np.arange(len(edges)) + 0.5


def _th1(title: str, edges: FloatArray, counts: FloatArray, variance: FloatArray) -> Any:
    centres, total, squares = (edges[:-1] + edges[1:]) / 2, counts.sum(), variance.sum()
    return to_TH1x(
        fName=None,
        fTitle=title,
        data=np.pad(counts, 1),
        fEntries=total**2 / squares if squares else 0.0,
        fTsumw=total,
        fTsumw2=squares,
        fTsumwx=(counts * centres).sum(),
        fTsumwx2=(counts * centres**2).sum(),
        fSumw2=np.pad(variance, 1),
        fXaxis=to_TAxis("xaxis", "", len(counts), edges[0], edges[-1], edges),
    )


def _card(point: Point, names: _Names, simulation_statistics: bool) -> Iterator[str]:
    # Combine cannot scale a process that has no yield.
    columns = [
        (names.channels[name], names.processes[process], template)
        for name, channel in point.channels.items()
        for process, template in channel.templates.items()
        if template.counts.any()
    ]
    numbers = _process_numbers({process: template.is_signal for _, process, template in columns})
    columns.sort(key=lambda column: (list(names.channels.values()).index(column[0]), numbers[column[1]]))
    templates = [template for *_, template in columns]
    sources = [row for source, name in names.sources.items() if (row := _source_row(name, source, templates))]
    yield from _comments(point, names)
    yield f"imax {len(point.channels)}  number of channels"
    yield f"jmax {len(numbers) - 1}  number of processes, less one"
    yield f"kmax {len(sources)}  number of nuisance parameters"
    yield "-" * 40
    yield f"shapes * * {_HISTOGRAMS} $CHANNEL/$PROCESS $CHANNEL/$PROCESS_$SYSTEMATIC"
    yield "-" * 40
    observed = [_number(channel.data.sum()) for channel in point.channels.values()]
    yield from _aligned([["bin", *names.channels.values()], ["observation", *observed]])
    yield "-" * 40
    table = _aligned(
        [
            ["bin", "", *(channel for channel, *_ in columns)],
            ["process", "", *(process for _, process, _ in columns)],
            ["process", "", *(str(numbers[process]) for _, process, _ in columns)],
            ["rate", "", *(_number(template.counts.sum()) for template in templates)],
            *sources,
        ]
    )
    yield from [*table[:4], "-" * 40, *table[4:]]
    for channel, process, template in columns:
        if template.factor and not template.is_signal:
            yield f"{names.factors[template.factor]} rateParam {channel} {process} 1 [0,10]"
    if simulation_statistics:
        yield f"* autoMCStats {_POISSON_BELOW}"


def _comments(point: Point, names: _Names) -> Iterator[str]:
    yield "# Written by mvaflow. The same model is in workspace.json."
    if not all(channel.is_observed for channel in point.channels.values()):
        yield f"# Where the data are blind or absent, {_DATA} is the expected background."
    pairs = dict.fromkeys(pair for own in vars(names).values() for pair in own.items())
    yield from (f"# {plain} is {json.dumps(name)}" for name, plain in pairs if plain != name)


def _process_numbers(is_signal: dict[str, bool]) -> dict[str, int]:
    """Signals count up to 0, and backgrounds on from 1."""
    ordered = sorted(is_signal, key=lambda process: not is_signal[process])
    return {process: number for number, process in enumerate(ordered, 1 - sum(is_signal.values()))}


def _source_row(name: str, source: str, templates: list[Template]) -> list[str] | None:
    effects: list[Effect | None] = [template.effects.get(source) for template in templates]
    if not any(effects):
        return None
    if any(effect.has_shape for effect in effects if effect):
        return [name, "shape", *("1" if effect else "-" for effect in effects)]
    return [name, "lnN", *(f"{_number(e.down.rate)}/{_number(e.up.rate)}" if e else "-" for e in effects)]


def _number(value: float) -> str:
    return f"{value:.10g}"


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
