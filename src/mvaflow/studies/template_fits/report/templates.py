"""The report's part on the templates: their yields and bins, and what had to be done to them."""

import numpy as np

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Cell, Figures, Part, Rounded, Table, code, decimal
from mvaflow.report.results import StudyResults
from mvaflow.studies.shared.phrases import names
from mvaflow.studies.template_fits.results import labelled_channels, stored_templates
from mvaflow.studies.template_fits.templates import Channel, Effect, Point, Template, Templates
from mvaflow.wording import listed

_FEW_EVENTS = 10
"""Below this effective number of background events, a Gaussian no longer describes a bin's error."""
_NOTABLE_SHARE = 0.01


def _channels(templates: Templates) -> dict[str, Channel]:
    return {code(label): channel for label, channel in labelled_channels(templates)}


def template_parts(results: StudyResults) -> list[Part]:
    if not (templates := stored_templates(results)):
        return []
    channels = _channels(templates)
    parts = [Part("Templates", [_origin(templates), _yields(channels), _bins(channels), *_repairs(channels)])]
    if effects := _effects(channels):
        parts.append(
            Part("Variations of the templates", [_treatment(templates), effects, Figures(["shifts-*"])], True)
        )
    return parts


def template_attention(results: StudyResults) -> list[str]:
    if not (templates := stored_templates(results)):
        return []
    channels, notes = _channels(templates), []
    empty = {
        (name, r.bin) for name, channel in channels.items() for r in channel.repairs if r.process is None
    }
    if empty:
        notes.append(
            f"The simulated background is zero or negative in {_places(empty)}. There it was set to its own "
            "uncertainty, or to the weight of one event, and given an uncertainty of 100%. Use wider bins, "
            "or more simulated events."
        )
    sparse = {
        (name, int(i) + 1)
        for name, channel in channels.items()
        for i in np.flatnonzero(_effective_background(channel) < _FEW_EVENTS)
    }
    if sparse - empty:
        notes.append(
            f"The background rests on fewer than {_FEW_EVENTS} effective simulated events in "
            f"{_places(sparse - empty)}, so its uncertainty there is only rough."
        )
    for index, side in enumerate(("signal", "background")):
        shares = {name: _share_outside(channel, index) for name, channel in channels.items()}
        name = max(shares, key=shares.__getitem__)
        if shares[name] > _NOTABLE_SHARE:
            where = f" in {name}" * (len(channels) > 1)
            notes.append(
                f"{shares[name]:.0%} of the {side}{where} is left out of the fit. For those events, the "
                "variable is outside the bins or has no value."
            )
    if not templates.simulation_statistics:
        notes.append("The likelihood leaves out the statistical uncertainty of the simulation.")
    return notes


def _places(bins: set[tuple[str, int]]) -> str:
    return listed([f"bin {number} of {channel}" for channel, number in sorted(bins)], most=4)


def _effective_background(channel: Channel) -> np.ndarray:
    background, variance = channel.total(False)
    return np.square(background) / variance


def _share_outside(channel: Channel, index: int) -> float:
    outside = abs(channel.outside[index])
    return outside and outside / (outside + channel.total(index == 0)[0].sum())


def _origin(templates: Templates) -> str:
    text = (
        "A template is the histogram that one process is expected to give. Each event in it was kept out of "
        "the training of the model that scores it, and out of the choice of its bins."
    )
    if templates.judged_share < 1:
        text += (
            f" These test events are {templates.judged_share:.0%} of the simulation, and are scaled up to "
            f"stand for all of it. With {code('split.folds')}, every event would count."
        )
    for name, host in templates.subtracted.items():
        text += f" {code(name)} has a negative yield, and is subtracted from {code(host)}."
    first: Point = templates.points[0]
    text += (
        f" The likelihood is in {code('workspace.json')}, and for Combine in {code('datacard.txt')} and "
        f"{code('templates.root')}."
    )
    if first.value is not None:
        text += f" Each point has these files in a folder such as {code(f'{first.folder}/')}."
    return text + (
        ""
        if templates.has_data
        else " In these files, the expected background stands in for blind or absent data."
    )


