"""Compares a study's data with its simulation, and decides what stays blind.

The artifact holds data.json, and visible.json: for each fit and value, the counts that it may publish.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.config.categories import CATEGORY
from mvaflow.config.parameter import point_label
from mvaflow.events.levels import Levels
from mvaflow.jsonfiles import write_json
from mvaflow.metrics.edges import bin_edges, bin_numbers, bins_for
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.binning import NO_BIN
from mvaflow.studies.shared.data.blinding import Blinding, Fit
from mvaflow.studies.shared.data.comparison import FILE, VISIBLE, Blind, Compared, DataComparison, Region
from mvaflow.studies.shared.data.rows import data_rows
from mvaflow.studies.shared.data.stored import load_data
from mvaflow.studies.shared.data.tally import Tally
from mvaflow.studies.shared.events.subsets import Place
from mvaflow.studies.shared.templates.bins import Rows, Selection, load_bins
from mvaflow.studies.shared.templates.choosing import selection_of
from mvaflow.studies.shared.templates.options import WHOLE_SELECTION, BinOptions
from mvaflow.studies.shared.templates.simulation import SimulatedRows, Simulation

_MOST_BLIND = 0.5
"""A plot shows no data in a bin where a larger share of the background is blind."""


@dataclass(frozen=True)
class _Quantity:
    name: str
    point: int = 0
    score: Selection | None = None
    category: int = 0
    levels: Levels | None = None

    def values(self, events: Sequence[Rows]) -> FloatArray:
        """NaN where it is missing, and outside its category."""
        if self.score is None:
            values = np.asarray(events[0].columns[self.name], float)
            return self.levels.bins(values) if self.levels else values
        category, values = self.score.locate(events[self.point])
        return np.where(category == self.category, values, np.nan)


class _Study:
    """The simulation, the fits and the rule of blinding, from the job."""

    def __init__(self, job: Job) -> None:
        self.fits = {
            name: Fit(load_bins(job.inputs[f"bins/{name}"]), unblind) for name, unblind in job.options["fits"]
        }
        used = [name for fit in self.fits.values() for name in fit.binnings[0].selection.columns]
        simulation = self.simulation = Simulation(job, every_feature=True, more_columns=used)
        self.scores = [
            [
                selection_of(job, simulation, BinOptions(variable=name), value)
                for name in simulation.classifiers
            ]
            for value in simulation.values
        ]
        self.is_signal = np.array([sample.side == "signal" for sample in simulation.description.samples])
        self.nominal, self.flat = simulation.judged_at_each_value(), job.options["background_uncertainty"]
        self.blinding: Blinding | None = None
        if not job.options["unblind"]:
            own = [self.signal_at(point)[self.nominal[0].sample] for point in range(len(self.scores))]
            above, fits = job.options["blind_above"], list(self.fits.values())
            self.blinding = Blinding(above, fits, self.scores, self.nominal, own)
            if not self.blinding.hides([each.rows for each in self.nominal]).any():
                self.blinding = None

    def hides(self, events: Sequence[Rows]) -> BoolArray:
        return self.blinding.hides(events) if self.blinding else np.zeros(len(events[0].fold), bool)

    def signal_at(self, point: int) -> BoolArray:
        """By sample."""
        parameter, value = self.simulation.events.parameter, self.simulation.values[point]
        return self.is_signal & (np.array(parameter.of_sample) == value) if parameter else self.is_signal

    def signals(self, quantity: _Quantity | None = None) -> dict[str, BoolArray]:
        """The samples of each signal that goes with a quantity, by its name."""
        parameter = self.simulation.events.parameter
        if not parameter or (quantity and quantity.score):
            return {"Signal": self.signal_at(quantity.point if quantity else 0)}
        return {
            f"Signal, {parameter.name} = {label}": self.signal_at(point)
            for point, label in enumerate(parameter.points)
        }

    def backgrounds(self) -> dict[str, int]:
        """The number of each sample, the smallest first."""
        samples = enumerate(self.simulation.description.samples)
        rising = sorted(samples, key=lambda item: item[1].yield_.value)
        return {sample.name: number for number, sample in rising if not self.is_signal[number]}

    def quantities(self) -> Iterator[_Quantity]:
        for point, scores in enumerate(self.scores):
            for score in scores:
                yield from (_Quantity(score.variable, point, score, i) for i in range(len(score.channels)))
        events = self.simulation.events
        yield from (_Quantity(n, levels=events.categorical.get(n)) for n in events.features if n != CATEGORY)

    def regions(self, events: Sequence[Rows]) -> dict[str, BoolArray]:
        """A region that depends on the parameter is that of its central value."""
        regions, conditions = {WHOLE_SELECTION: np.ones(len(events[0].fold), bool)}, set()
        point = (len(events) - 1) // 2
        for fit_name, fit in self.fits.items():
            selection = fit.binnings[point].selection
            channel, _ = selection.locate(events[point])
            for name, condition in selection.regions.items():
                if condition not in conditions:
                    conditions.add(condition)
                    own = [i for i, (region, _) in enumerate(selection.channels) if region == name]
                    regions[f"{name} of {fit_name}" if name in regions else name] = np.isin(channel, own)
        return regions


class _Distribution:
    """A quantity in a region. Without a quantity, it has a single bin."""

    def __init__(
        self, study: _Study, quantity: _Quantity | None, inside: BoolArray, blind: BoolArray
    ) -> None:
        self.quantity, self._study = quantity, study
        rows = study.nominal[0]
        values = self._values([each.rows for each in study.nominal])
        size = (rows.sampling.weight * (inside & ~rows.is_signal & ~np.isnan(values))).sum()
        levels = quantity and quantity.levels
        edges = levels.edges if levels else bin_edges(values[inside], bins_for(max(size, 0)))
        bins = np.where(inside & ~np.isnan(values), bin_numbers(np.nan_to_num(values), edges), -1)
        weight = abs(rows.sampling.weight) * (~rows.is_signal & (bins >= 0))
        whole, hidden = (np.bincount(bins.clip(0), w, len(edges) - 1) for w in (weight, weight * blind))
        has_blind = np.bincount(bins[blind & (bins >= 0)], minlength=len(whole)) > 0
        self._edges, self._is_blind = edges, has_blind & (hidden >= _MOST_BLIND * whole) & bool(quantity)
        simulated = self._bins([each.rows for each in study.nominal], inside, blind)
        self.tally = Tally(edges, rows, simulated, study.is_signal, study.flat)

    def add_variation(
        self, source: str, varied: Sequence[SimulatedRows], inside: BoolArray, blind: BoolArray
    ) -> None:
        self.tally.add_variation(source, varied[0], self._bins([each.rows for each in varied], inside, blind))

    def counts(self, data: Sequence[Rows], inside: BoolArray, blind: BoolArray) -> FloatArray:
        bins = self._bins(data, inside & ~blind, blind)
        return np.where(self._is_blind, np.nan, np.bincount(bins[bins >= 0], minlength=len(self._is_blind)))

    def _values(self, events: Sequence[Rows]) -> FloatArray:
        return self.quantity.values(events) if self.quantity else np.zeros(len(events[0].fold))

    def _bins(self, events: Sequence[Rows], inside: BoolArray, blind: BoolArray) -> IntArray:
        """A bin that shows no data keeps all its simulated events."""
        values = self._values(events)
        bins = bin_numbers(np.nan_to_num(values), self._edges)
        return np.where(inside & ~np.isnan(values) & (~blind | self._is_blind[bins]), bins, -1)


def compare_data(job: Job) -> None:
    study = _Study(job)
    nominal = [each.rows for each in study.nominal]
    blind, regions = study.hides(nominal), study.regions(nominal)
    quantities = [None, *study.quantities()]
    shown = {
        name: [_Distribution(study, quantity, inside, blind) for quantity in quantities]
        for name, inside in regions.items()
    }
    for variation, varied in study.simulation.events.variations.items():
        simulated = study.simulation.judged_at_each_value(variation)
        rows = [each.rows for each in simulated]
        hidden = study.hides(rows)
        for name, inside in study.regions(rows).items():
            for distribution in shown[name]:
                distribution.add_variation(varied.source, simulated, inside, hidden)

    data = [data_rows(job.inputs, study.simulation.columns, value) for value in study.simulation.values]
    blind_data, described = study.hides(data), load_data(job.inputs["data"]).description
    comparison = DataComparison(
        blind=_left_out(study.nominal[0], blind, job.options["blind_above"]) if study.blinding else None,
        regions={
            name: _region(study, shown[name], data, inside, blind_data, not blind[regions[name]].any())
            for name, inside in study.regions(data).items()
        },
        samples=[] if study.blinding else described.samples,
        has_copies=described.has_copies,
        n_unseen={
            name: int(np.sum(Levels(tuple(names)).are_unseen(data[0].columns[name]) & ~blind_data))
            for name, names in study.simulation.description.inputs.categorical.items()
        },
    )
    write_json(job.output / FILE, comparison)
    visible = {
        name: list(_visible_counts(study, fit, blind, data, blind_data)) for name, fit in study.fits.items()
    }
    write_json(job.output / VISIBLE, visible)


def _left_out(simulated: SimulatedRows, blind: BoolArray, above: float) -> Blind:
    weight, is_signal = simulated.sampling.weight, simulated.is_signal
    return Blind(
        above, *(weight[among & blind].sum() / weight[among].sum() for among in (is_signal, ~is_signal))
    )


def _region(
    study: _Study,
    distributions: Sequence[_Distribution],
    data: Sequence[Rows],
    inside: BoolArray,
    blind: BoolArray,
    is_whole: bool,
) -> Region:
    names, (overall, *others) = study.simulation.events.sample_names, distributions
    compared = []
    for distribution in others:
        quantity, tally = distribution.quantity, distribution.tally
        assert quantity
        counts, signals = distribution.counts(data, inside, blind), study.signals(quantity)
        part = ""
        if score := quantity.score:
            value = study.simulation.values[quantity.point]
            part = Place(
                None if value is None else point_label(value), score.channels[quantity.category][1]
            ).key
        stack = tally.stack(study.backgrounds(), signals, counts)
        stack = replace(stack, levels=quantity.levels.shown) if quantity.levels else stack
        compared.append(Compared(quantity.name, bool(score), part, stack, tally.p_value(signals, counts)))
    total, samples = overall.tally.total, np.arange(len(names))
    return Region(
        data=int(np.count_nonzero(inside & ~blind)),
        backgrounds={names[i]: total(samples == i) for i in np.flatnonzero(~study.is_signal)},
        background=total(~study.is_signal),
        signals={name: total(own) for name, own in study.signals().items()},
        is_whole=is_whole,
        quantities=compared,
    )


def _visible_counts(
    study: _Study, fit: Fit, blind: BoolArray, data: Sequence[Rows], blind_data: BoolArray
) -> Iterator[FloatArray]:
    """NaN in a bin whose template holds a blind event, since the data that are left would not match it.

    Blind data are in no count, and have no say in which bins are hidden: that too would give them away.
    """
    for binning, simulated, real in zip(fit.binnings, study.nominal, data, strict=True):
        _, bins = binning.assign(real)
        counts = np.bincount(bins[~blind_data & (bins != NO_BIN)], minlength=len(binning.signal)).astype(
            float
        )
        if study.blinding:
            _, bins = binning.assign(simulated.rows)
            counts[bins[blind & (bins != NO_BIN)]] = counts[study.blinding.rich_bins(binning)] = np.nan
        yield counts
