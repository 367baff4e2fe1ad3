"""From a folder of stored folds to a `Predictor`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from mvaflow.config.definitions import ModelOutput
from mvaflow.config.parameter import point_label
from mvaflow.errors import InputError
from mvaflow.events.levels import Levels
from mvaflow.formulas import Formula, parse, quote
from mvaflow.formulas.definitions import Definitions
from mvaflow.formulas.levels import as_level
from mvaflow.formulas.sentinels import by_pattern
from mvaflow.models.inputs import Inputs
from mvaflow.models.outputs import output_formula
from mvaflow.models.predictor import Predictor
from mvaflow.models.scoring.folders import by_model, choose_models, find_leaves
from mvaflow.models.storage import StoredModel, load_model
from mvaflow.wording import listed


def load(path: str | os.PathLike[str], name: str | None = None, trust: bool = False) -> Predictor:
    """A stored model: `load("results/higgs", "bdt")`, or `load("results/higgs/models/bdt")`.

    `name` is optional where there is one model. Loading runs no code from the files, except for a model of
    `method: estimator`, which therefore needs `trust`.
    """
    models = _find(Path(path), None if name is None else [name])
    if len(models) > 1:
        raise InputError(f"{path} has several models. Name one: {', '.join(models)}.")
    ((name, leaves),) = models.items()
    return from_leaves(name, leaves, trust)


def load_all(path: Path, names: Sequence[str] | None, trust: bool) -> list[Predictor]:
    """The named models in a folder, or all of them."""
    return [from_leaves(name, leaves, trust) for name, leaves in _find(path, names).items()]


def _find(path: Path, names: Sequence[str] | None) -> dict[str, list[Path]]:
    models = by_model(os.path.abspath(leaf) for leaf in find_leaves(path.expanduser()))  # noqa: PTH100
    return {name: [Path(leaf) for leaf in models[name]] for name in choose_models(names, models, path)}


def from_leaves(name: str, leaves: Sequence[Path], trust: bool) -> Predictor:
    """The model whose folds are stored in these folders."""
    return _from_folds(name, [load_model(leaf, trust) for leaf in leaves], leaves[0])


def _meaning(definition: Any, stored: StoredModel, leaf: Path) -> Formula:
    if isinstance(definition, str):
        return parse(definition, strict=False)
    used = ModelOutput.model_validate(definition)
    return output_formula(_from_folds(used.source, stored.uses[used.source], leaf), used.output)


def _from_folds(name: str, folds: Sequence[StoredModel], leaf: Path) -> Predictor:
    folds = sorted(folds, key=lambda stored: stored.fold)
    first = folds[0]
    if len(folds) != first.n_folds or any(stored.fold != i for i, stored in enumerate(folds)):
        found = ", ".join(str(stored.fold) for stored in folds)
        raise InputError(
            f"{name} needs each of its {first.n_folds} folds once, from {leaf.parent}, and got {found}."
        )
    shared = attrgetter("features", "inputs", "output", "working_points")
    if any(shared(stored) != shared(first) for stored in folds):
        raise InputError(f"The folds in {leaf.parent} come from different trainings.")
    try:
        texts, fold_by = first.inputs.get("features", {}), first.inputs.get("fold_by")
        define, for_each = first.inputs.get("define", {}), first.inputs.get("for_each")
        definitions = Definitions({name: _meaning(each, first, leaf) for name, each in define.items()})
        categorical = first.inputs.get("categorical", {})
        inputs = Inputs(
            tuple(
                as_level(
                    definitions.parse(texts.get(feature) or quote(feature), strict=False),
                    feature in categorical,
                )
                for feature in first.features
            ),
            by_pattern(first.inputs.get("missing", ())),
            definitions.parse(fold_by, strict=False) if fold_by else None,
            first.n_folds,
            frozenset(first.inputs.get("may_be_absent", ())),
            tuple(map(str, first.inputs.get("by_position", ()))),
            define,
            definitions,
            tuple(map(str, first.inputs.get("by_sample", ()))),
            categories={str(name): str(text) for name, text in first.inputs.get("categories", {}).items()},
            categorical={first.features.index(n): Levels(tuple(map(str, v))) for n, v in categorical.items()},
            points=tuple(map(float, first.inputs.get("points", ()))),
            for_each=definitions.parse(for_each, strict=False) if for_each else None,
        )
    except (TypeError, ValueError, AttributeError, KeyError) as error:
        raise InputError(f"the model in {leaf} is damaged: its inputs are unreadable: {error}") from None
    return Predictor(name, tuple(folds), inputs)


def at_values(predictors: Sequence[Predictor], values: Sequence[float]) -> list[Predictor]:
    """Those with a parameter at each of the values. With several values, each adds its own to the name."""
    if not values:
        return list(predictors)
    if not any(predictor.points for predictor in predictors):
        raise InputError(f"parameter: {listed(p.name for p in predictors)} cannot take one.")
    fixed = [predictor for predictor in predictors if not predictor.points]
    return fixed + [
        replace(predictor.at(value), name=predictor.name + f"_{point_label(value)}" * (len(values) > 1))
        for predictor in predictors
        for value in values
        if predictor.points
    ]
