"""The steps of a classification study. Cuts, priors and working points enter no training."""

from dataclasses import replace
from typing import Any

from mvaflow.config.learning import UNIFORM, ClassifierOptions
from mvaflow.pipeline.step import Step, as_named, by_name
from mvaflow.seeds import derive_seed
from mvaflow.studies.classification.options import Classification, Scan
from mvaflow.studies.shared.data.plan import comparison_step, data_steps
from mvaflow.studies.shared.events.plan import evaluation_inputs, events_step
from mvaflow.studies.shared.training.plan import (
    loading_step,
    out_of_fold_steps,
    score_variations_step,
    train_steps,
)
from mvaflow.studies.shared.uses import YIELDS, UsedSteps

_PACKAGE = "mvaflow.studies.classification"
Steps = dict[str, Step]
"""As `by_name` gives them."""


def plan(study: Classification, seed: int, used: UsedSteps) -> list[Step]:
    steps = evaluation_inputs(study, events_step(study, seed, used), used)
    for name in study.classifiers:
        steps |= _classifier_steps(study, name, steps, seed)
    if study.scan:
        steps["scan"] = _scan_step(study.scan, steps["events"], seed)
    data = data_steps(study, study.classifiers, steps, used)
    evaluate = _evaluate_step(study, steps, data)
    if data and not study.classes:
        data["compare_data"] = comparison_step(study, steps | data, study.background_uncertainty)
    return [*steps.values(), evaluate, *data.values()]


def _classifier_steps(study: Classification, name: str, read: Steps, seed: int) -> Steps:
    """`read` has the steps that read the events."""
    method, events = study.classifiers[name], read["events"]
    trained = train_steps(
        name, method, events, study.split.n_folds, seed, has_categorical=bool(study.categorical)
    )
    spectators = _spectators_for(study, method, read)
    if method.uniform_in:
        trained = [_made_uniform(step, spectators) for step in trained]
    # The method `cuts` learns its default cut, so that differs between folds as a working point does.
    has_cuts = bool(study.working_points) or (method.method == "cuts" and len(trained) > 1)
    if has_cuts:  # The model is then published with them.
        trained = [replace(step, publish={}) for step in trained]
    out_of_fold = out_of_fold_steps(trained) if study.working_points else []
    assess = loading_step(
        "assess",
        f"{_PACKAGE}.assess:assess",
        "assessment",
        name,
        method,
        options={"boundary": study.boundary},
        seed=derive_seed(seed, "assess"),
        inputs={"events": events, "train/0": trained[0]} | spectators,
        threads=2,
        effort=method.effort,
    )
    steps = by_name([*trained, *out_of_fold, assess])
    if study.variations:
        scorers = [*trained, *(out_of_fold if _maximises(study) else [])]
        steps[f"score_variations/{name}"] = score_variations_step(
            name,
            method,
            {"events": events, "variations": read["variations"]}
            | spectators
            | {f"{step.rule}/{step.wildcards['fold']}": step for step in scorers},
        )
    if has_cuts:
        steps[f"choose_cuts/{name}"] = _choose_cuts_step(study, name, read | steps)
    return steps


def _maximises(study: Classification) -> bool:
    """Whether the variations have a say in a cut."""
    return any(point.maximise for point in study.working_points.values())


def _spectators_for(study: Classification, options: ClassifierOptions, steps: Steps) -> Steps:
    """Only the steps of a classifier that is uniform in a spectator depend on the spectators."""
    is_needed = study.spectators and set(options.uniform_in) - set(study.features)
    return {"spectators": steps["spectators"]} if is_needed else {}


def _made_uniform(step: Step, spectators: Steps) -> Step:
    return replace(
        step,
        inputs={**step.inputs, **spectators},
        modules=(*step.modules, UNIFORM),
        threads=max(step.threads, 5),
        effort=10 * step.effort,
    )


def _evaluation_options(study: Classification) -> dict[str, Any]:
    return {
        # A list, since the order matters and the keys of a mapping may be sorted.
        "working_points": [[name, point.dump()] for name, point in study.working_points.items()],
        "event_id": study.event_id,
        "signal_prior": study.signal_prior,
        "background_uncertainty": study.background_uncertainty,
        "simulation_statistics": study.simulation_statistics,
    }


def _choose_cuts_step(study: Classification, name: str, steps: Steps) -> Step:
    """It takes only what can move this classifier's cuts, since `apply` follows it."""
    folds = range(study.split.n_folds)
    needed = ["events", *(f"{rule}/{name}/{fold}" for rule in ("train", "out_of_fold") for fold in folds)]
    if _maximises(study):
        needed += ["variations", f"score_variations/{name}"]
    return loading_step(
        "choose_cuts",
        f"{_PACKAGE}.choose_cuts:choose_cuts",
        "cuts",
        name,
        study.classifiers[name],
        options=_evaluation_options(study) | {"classifier": name},
        inputs={key: steps[key] for key in needed if key in steps},
        publish={"model": f"models/{name}"},
    )


def _scan_step(scan: Scan, events: Step, seed: int) -> Step:
    return Step(
        rule="scan",
        function=f"{_PACKAGE}.scan:scan",
        label="scan",
        options=scan.dump(),
        seed=derive_seed(seed, "scan"),
        inputs={"events": events},
        publish=as_named("scan.csv"),
        threads=6,
        effort=1 + scan.n_estimators * scan.max_depth / 20,
    )


def _evaluate_step(study: Classification, steps: Steps, data: Steps) -> Step:
    """Two classes, many classes and signal points each have an `evaluate` of their own."""
    methods, options = study.classifiers, _evaluation_options(study)
    options["classifiers"] = [
        {"name": name, "method": own.method, "cut": study.cut if own.cut is None else own.cut}
        for name, own in methods.items()
    ]
    options["uniform"] = {
        name: [own.uniform_names, own.uniform_for] for name, own in methods.items() if own.uniform_in
    }
    files = ["cuts.json"]
    if study.classes:  # They have no cuts, and their data are unfolded.
        options["unfold"] = study.unfold and study.unfold.dump()
        steps, files = steps | data, [YIELDS] * bool(data)
    return Step(
        rule="evaluate",
        function=f"{study.package('classification')}.evaluate:evaluate",
        label="evaluation",
        options=options,
        inputs=steps,
        publish=as_named("summary.json", "curves.json", "scores.parquet", *files),
        threads=2,
        effort=(1.0 + len(methods)) * max(len(study.class_names), 1),
    )
