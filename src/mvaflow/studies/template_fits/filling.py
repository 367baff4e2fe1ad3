"""Fills a fit's templates.

The artifact holds templates.json, and for each of its points workspace.json, templates.root and datacard.txt.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.config.parameter import point_label
from mvaflow.errors import InputError
from mvaflow.jsonfiles import write_json
from mvaflow.metrics.sampling import Sampling
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.binning import NO_BIN
from mvaflow.studies.shared.templates.bins import Binning, load_bins
from mvaflow.studies.shared.templates.edges import binned
from mvaflow.studies.shared.templates.options import WHOLE_SELECTION
from mvaflow.studies.shared.templates.simulation import Simulation
from mvaflow.studies.template_fits.combine import write_combine_files
from mvaflow.studies.template_fits.effects import Varied, effects, rate_effect
from mvaflow.studies.template_fits.independence import require_single_rows
from mvaflow.studies.template_fits.names import Namespace
from mvaflow.studies.template_fits.observed import observed_counts
from mvaflow.studies.template_fits.repairs import repaired, unseen_in_bins
from mvaflow.studies.template_fits.smoothing import Comparison, Entries
from mvaflow.studies.template_fits.templates import SIGNAL_STRENGTH, Channel, Point, Template, Templates
from mvaflow.studies.template_fits.workspace import workspace


@dataclass(frozen=True)
class _Placed:
    """The judged rows, nominal or varied, each in its channel and bin. They are sorted by sample and bin."""

    channel: IntArray
    bin: IntArray
    sample: IntArray
    weight: FloatArray
    collision: IntArray
    counted: FloatArray
    """Each row's part in a given total, or 0."""
    rescaled: set[int]
    """The samples whose other files have a total of their own."""

    def entries(self, sample: int, bins: slice, with_total: bool = False) -> Entries:
        own = slice(*np.searchsorted(self.sample, [sample, sample + 1]))
        rows = slice(*(own.start + np.searchsorted(self.bin[own], [bins.start, bins.stop])))
        entries = Entries(self.bin[rows] - bins.start, self.weight[rows], self.collision[rows])
        if not (with_total and (total := self.counted[own].sum())):
            return entries
        share = self.weight[rows] @ (self.counted[rows] != 0) / total
        return replace(entries, offset=share * self.counted[own], offset_collision=self.collision[own])

    def against(self, nominal: "_Placed", sample: int, bins: slice, n_bins: int) -> Comparison:
        before, after = (each.entries(sample, bins, sample in self.rescaled) for each in (nominal, self))
        return Comparison(before, after, n_bins)


class _Source(NamedTuple):
    """The names of its variations."""

    up: str | None = None
    down: str | None = None


class _Model:
    """The processes and the parameters, which all points share."""

    def __init__(self, job: Job, simulation: Simulation) -> None:
        self.processes = simulation.events.sample_names
        self.is_signal: BoolArray = np.array([s.side == "signal" for s in simulation.description.samples])
        names = Namespace([SIGNAL_STRENGTH])
        self.sources = {names.add(name): source for name, source in _sources(simulation)}
        relative = job.options["background_uncertainty"]
        self.flat = {names.add("background_uncertainty"): rate_effect(relative)} if relative else {}
        free = {name: names.add(name) for name in job.options["free"]}
        common = None if "background" in self.processes else free.get("background")
        self.factors = [
            SIGNAL_STRENGTH if is_signal else free.get(name, common)
            for name, is_signal in zip(self.processes, self.is_signal, strict=True)
        ]
        self.hosts = _hosts([sample.yield_.value for sample in simulation.description.samples], self.factors)


