"""The steps of a regression study. Bins and the energy fit enter the last one only."""

from dataclasses import asdict, replace

from mvaflow.pipeline.step import Step, as_named
from mvaflow.studies.regression.options import Regression
from mvaflow.studies.shared.events.plan import evaluation_inputs, events_step
from mvaflow.studies.shared.training.plan import score_variations_step, train_steps
from mvaflow.studies.shared.uses import UsedSteps

_INTERVAL_EFFORT = 6


def plan(study: Regression, seed: int, used: UsedSteps) -> list[Step]:
    events = events_step(study, seed, used)
    inputs = evaluation_inputs(study, events, used)
    targets = {"targets": [asdict(target) for target in study.study_targets()]}
    for name, options in study.regressors.items():
        trained = train_steps(
            name,
            options,
            events,
            study.split.n_folds,
            seed,
            has_categorical=bool(study.categorical),
            section="regressors",
            rule="train_regressor",
            function="mvaflow.studies.regression.train:train_regressor",
        )
        trained = [
            replace(step, options={**step.options, **targets}, effort=step.effort * len(study.targets))
            for step in trained
        ]
        if name in study.with_learning_curve:
            inputs[f"learning_curve/{name}"] = replace(
                trained[0],
                rule="learning_curve",
                function="mvaflow.studies.regression.train:learning_curve",
                label=f"regressors.{name}, learning curve",
                wildcards={"regressor": name},
                options={"method": options.for_training() | {"interval": None}, "fold": 0, **targets},
                publish={},
            )
        for fold, step in enumerate(trained):
            if options.interval:
                step = replace(
                    step, effort=_INTERVAL_EFFORT * (step.effort + 10), threads=max(step.threads, 5)
                )
            inputs[f"train/{name}/{fold}"] = step
        if study.variations:
            needed = {key: inputs[key] for key in ("events", "variations")}
            needed |= {f"train/{fold}": inputs[f"train/{name}/{fold}"] for fold in range(len(trained))}
            inputs[f"score_variations/{name}"] = score_variations_step(name, options, needed, "regressors")
    resolution = Step(
        rule="resolution",
        function="mvaflow.studies.regression.evaluate:measure_resolution",
        label="evaluation",
        options={
            # A list, since the order matters and the keys of a mapping may be sorted.
            "regressors": [[name, options.method] for name, options in study.regressors.items()],
            "rigid": [name for name, options in study.regressors.items() if options.is_rigid()],
            **targets,
            "event_id": study.event_id,
            "bins": study.bins,
            "bin_edges": study.bin_edges,
            "profiles": study.profiles,
            "energy_fit": study.with_energy_fit,
        },
        inputs=inputs,
        publish=as_named("summary.json", "curves.json", "scores.parquet"),
        threads=2,
        effort=1.0 + (2 + len(study.variation_entries())) * len(study.regressors) * len(study.targets),
    )
    return [*inputs.values(), resolution]
