"""The steps of a classification study. Cuts, priors and working points enter no training."""

from dataclasses import replace
from typing import Any

from mvaflow.config.learning import UNIFORM, ClassifierOptions
from mvaflow.pipeline.step import Step
from mvaflow.seeds import derive_seed
from mvaflow.studies.classification.options import Classification
from mvaflow.studies.shared.data.plan import comparison_step, data_steps
from mvaflow.studies.shared.events.plan import evaluation_inputs, events_step
from mvaflow.studies.shared.training.plan import out_of_fold_steps, train_steps
from mvaflow.studies.shared.uses import UsedSteps


def plan(study: Classification, seed: int, used: UsedSteps) -> list[Step]:
    events = events_step(study, seed, used)
    inputs = evaluation_inputs(study, events, used)
    for name, options in study.classifiers.items():
        trained = train_steps(
            name, options, events, study.split.n_folds, seed, has_categorical=bool(study.categorical)
        )
        spectators = _spectators_for(study, options, inputs)
        if options.uniform_in:
            trained = [_made_uniform(step, spectators) for step in trained]
        # The method `cuts` learns its default cut, so that differs between folds as a working point does.
        has_cuts = bool(study.working_points) or (options.method == "cuts" and len(trained) > 1)
        if has_cuts:  # The model is then published with them.
            trained = [replace(step, publish={}) for step in trained]
        inputs |= {f"train/{name}/{fold}": step for fold, step in enumerate(trained)}
        if study.working_points:
            inputs |= {
                f"out_of_fold/{name}/{fold}": step for fold, step in enumerate(out_of_fold_steps(trained))
            }
        trust = options.method == "estimator"
        inputs[f"assess/{name}"] = Step(
            rule="assess",
            function="mvaflow.studies.classification.assess:assess",
            label=f"classifiers.{name}, assessment",
            wildcards={"classifier": name},
            options={"boundary": study.boundary, "trust": trust},
            seed=derive_seed(seed, "assess"),
            inputs={"events": events, "train/0": trained[0]} | spectators,
            modules=tuple(options.modules()),
            threads=2,
            effort=options.effort,
        )
        if study.variations:
            models = {f"train/{fold}": step for fold, step in enumerate(trained)}
            if any(point.maximise for point in study.working_points.values()):
                models |= {f"out_of_fold/{i}": inputs[f"out_of_fold/{name}/{i}"] for i in range(len(trained))}
            inputs[f"score_variations/{name}"] = Step(
                rule="score_variations",
                function="mvaflow.studies.classification.score_variations:score_variations",
                label=f"classifiers.{name}, variations",
                wildcards={"classifier": name},
                options={"trust": trust},
                inputs={"events": events, "variations": inputs["variations"]} | spectators | models,
                modules=tuple(options.modules()),
                threads=2,
                effort=options.effort,
            )
        if has_cuts:
            inputs[f"choose_cuts/{name}"] = _choose_cuts_step(study, name, inputs)
    if study.scan:
        inputs["scan"] = Step(
            rule="scan",
            function="mvaflow.studies.classification.scan:scan",
            label="scan",
            options=study.scan.dump(),
            seed=derive_seed(seed, "scan"),
            inputs={"events": events},
            publish={"scan.csv": "scan.csv"},
            threads=6,
            effort=1 + study.scan.n_estimators * study.scan.max_depth / 20,
        )
    classifiers = [
        {"name": name, "method": options.method, "cut": study.cut if options.cut is None else options.cut}
        for name, options in study.classifiers.items()
    ]
    uniform = {
        name: [o.uniform_names, o.uniform_for] for name, o in study.classifiers.items() if o.uniform_in
    }
    evaluate = Step(
        rule="evaluate",
        function="mvaflow.studies.classification.evaluate:evaluate",
        label="evaluation",
        options=_evaluation_options(study) | {"classifiers": classifiers, "uniform": uniform},
        inputs=inputs,
        publish={name: name for name in ("summary.json", "cuts.json", "curves.json", "scores.parquet")},
        threads=2,
        effort=1.0 + len(classifiers),
    )
    data = data_steps(study, study.classifiers, inputs, used)
    if data and not study.class_names:
        data["compare_data"] = comparison_step(study, inputs | data, study.background_uncertainty)
    return [*inputs.values(), evaluate, *data.values()]


def _spectators_for(
    study: Classification, options: ClassifierOptions, steps: dict[str, Step]
) -> dict[str, Step]:
    """Only the steps of a classifier that is uniform in a spectator depend on the spectators."""
    is_needed = study.spectators and set(options.uniform_in) - set(study.features)
    return {"spectators": steps["spectators"]} if is_needed else {}


def _made_uniform(step: Step, spectators: dict[str, Step]) -> Step:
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


def _choose_cuts_step(study: Classification, name: str, steps: dict[str, Step]) -> Step:
    """It takes only what can move this classifier's cuts, since `apply` follows it."""
    options, folds = study.classifiers[name], range(study.split.n_folds)
    needed = ["events", *(f"{rule}/{name}/{fold}" for rule in ("train", "out_of_fold") for fold in folds)]
    if any(point.maximise for point in study.working_points.values()):
        needed += ["variations", f"score_variations/{name}"]
    return Step(
        rule="choose_cuts",
        function="mvaflow.studies.classification.choose_cuts:choose_cuts",
        label=f"classifiers.{name}, cuts",
        wildcards={"classifier": name},
        options=_evaluation_options(study) | {"classifier": name, "trust": options.method == "estimator"},
        inputs={key: steps[key] for key in needed if key in steps},
        modules=tuple(options.modules()),
        publish={"model": f"models/{name}"},
    )