def _hosts(yields: Sequence[float], factors: Sequence[str | None]) -> IntArray:
    """For each sample, the process that it fills.

    A negative background, such as the prompt part of a data-driven one, is no process. It is part of the
    nearest that has the same factor, and by preference of one listed before it.
    """
    hosts = np.arange(len(yields))
    for i in np.flatnonzero(np.less(yields, 0)).tolist():
        alike = [j for j, factor in enumerate(factors) if factor == factors[i] and yields[j] > 0]
        if alike and factors[i] != SIGNAL_STRENGTH:
            hosts[i] = max((j for j in alike if j < i), default=alike[0])
    return hosts


def make_templates(job: Job) -> None:
    simulation = Simulation(job)
    model = _Model(job, simulation)
    templates = Templates(
        parameter=parameter.name if (parameter := simulation.events.parameter) else None,
        points=[_point(job, simulation, model, binning) for binning in load_bins(job.inputs["bins"])],
        has_data="data" in job.inputs and job.options["blind_as"] is None,
        simulation_statistics=job.options["simulation_statistics"],
        mirrored=[name for name, source in model.sources.items() if not (source.up and source.down)],
        subtracted={model.processes[i]: model.processes[j] for i, j in enumerate(model.hosts) if i != j},
        judged_share=simulation.n_judged / len(simulation.events.y),
        generators=simulation.description.inputs.generators,
    )
    write_json(job.output / "templates.json", templates)
    for point in templates.points:
        (folder := job.output / point.folder).mkdir(parents=True, exist_ok=True)
        write_json(folder / "workspace.json", workspace(point, templates.simulation_statistics))
        write_combine_files(folder, point, templates.simulation_statistics)


def _sources(simulation: Simulation) -> Iterator[tuple[str, _Source]]:
    """An entry is its source's `down` if its name ends so, and otherwise its `up`."""
    sources: dict[str, dict[str, str]] = {}
    for name, varied in simulation.events.variations.items():
        side = "down" if name != varied.source and name.lower().endswith("down") else "up"
        if side in sources.setdefault(varied.source, {}):
            raise InputError(
                f"variations.{name}: the source {varied.source} has two shifts {side}. Rename one."
            )
        sources[varied.source][side] = name
    return ((name, _Source(**sides)) for name, sides in sources.items())


def _point(job: Job, simulation: Simulation, model: _Model, binning: Binning) -> Point:
    nominal = _place(simulation, model, binning)
    observed, collisions = None, np.arange(0)
    if "data" in job.inputs:
        observed, collisions = observed_counts(job, binning, simulation.values.index(binning.value))
    _require_independent_counts(model, nominal, collisions)
    rows = ~model.is_signal[nominal.sample]
    background = Sampling(nominal.weight[rows], nominal.collision[rows])
    unseen = unseen_in_bins(binning.signal, nominal.bin[rows], background)
    channels = [_channel(model, binning, i, nominal, unseen, observed) for i in range(len(binning.channels))]
    for name, source in model.sources.items():
        sides = [_place(simulation, model, binning, side) if side else None for side in source]
        for channel, bins in zip(channels, binning.slices, strict=True):
            _add_effects(channel, bins, name, nominal, sides)
    folder = "" if binning.value is None else f"points/{point_label(binning.value)}"
    return Point(binning.value, folder, _named(_with_events(channels, nominal)))


def _add_effects(
    channel: Channel, bins: slice, source: str, nominal: _Placed, sides: Sequence[_Placed | None]
) -> None:
    def varied(sample: int, counts: FloatArray) -> Varied:
        up, down = (side.against(nominal, sample, bins, len(counts)) if side else None for side in sides)
        return Varied(counts, up, down)

    for is_signal in True, False:
        own = {i: each for i, each in enumerate(channel.templates.values()) if each.is_signal == is_signal}
        found = effects([varied(sample, template.counts) for sample, template in own.items()])
        for template, effect in zip(own.values(), found, strict=True):
            if effect:
                template.effects[source] = effect


