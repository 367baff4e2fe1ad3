"""A model's output as a part of a formula, so that one study can define a name by another's model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError, suggest
from mvaflow.events.elements import ElementRows
from mvaflow.events.rows import Rows
from mvaflow.formulas import Formula
from mvaflow.formulas.event_values import Values
from mvaflow.formulas.graph import Node, node
from mvaflow.formulas.sentinels import by_pattern
from mvaflow.models.inputs import Inputs

if TYPE_CHECKING:
    from mvaflow.models.predictor import Predictor


def output_formula(predictor: Predictor, output: str | None, threads: int = 1) -> Formula:
    """A node 'model', whose arguments are the features, any `for_each`, and then a node 'nominal'.

    That has the same again, and `fold_by`. No variation shifts it, so a shifted event keeps its fold.
    """
    outputs = list(predictor.models)
    if (chosen := output or predictor.folds[0].main) is None:
        raise InputError(
            f"{predictor.name} has several outputs. Pick one with 'output': {', '.join(outputs)}."
        )
    if chosen not in outputs:
        raise InputError(f"{predictor.name} has no output {chosen!r}. {suggest(chosen, outputs)}")
    features = [formula.root for formula in replace(predictor.inputs, fold_by=None).needed]
    nominal = node("nominal", *(formula.root for formula in predictor.inputs.needed))
    return Formula(
        predictor.name, node("model", *features, nominal, value=_Output(predictor, chosen, threads))
    )


@dataclass(frozen=True, eq=False)
class _Output:
    predictor: Predictor
    name: str
    threads: int

    @property
    def task(self) -> str:
        return self.predictor.folds[0].task

    @property
    def gives_lists(self) -> bool:
        return self.predictor.inputs.for_each is not None

    def __call__(self, part: Node, rows: Rows) -> FloatArray | Values:
        """Each row's output, or its list of them, from the fold that never saw it."""
        *varied, nominal = part.args
        inputs = self._inputs(nominal.args)
        shifted = replace(self._inputs([*varied, nominal.args[-1]]), fold_by=inputs.fold_by)
        shifted = replace(shifted, missing=by_pattern(inputs.missing, rows.missing))
        if shifted.for_each is None:
            return self._score(rows, inputs, shifted)
        assert inputs.for_each
        elements = ElementRows.of(replace(rows, missing=shifted.missing), shifted.for_each)
        elements = elements.take(elements.faultless(shifted.formulas))
        # The siblings that tell a collision's fold are those of the nominal list.
        scores = self._score(replace(elements, collection=inputs.for_each), inputs, shifted)
        return elements.as_collection(scores)

    def nominal_features(self, part: Node, rows: Rows) -> FloatArray:
        """Those by which the model would know the rows, or their elements, where it can compute them."""
        inputs = self._inputs(part.args[-1].args)
        rows = replace(rows, missing=inputs.missing)
        if inputs.for_each:
            rows = ElementRows.of(rows, inputs.for_each)
        x = rows.take(rows.faultless(inputs.formulas)).matrix(inputs.formulas)
        return self.predictor.inputs.as_exported(x)

    def _inputs(self, roots: Sequence[Node]) -> Inputs:
        name, inputs = self.predictor.name, self.predictor.inputs
        return inputs.with_needed(
            Formula(f"{formula.text} of {name}", root, formula.shared)
            for formula, root in zip(inputs.needed, roots, strict=False)
        )

    def _score(self, rows: Rows, inputs: Inputs, shifted: Inputs) -> FloatArray:
        predictor, threads = self.predictor, self.threads
        folds = predictor.candidate_folds(rows, inputs, threads)
        if folds is None:
            x, folds = inputs.evaluate(rows)
            if matches := predictor.training_matches():
                matches.add(x, threads)
                if count := matches.count():
                    rows.on_training_events(predictor.name, count)
            elif folds is None and predictor.known:
                folds = predictor.folds_of(x, rows.entries, threads)
            if (shifted.formulas, shifted.missing) == (inputs.formulas, inputs.missing):
                return predictor.score(x, folds, threads, [self.name])[self.name]
        x = replace(rows, missing=shifted.missing).matrix(shifted.formulas)
        return predictor.score(x, folds, threads, [self.name])[self.name]
