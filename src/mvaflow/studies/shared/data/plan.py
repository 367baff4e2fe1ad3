"""The steps that read and score a study's data."""

from collections.abc import Mapping
from dataclasses import replace

from mvaflow.config.learning import MethodOptions
from mvaflow.events.readings import event_readings, spectator_readings
from mvaflow.pipeline.step import Step
from mvaflow.studies.shared.data.options import WithData
from mvaflow.studies.shared.events.plan import reading_step
from mvaflow.studies.shared.uses import UsedSteps


def data_steps(
    study: WithData, methods: Mapping[str, MethodOptions], steps: Mapping[str, Step], used: UsedSteps
) -> dict[str, Step]:
    """`data` and `score_data/<classifier>`, if there are data. `steps` has `train/<classifier>/<fold>`."""
    if not study.data:
        return {}
    real = study.data_study()
    readings = event_readings(real) + (spectator_readings(real) if study.spectators else [])
    data = reading_step(
        "data", "data.reading:prepare_data", real, used, readings, formulas=(), may_lack_spectators=True
    )
    data = replace(
        data,
        inputs={**data.inputs, **{name: steps[name] for name in ("events", "spectators") if name in steps}},
    )
    folds = range(study.split.n_folds)
    return {"data": data} | {
        f"score_data/{name}": Step(
            rule="score_data",
            function="mvaflow.studies.shared.data.scoring:score_data",
            label=f"classifiers.{name}, data",
            wildcards={"classifier": name},
            options={"trust": options.method == "estimator"},
            inputs={"data": data} | {f"train/{fold}": steps[f"train/{name}/{fold}"] for fold in folds},
            modules=tuple(options.modules()),
            threads=4,
        )
        for name, options in methods.items()
    }
