"""How a score is drawn, so that its tails can be seen."""

import numpy as np
from matplotlib.axes import Axes

from mvaflow.arrays import FloatArray
from mvaflow.report.plots.drawing import CLASS_COLOURS, label_left, points, shape
from mvaflow.studies.classification.curves import Outputs

_THIN_OVERLAP = 0.15
"""If the classes' histograms share less of their area, a linear axis hides the events that a cut mistakes."""
_SPIKE = 0.4


def score_axis(axes: Axes, outputs: Outputs, label: str) -> None:
    """An x axis that spans the histograms and the cut."""
    low, high = outputs.edges[[0, -1]]
    if outputs.is_logit:
        axes.set_xscale("logit")
        reached = [low, high, outputs.cut] if 0 < outputs.cut < 1 else [low, high]
        axes.set_xlim(min(reached), max(reached))
    else:
        low, high = np.fmin(low, outputs.cut), np.fmax(high, outputs.cut)
        axes.set_xlim(low - (high - low) / 40, high + (high - low) / 40)
    axes.set_xlabel(label)


def on_axis(cuts: FloatArray, outputs: Outputs) -> FloatArray:
    """NaN for the cuts that have no place on a logit axis."""
    return np.where((cuts > 0) & (cuts < 1), cuts, np.nan) if outputs.is_logit else cuts


def draw_outputs(axes: Axes, outputs: Outputs, signal: str, background: str, label: str) -> None:
    """Each side's scores for the test events and the training events, under these names."""
    edges = outputs.edges
    if outputs.is_logit:
        odds = np.sqrt(edges[:-1] / (1 - edges[:-1]) * edges[1:] / (1 - edges[1:]))
        centres = odds / (1 + odds)
    else:
        centres = (edges[:-1] + edges[1:]) / 2
    for kind, name in {"signal": signal, "background": background}.items():
        shape(axes, outputs.test[kind].share, edges, CLASS_COLOURS[kind], f"{name}, test events")
        points(axes, outputs.train[kind], centres, CLASS_COLOURS[kind], f"{name}, training events")
    shares = np.array([outputs.test[kind].share for kind in CLASS_COLOURS])
    if (shares.min(axis=0).sum() < _THIN_OVERLAP or shares.max() > _SPIKE) and shares.max() > 0:
        axes.set_yscale("log")
        highest = max(shares.max(), *(trained.share.max() for trained in outputs.train.values()))
        axes.set_ylim(max(shares[shares > 0].min() / 2, 1e-6), 1.6 * highest)
    else:
        axes.set_ylim(bottom=0)
    score_axis(axes, outputs, label)
    label_left(axes, "Fraction of events")