def _place(simulation: Simulation, model: _Model, binning: Binning, variation: str | None = None) -> _Placed:
    judged = simulation.judged(binning.value, variation)
    (channel, bins), sample = binning.assign(judged.rows), model.hosts[judged.sample]
    weight, collision = judged.sampling.weight, judged.sampling.group
    assert collision is not None
    order = np.lexsort((bins, sample))
    stratum = np.zeros(len(weight)) if judged.sampling.stratum is None else judged.sampling.stratum
    return _Placed(
        channel[order],
        bins[order],
        sample[order].astype(np.intp),
        weight[order],
        collision[order],
        counted=(judged.sampling.counted * (stratum > 0))[order],
        rescaled=set(np.unique(sample[stratum > len(model.processes)]).tolist()),
    )


def _channel(
    model: _Model,
    binning: Binning,
    index: int,
    nominal: _Placed,
    unseen: FloatArray,
    observed: FloatArray | None,
) -> Channel:
    """With a template for every process, and without the variations."""
    own, bins, samples = binning.channels[index], binning.slices[index], range(len(model.processes))
    entries = (nominal.entries(sample, bins) for sample in samples)
    sums = np.array([binned(each.bin, Sampling(each.weight, each.collision), own.n_bins) for each in entries])
    squares, sizes = (np.bincount(nominal.sample, abs(nominal.weight) ** n, len(samples)) for n in (2, 1))
    one_event = np.divide(squares, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
    counts, variance, repairs = repaired(
        sums[:, 0], sums[:, 1], model.is_signal, model.processes, model.factors, one_event
    )
    heaviest = np.argmax(one_event * (~model.is_signal & counts.any(axis=1)))
    variance[heaviest] += unseen[bins]
    templates = {
        name: Template(
            is_signal, counts[i], variance[i], {} if is_signal else dict(model.flat), model.factors[i]
        )
        for i, (name, is_signal) in enumerate(zip(model.processes, model.is_signal.tolist(), strict=True))
    }
    lost = nominal.weight * ((nominal.channel == index) & (nominal.bin == NO_BIN))
    outside = (
        float(lost[model.is_signal[nominal.sample]].sum()),
        float(lost[~model.is_signal[nominal.sample]].sum()),
    )
    data = None if observed is None else observed[bins]
    return Channel(own.region, own.category, own.edges, templates, data, repairs, outside)


def _with_events(channels: list[Channel], nominal: _Placed) -> Iterator[Channel]:
    """Without the processes and the categories that a region lacks."""
    filled = [channels[index] for index in np.unique(nominal.channel[nominal.bin != NO_BIN])]
    for region in dict.fromkeys(channel.region for channel in channels):
        if all(channel.region != region for channel in filled):
            raise InputError(
                f"no simulated event is in a bin of the region {region}. Check its condition and its edges."
            )
    if not any(channel.total(True)[0].any() for channel in filled):
        raise InputError(
            "no bin expects any signal, so there is nothing to fit. Check the regions and edges."
        )
    for channel in filled:
        present = {
            name: template
            for name, template in channel.templates.items()
            if template.variance.any() or any(each.has_shape for each in template.effects.values())
        }
        yield replace(channel, templates=present)


def _named(channels: Iterable[Channel]) -> dict[str, Channel]:
    def name(channel: Channel) -> str:
        if channel.category and channel.region == WHOLE_SELECTION:
            return channel.category
        return "_".join(filter(None, [channel.region, channel.category]))

    names = Namespace()
    return {names.add(name(channel)): channel for channel in channels}


def _require_independent_counts(model: _Model, nominal: _Placed, data: IntArray) -> None:
    """The `data`, given by their collisions, speak for the background, whose simulation may reuse events."""
    require_single_rows("the data", data, np.ones(len(data)))
    # Samples number their events independently.
    collision = nominal.collision.astype(np.int64) * len(model.processes) + nominal.sample
    for whose, is_signal in [("the signal", True)] + [("the background", False)] * (not len(data)):
        rows = (nominal.bin != NO_BIN) & (model.is_signal[nominal.sample] == is_signal)
        require_single_rows(whose, collision[rows], nominal.weight[rows])