def _yields(channels: dict[str, Channel]) -> Table:
    processes = {
        name: each.is_signal for channel in channels.values() for name, each in channel.templates.items()
    }
    rows: list[list[Cell]] = [
        [code(name), *(_total(channel.templates.get(name)) for channel in channels.values())]
        for name in sorted(processes, key=lambda name: not processes[name])
    ]
    totals = (channel.total(False) for channel in channels.values())
    rows.append(
        ["All backgrounds", *(Measurement(float(b.sum()), float(np.sqrt(v.sum()))) for b, v in totals)]
    )
    caption = (
        "The events that each channel expects before the fit, with the simulation's statistical uncertainty."
    )
    return Table("template_yields", caption, ["Process", *channels], rows)


def _total(template: Template | None) -> Measurement | None:
    if template is None:
        return None
    return Measurement(float(template.counts.sum()), float(np.sqrt(template.variance.sum())))


def _bins(channels: dict[str, Channel]) -> Table:
    rows: list[list[Cell]] = []
    for name, channel in channels.items():
        edges, effective = channel.edges.mean(axis=0), _effective_background(channel)
        (s, s_variance), (b, b_variance) = channel.total(True), channel.total(False)
        for i in range(len(b)):
            yields = Measurement(s[i], np.sqrt(s_variance[i])), Measurement(b[i], np.sqrt(b_variance[i]))
            ends = (Rounded(edge, ".4g") if np.isfinite(edge) else None for edge in edges[i : i + 2])
            rows.append([name, i + 1, *ends, *yields, Rounded(s[i] / b[i], ".2g"), decimal(effective[i], 0)])
    caption = (
        "The signal s and the background b in each bin. The last column is the effective number of simulated "
        "background events, which is (Σw)²/Σw² for the weights w."
    )
    if any(np.nan_to_num(np.ptp(channel.edges, axis=0)).any() for channel in channels.values()):
        caption += " Each fold has edges of its own, and these are their means."
    columns = ["Channel", "Bin", "From", "To", "Signal", "Background", "s/b", "Simulated"]
    return Table("template_bins", caption, columns, rows)


def _repairs(channels: dict[str, Channel]) -> list[Table]:
    rows: list[list[Cell]] = [
        [
            name,
            each.bin,
            code(each.process) if each.process else "All backgrounds",
            Rounded(each.simulated, ".3g"),
            Rounded(each.used, ".3g"),
        ]
        for name, channel in channels.items()
        for each in channel.repairs
    ]
    caption = (
        "The bins that were negative or empty, and what the fit uses instead. Where one process is negative, "
        "it is set to zero. The other processes of its class are then lowered by as much, so that their sum "
        "stays the same."
    )
    return [
        Table("template_repairs", caption, ["Channel", "Bin", "Process", "Simulated", "Used"], rows)
    ] * bool(rows)


def _treatment(templates: Templates) -> str:
    text = (
        "A variation can change a template's total, or rate, and its shape. A change that is within two "
        "standard deviations of the simulation's statistical noise is removed, unless it is significant in "
        "the sum of such processes. Any change of shape that remains is smoothed, and more so the noisier it "
        "is."
    )
    if templates.mirrored:
        text += (
            f" Only one side of {names(templates.mirrored)} was given, so the other side is its mirror image."
        )
    return text


def _effects(channels: dict[str, Channel]) -> Table | None:
    rows: list[list[Cell]] = [
        [code(source), name, code(process), *_sizes(template, effect), listed(effect.noise) or None]
        for name, channel in channels.items()
        for process, template in channel.templates.items()
        for source, effect in template.effects.items()
    ]
    columns = ["Source", "Channel", "Process", "Rate up", "Rate down", "Shape", "Taken out as noise"]
    caption = (
        "The effect of each source on each template. The column 'Shape' gives the largest relative change of "
        "any bin."
    )
    return (
        Table("template_variations", caption, columns, sorted(rows, key=lambda row: str(row[0])))
        if rows
        else None
    )


def _sizes(template: Template, effect: Effect) -> list[Cell]:
    filled, sides = template.counts > 0, (effect.up, effect.down)
    changes = [
        np.abs(template.shape(side)[filled] / template.counts[filled] - 1).max(initial=0) for side in sides
    ]
    shape = Rounded(max(changes), ".1%") if effect.has_shape else None
    return [*(Rounded(side.rate - 1, "+z.1%") for side in sides), shape]
