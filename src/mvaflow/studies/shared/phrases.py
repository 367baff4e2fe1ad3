"""Phrases that the reports of several kinds of study share."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from mvaflow.config.base import Label, Study
from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import code
from mvaflow.report.results import StudyResults
from mvaflow.report.rounding import format_measurement
from mvaflow.wording import listed

_TICKED = re.compile(r"(?<!`)(`+)(?!`) ?(.+?) ?(?<!`)\1(?!`)", re.DOTALL)
_LEVEL, _SIGNIFICANT = 2, 3
"""In standard deviations."""


def names(given: Iterable[object], most: int = 8) -> str:
    """A list of users' names, each in code type."""
    return listed(map(code, given), most)


def mention(results: StudyResults[Study, object], quantity: str) -> str:
    """The user's label for a quantity, or else its name in code type."""
    is_labelled = results.options.labels.get(quantity, Label()).label
    return results.bare_label(quantity) if is_labelled else code(quantity)


def unit_of(results: StudyResults[Study, object], quantity: str) -> str:
    """With a space before it, so that it can follow a number."""
    unit = results.unit(quantity)
    return f" {unit}" if unit else ""


def heading(results: StudyResults[Study, object], quantity: str) -> str:
    """`mention` with the unit in brackets, for a table."""
    unit = unit_of(results, quantity).strip()
    return mention(results, quantity) + f" [{unit}]" * bool(unit)


def stored_note(text: str) -> str:
    """A sentence that a step stored, with its `ticked` names in code type."""
    return _TICKED.sub(lambda found: code(found[2]), text)


def each_once(remarks: Iterable[tuple[str, Iterable[str]]], before: str = "") -> list[str]:
    """From the remarks on each of several things, each remark once, with the things that it holds for."""
    about: dict[str, list[str]] = {}
    for thing, own in remarks:
        for remark in own:
            about.setdefault(remark, []).append(thing)
    return [f"For {before}{listed(things)}: {remark}" for remark, things in about.items()]


def held_out_sentence(n_folds: int) -> str:
    if n_folds == 1:
        return "No model was trained on these events."
    return (
        f"The events are divided into {n_folds} folds, and each fold's model was trained on the other folds."
    )


def generated_sentence(generators: Sequence[str | None], samples: str = "samples") -> str:
    """What ends the answer of a study with generated events. `generators` has None for a sample of files."""
    if not (used := dict.fromkeys(filter(None, generators))):
        return ""
    how = names(f"generate: {generator}" for generator in used)
    which = "The" if all(generators) else "Some of the"
    return f" {which} {samples} are examples that mvaflow generated ({how}), and come from no experiment."


def lead_sentence(gaps: Mapping[str, Measurement], unit: str = "") -> str:
    """Whether the best model's lead is significant. `gaps` has how far each other model is behind it.

    The closest rival is the one that is the fewest standard deviations behind, and need not be the second.
    """
    distances = {
        name: gap.value / gap.error if gap.error else math.inf if gap.value > 0 else 0.0
        for name, gap in gaps.items()
        if not math.isnan(gap.value + gap.error)
    }
    if not distances:
        return ""
    rival = min(distances, key=distances.__getitem__)
    gap, distance = gaps[rival], distances[rival]
    if len(level := [name for name in distances if distances[name] <= _LEVEL]) > 1:
        return f" Its lead over {names(level)} is not significant: each is within two standard deviations."
    if not (gap.value or gap.error):
        return f" It has no lead over {code(rival)}, which does exactly as well."
    verdict = "not significant" if level else "marginal" if distance < _SIGNIFICANT else "significant"
    who = f"its closest rival, {code(rival)}," if len(distances) > 1 else code(rival)
    size = format_measurement(gap) + unit
    if math.isfinite(distance):
        size += f", or {distance:.{1 if distance < 10 else 0}f} standard deviations"
    return f" Its lead over {who} is {verdict}: on the same events, the difference is {size}."
