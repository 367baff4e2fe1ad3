"""A model's output as a part of a formula, so that one study can define a name by another's model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError, suggest
from mvaflow.events.rows import Rows
from mvaflow.formulas import Formula
from mvaflow.formulas.graph import Node, node
from mvaflow.formulas.sentinels import by_pattern

if TYPE_CHECKING:
    from mvaflow.models.predictor import Predictor


def output_formula(predictor: Predictor, output: str | None, threads: int = 1) -> Formula:
    """A node 'model', whose arguments are the features and then a node 'nominal'.

    That has the features again, and `fold_by`. No variation shifts it, so a shifted event keeps its fold.
    """
    outputs = list(predictor.models)
    if (chosen := output or predictor.folds[0].main) is None:
        raise InputError(
            f"{predictor.name} has several outputs. Pick one with 'output': {', '.join(outputs)}."
        )
    if chosen not in outputs:
        raise InputError(f"{predictor.name} has no output {chosen!r}. {suggest(chosen, outputs)}")
    features = [formula.root for formula in predictor.inputs.formulas]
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

    def __call__(self, part: Node, rows: Rows) -> FloatArray:
        """Each row's output, from the fold that never saw it."""
        predictor, threads = self.predictor, self.threads
        *features, nominal = part.args
        formulas = [
            Formula(f"{formula.text} of {predictor.name}", root, formula.shared)
            for formula, root in zip(predictor.inputs.needed, nominal.args, strict=True)
        ]
        fold_by = formulas.pop() if predictor.inputs.fold_by else None
        inputs = replace(predictor.inputs, formulas=tuple(formulas), fold_by=fold_by)
        x, folds = inputs.evaluate(rows)
        if matches := predictor.training_matches():
            matches.add(x, threads)
            if count := matches.count():
                rows.on_training_events(predictor.name, count)
        elif folds is None and predictor.known:
            folds = predictor.folds_of(x, rows.entries, threads)
        shifted = [replace(formula, root=root) for formula, root in zip(formulas, features, strict=True)]
        missing = by_pattern(inputs.missing, rows.missing)
        if shifted != formulas or missing != inputs.missing:
            x = replace(rows, missing=missing).matrix(shifted)
        return predictor.score(x, folds, threads, [self.name])[self.name]
