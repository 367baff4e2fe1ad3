"""One class as the signal, and the others as the background: the figures of any study of two classes."""

import numpy as np

from mvaflow.arrays import BoolArray
from mvaflow.events.columns import is_text
from mvaflow.metrics.classes import margin
from mvaflow.metrics.distributions import calibration, fractions_in_bins
from mvaflow.metrics.measurement import Bounded
from mvaflow.metrics.roc import measure_auc
from mvaflow.metrics.sculpting import shape_change
from mvaflow.metrics.selection import Expectation, SelectionFigures, measure_selection
from mvaflow.metrics.weighted import shares_below
from mvaflow.studies.classification.classes.curves import ClassCurves
from mvaflow.studies.classification.classes.evaluation.scored import (
    ClassScores,
    against_balanced_rest,
    against_rest,
)
from mvaflow.studies.classification.classes.summary import ClassFigures
from mvaflow.studies.classification.evaluation import curves
from mvaflow.studies.classification.evaluation.comparison import compare_with_training
from mvaflow.studies.classification.evaluation.cuts import sample_efficiencies
from mvaflow.studies.classification.evaluation.untested import Untested

_SPECTATOR_BINS = 10


def evaluate_class(scored: ClassScores, label: int, measured: Bounded) -> tuple[ClassFigures, ClassCurves]:
    """`measured` is its efficiency."""
    events, score = scored.study.events, scored.probabilities[:, label]
    test = against_balanced_rest(scored.test, label)
    parts = {
        part: (against_balanced_rest(rows, label), p[:, label]) for part, (rows, p) in scored.first.items()
    }
    area = Untested(test, parts).added_to(curves.thin(measure_auc(test.is_signal, score, test.sampling)))
    assigned = scored.probabilities.argmax(axis=1) == label
    selection = _selection(scored, label, assigned)

    own = np.flatnonzero(test.is_signal)
    sampling, sculpting = scored.test.sampling.take(own), {}
    along: dict[str, list[tuple[float, Bounded]]] = {}
    for name in scored.inputs.spectator_names:
        values = events.spectators[name][test.rows[own]]
        places = shares_below(values, sampling.weight)
        sculpting[name] = shape_change(places, assigned[own], sampling)
        if not is_text(values) and len(along) < curves.MOST_SPECTATORS:
            bins = np.where(np.isfinite(values), np.nan_to_num(places) * _SPECTATOR_BINS, -1).astype(np.intp)
            along[name] = fractions_in_bins(values, bins, assigned[own], sampling)
    figures = ClassFigures(
        efficiency=measured,
        purity=selection["purity"],
        auc=area.auc,
        overtraining=compare_with_training(parts),
        signal_yield=selection.get("signal_yield"),
        background_yield=selection.get("background_yield"),
        sample_efficiency=_by_sample(scored, label, assigned),
        sculpting=sculpting or None,
    )
    return figures, ClassCurves(
        roc=curves.roc_points(area.curve, _equal_priors(scored)),
        outputs=curves.outputs(parts, np.nan),
        calibration=calibration(score, test.is_signal, test.sampling),
        efficiency=along,
    )


def _selection(scored: ClassScores, label: int, assigned: BoolArray) -> SelectionFigures:
    """With the classes mixed as their yields say, or else in equal parts."""
    events = scored.study.events
    view, expected = against_balanced_rest, _equal_priors(scored)
    if events.weights_are_yields:
        own, rest = (float(events.weight[among].sum()) for among in (events.y == label, events.y != label))
        view, expected = against_rest, Expectation(yields=(own, rest))
    test = view(scored.test, label)
    parts = {part: (rows, margin(p, label)) for part, (rows, p) in scored.first.items()}
    others, ahead = Untested(test, parts).at_cut(0.0), margin(scored.probabilities, label)
    return measure_selection(assigned, test.is_signal, test.sampling, expected, others, margin=ahead)


def _equal_priors(scored: ClassScores) -> Expectation:
    return Expectation(signal_prior=1 / len(scored.study.events.classes))


def _by_sample(scored: ClassScores, label: int, assigned: BoolArray) -> dict[str, Bounded | None] | None:
    study = scored.study
    own = [s.name for s in study.description.samples if s.side == study.events.classes[label]]
    if len(own) < 2:
        return None
    return sample_efficiencies(scored.test, assigned, margin(scored.probabilities, label), own)
