"""Chooses a fit's bins. A fold's edges come from its training events, and bin only its test events."""

from dataclasses import dataclass, replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.categories import CATEGORY
from mvaflow.config.parameter import point_label
from mvaflow.models.rescaling import ScoreMap
from mvaflow.pipeline.job import Job
from mvaflow.records import read_record
from mvaflow.studies.shared.binning import NO_BIN
from mvaflow.studies.shared.events.subsets import Place
from mvaflow.studies.shared.templates.bins import Binning, ChannelBins, Selection, save_bins
from mvaflow.studies.shared.templates.edges import Pieces, smallest_pieces
from mvaflow.studies.shared.templates.options import BinOptions
from mvaflow.studies.shared.templates.simulation import Simulation


@dataclass(frozen=True)
class _Scales:
    """The part of a `choose_cuts` artifact that puts the folds' scores on one scale."""

    scales: list[ScoreMap]


def choose_bins(job: Job) -> None:
    simulation = Simulation(job)
    binnings = [
        _binning(simulation, selection_of(job, simulation, simulation.options, value), value)
        for value in simulation.values
    ]
    save_bins(job.output, binnings)


def selection_of(job: Job, simulation: Simulation, options: BinOptions, value: float | None) -> Selection:
    parameter = simulation.events.parameter
    columns = [name for name in options.names(simulation.columns) if name in simulation.columns]
    constants = {parameter.name: value} if parameter and value is not None else {}
    point, categories = None if value is None else point_label(value), list(simulation.events.categories)
    places = [Place(point, category) for category in categories] or [Place(point)]
    scales = {
        name: [read_record(folder / place.cuts_file, _Scales).scales for place in places]
        for name in simulation.classifiers
        if name in columns and (folder := job.inputs.get(f"choose_cuts/{name}"))
    }
    assert options.variable
    columns += [CATEGORY] * bool(categories)
    return Selection(options.variable, options.regions, categories, columns, constants, scales)


def _binning(simulation: Simulation, selection: Selection, value: float | None) -> Binning:
    options, folds = simulation.options, range(len(simulation.folds))
    pieces = [_pieces(simulation, selection, value, fold) for fold in folds if options.chooses_edges]
    channels = []
    for index, (region, category) in enumerate(selection.channels):
        if given := options.given_edges(region):
            edges = np.array([given for _ in folds], float)
        else:
            # A bin that some folds lacked would have too few events.
            n_bins = min(options.max_bins, *(len(own[index]) for own in pieces))
            edges = np.array([own[index].joined(n_bins) for own in pieces])
        channels.append(ChannelBins(region, category, edges))
    empty = np.zeros(sum(channel.n_bins for channel in channels))
    binning = Binning(selection, value, channels, empty, empty)
    signal, background = _expected(simulation, binning)
    return replace(binning, signal=signal, background=background)


def _pieces(simulation: Simulation, selection: Selection, value: float | None, fold: int) -> list[Pieces]:
    """For each channel. The events that are to fill the bins may be more or fewer than these."""
    training = simulation.training(value, fold)
    least = simulation.options.min_background_events * len(simulation.folds[fold].train) / simulation.n_judged
    channel, values = selection.locate(training.rows)
    members = ((channel == index) & ~np.isnan(values) for index in range(len(selection.channels)))
    return [
        smallest_pieces(values[rows], training.is_signal[rows], training.sampling.take(rows), least)
        for rows in members
    ]


def _expected(simulation: Simulation, binning: Binning) -> FloatArray:
    """The signal and the background in each bin."""
    judged = simulation.judged(binning.value)
    _, bins = binning.assign(judged.rows)
    classes = (among & (bins != NO_BIN) for among in (judged.is_signal, ~judged.is_signal))
    sums = [np.bincount(bins[rows], judged.sampling.weight[rows], len(binning.signal)) for rows in classes]
    return np.array(sums, float)
