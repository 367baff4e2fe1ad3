"""The steps that train one method on each fold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mvaflow.config.categorical import ENCODING
from mvaflow.config.learning import REWEIGHTING, MethodOptions
from mvaflow.pipeline.step import Step
from mvaflow.seeds import derive_seed

_INNER_FOLDS = 5


def train_steps(
    name: str,
    options: MethodOptions,
    events: Step,
    n_folds: int,
    seed: int,
    *,
    has_categorical: bool = False,
    section: str = "classifiers",
    rule: str = "train",
    function: str = "mvaflow.studies.shared.training.steps:train_classifier",
) -> list[Step]:
    """One step per fold. `section` is the config's key, and the package of the method's module."""
    candidates = len(options.choices()) if options.search else 0
    modules = [f"mvaflow.{section}.{options.method}", *options.modules()]
    if not options.signed_weights:
        modules.append(REWEIGHTING)
    if has_categorical:
        modules.append(ENCODING)
    return [
        Step(
            rule=rule,
            function=function,
            label=f"{section}.{name}" + (f", fold {fold}" if n_folds > 1 else ""),
            wildcards={section.removesuffix("s"): name, "fold": str(fold)},
            options={"method": options.for_training(), "fold": fold},
            seed=derive_seed(seed, "train", fold),
            inputs={"events": events},
            modules=tuple(modules),
            publish={"model": f"models/{name}" + (f"/fold_{fold}" if n_folds > 1 else "")},
            threads=max(options.threads, min(candidates, 8)),
            effort=options.effort * (1 + _INNER_FOLDS * candidates),
        )
        for fold in range(n_folds)
    ]


def out_of_fold_steps(trained: Sequence[Step]) -> list[Step]:
    """For each classifier's step in `trained`, one that scores its training events out of fold.

    They are steps of their own, so that asking for a working point retrains no model.
    """
    return [
        replace(
            step,
            rule="out_of_fold",
            function="mvaflow.studies.shared.training.steps:score_out_of_fold",
            label=f"{step.label}, out of fold",
            inputs={**step.inputs, "trained": step},
            publish={},
            threads=max(step.threads, _INNER_FOLDS),
            effort=step.effort * _INNER_FOLDS,
        )
        for step in trained
    ]


def loading_step(
    rule: str,
    function: str,
    what: str,
    name: str,
    method: MethodOptions,
    options: Mapping[str, Any] | None = None,
    **more: Any,
) -> Step:
    """A step that loads the models of the classifier `name`. `more` has further fields of `Step`."""
    return Step(
        rule=rule,
        function=function,
        label=f"classifiers.{name}, {what}",
        wildcards={"classifier": name},
        options={**(options or {}), "trust": method.runs_code},
        modules=tuple(method.modules()),
        **more,
    )


def score_variations_step(
    name: str, method: MethodOptions, inputs: Mapping[str, Step], section: str = "classifiers"
) -> Step:
    """`inputs` has the events, the variations, train/<fold> and, to choose cuts, out_of_fold/<fold>."""
    step = loading_step(
        "score_variations",
        "mvaflow.studies.shared.training.score_variations:score_variations",
        "variations",
        name,
        method,
        inputs=inputs,
        threads=2,
        effort=method.effort,
    )
    return replace(step, label=f"{section}.{name}, variations", wildcards={"model": name})
