"""The steps that read and score a study's data."""

from collections.abc import Mapping
from dataclasses import replace

from mvaflow.config.learning import MethodOptions
from mvaflow.events.readings import event_readings, spectator_readings
from mvaflow.formulas import quote
from mvaflow.pipeline.plan import in_order
from mvaflow.pipeline.step import Step, as_named, by_name
from mvaflow.studies.shared.data.options import WithData
from mvaflow.studies.shared.events.plan import reading_step
from mvaflow.studies.shared.templates.options import BinOptions
from mvaflow.studies.shared.templates.plan import bins_step, simulation_options
from mvaflow.studies.shared.training.plan import loading_step
from mvaflow.studies.shared.uses import UsedSteps


def data_steps(
    study: WithData, methods: Mapping[str, MethodOptions], steps: Mapping[str, Step], used: UsedSteps
) -> dict[str, Step]:
    """`data` and `score_data/<classifier>`, if there are data. `steps` has `train/<classifier>/<fold>`."""
    if not study.data:
        return {}
    real = study.data_study()
    readings = event_readings(real, are_data=True) + (spectator_readings(real) if study.spectators else [])
    data = reading_step(
        "data", "data.reading:prepare_data", real, used, readings, formulas=(), may_lack_spectators=True
    )
    data = replace(
        data,
        inputs={**data.inputs, **{name: steps[name] for name in ("events", "spectators") if name in steps}},
    )
    folds = range(study.split.n_folds)
    scoring = (
        loading_step(
            "score_data",
            "mvaflow.studies.shared.data.scoring:score_data",
            "data",
            name,
            method,
            inputs={"data": data} | {f"train/{fold}": steps[f"train/{name}/{fold}"] for fold in folds},
            threads=4,
        )
        for name, method in methods.items()
    )
    return by_name([data, *scoring])


def comparison_step(study: WithData, steps: Mapping[str, Step], background_uncertainty: float) -> Step:
    """It takes the bins of every fit of the study, since each of them can make an event blind."""
    steps, bins = dict(steps), {}
    for name, fit in study.fits.items():
        bins[f"bins/{name}"] = bins_step(fit, steps, name)
        steps |= by_name(in_order(bins.values()))
    classifiers = [step.wildcards["classifier"] for step in steps.values() if step.rule == "score_data"]
    rules = {"events", "spectators", "variations", "data"}
    rules |= {"train", "score_variations", "choose_cuts", "score_data"}
    inputs = {name: step for name, step in steps.items() if step.rule in rules} | bins
    every_score = BinOptions(variable=" + ".join(map(quote, classifiers)))
    return Step(
        rule="compare_data",
        function="mvaflow.studies.shared.data.compare:compare_data",
        label="data and simulation",
        options=simulation_options(every_score, steps)
        | {
            "classifiers": classifiers,
            "fits": [[name, fit.unblind] for name, fit in study.fits.items()],
            "unblind": study.unblind,
            "blind_above": study.blind_above,
            "background_uncertainty": background_uncertainty,
        },
        inputs=inputs,
        publish=as_named("data.json"),
        threads=2,
        effort=max(step.effort for step in inputs.values()),
    )
