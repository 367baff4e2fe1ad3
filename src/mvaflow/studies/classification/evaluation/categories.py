"""The figures of a study with `categories`: those of each, those of all together, and their significance."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.metrics.combination import combined_significance
from mvaflow.metrics.records import CombinedSignificance
from mvaflow.metrics.working_points import Choice
from mvaflow.models.rescaling import UNCHANGED
from mvaflow.studies.classification.evaluation.classifier import (
    EvaluatedClassifier,
    Selections,
    chosen_cuts,
    evaluate_classifier,
    published_scores,
)
from mvaflow.studies.classification.evaluation.cuts import ChosenCuts, at_working_point
from mvaflow.studies.classification.evaluation.inputs import EvaluationInputs
from mvaflow.studies.classification.summary import AtCut
from mvaflow.studies.shared.events.subsets import category_codes
from mvaflow.studies.shared.training.scores import Scored


def as_published(study: EvaluationInputs, name: str) -> tuple[EvaluationInputs, ChosenCuts]:
    """The study with each category's folds on their common scale, and with no working points."""
    chosen = [
        chosen_cuts(replace(study, place=study.place._replace(category=category)), name)
        for category in study.stored.events.categories
    ]
    scaled = _changed(study, lambda score, code, fold: chosen[code].scales[fold](score))
    return scaled, ChosenCuts(chosen[0].default, {}, [UNCHANGED] * len(study.folds))


def scores_as_published(study: EvaluationInputs, name: str) -> FloatArray:
    """Those of the test events, in a study with or without categories."""
    has_categories = study.stored.events.categories
    scaled, chosen = as_published(study, name) if has_categories else (study, chosen_cuts(study, name))
    return published_scores(scaled, name, chosen)


def _changed(
    study: EvaluationInputs, change: Callable[[FloatArray, int, int], FloatArray]
) -> EvaluationInputs:
    """With `change(scores, category's position, fold)` in place of the scores."""
    variations = list(study.stored.events.variations.values())

    def scores(which: Scored) -> FloatArray:
        varied = None if which.entry is None else variations[which.entry]
        codes = category_codes(study.stored, which.fold, which.part == "test", varied)
        changed = study.scores(which).copy()
        for code in range(len(study.stored.events.categories)):
            changed[codes == code] = change(changed[codes == code], code, which.fold)
        return changed

    return replace(study, scores=scores)


def evaluate_together(
    study: EvaluationInputs,
    by_category: Mapping[str, EvaluatedClassifier],
    name: str,
    method: str,
    cut: float | str | None,
) -> EvaluatedClassifier:
    """All categories as one selection. Where each has a cut of its own, the `cut` is NaN."""
    parts, (study, chosen) = list(by_category.values()), as_published(study, name)
    whole = evaluate_classifier(study, name, method, None if isinstance(cut, str) else cut, chosen)
    summary, passed = whole.summary, whole.passed

    def at_cuts(cuts: Sequence[float]) -> Selections:
        return Selections(_changed(study, lambda score, code, _: score - cuts[code]), name, chosen)

    points = {}
    for point, goal in study.points.items():
        own = [part.summary.working_points[point] for part in parts]
        figures = at_cuts([each.cut for each in own]).measure(0.0, study.expected_at(point))
        figures = replace(figures, cut=np.nan, combined_significance=_combined(by_category, point))
        points[point] = at_working_point(goal, Choice(np.nan, any(each.limited for each in own)), figures)
    if set(cuts := [part.summary.cut for part in parts]) != {summary.cut} or isinstance(cut, str):
        selections = at_cuts(cuts)
        figures = replace(selections.measure(0.0, study.expected_at(cut)), cut=np.nan)
        summary = selections.with_variations(replace(summary, **vars(figures)), 0.0)
        passed = selections.scores > 0
    summary = replace(
        summary,
        working_point=cut if isinstance(cut, str) else None,
        working_points=points,
        combined_significance=_combined(by_category, None),
        categories={category: part.summary for category, part in by_category.items()},
        info={},
    )
    n_folds = len(study.folds)
    return replace(
        whole,
        passed=passed,
        summary=summary,
        cuts=replace(
            whole.cuts,
            cut=[summary.cut] * n_folds,
            working_points={point: [np.nan] * n_folds for point in points},
            categories={category: part.cuts for category, part in by_category.items()},
        ),
        curves=replace(
            whole.curves, categories={category: part.curves for category, part in by_category.items()}
        ),
    )


def _combined(
    by_category: Mapping[str, EvaluatedClassifier], point: str | None
) -> CombinedSignificance | None:
    """At the headline cuts, or at a working point. None where the weights are not yields."""
    signal, background, own, shifts, left_out = [], [], [], [], []
    for category, part in by_category.items():
        figures: AtCut = part.summary.working_points[point] if point else part.summary
        s, b, quoted = figures.signal_yield, figures.background_yield, figures.quoted_significance
        if not (s and b and quoted):
            return None
        if not (s.value > 0 and b.value > 0 and np.isfinite(quoted.value)):
            left_out.append(category)
            continue
        signal.append(s)
        background.append(b)
        own.append(quoted)
        # The measured shifts tell how the categories move together, and the quoted total how far.
        direction = part.background_shifts[point]
        shifts.append(direction * quoted.systematic_uncertainty / (np.linalg.norm(direction) or 1.0))
    assert quoted
    value, error = np.nan, np.nan
    if own:
        found = combined_significance(
            quoted.formula, signal, background, own, np.array(shifts), quoted.simulation_statistics
        )
        value, error = found.value, found.error
    return CombinedSignificance(value, error, quoted.formula, left_out)
