"""The steps of a reweighting. Another study that uses the factor does not wait for its closure."""

from mvaflow.pipeline.step import Step, as_named
from mvaflow.seeds import derive_seed
from mvaflow.studies.reweighting.options import FACTOR, Reweighting
from mvaflow.studies.shared.events.plan import evaluation_inputs, events_step
from mvaflow.studies.shared.uses import UsedSteps


def plan(study: Reweighting, seed: int, used: UsedSteps) -> list[Step]:
    events = events_step(study, seed, used)
    ratios = {
        f"ratio/{fold}": Step(
            rule="train_ratio",
            function="mvaflow.studies.reweighting.factor:train_ratio",
            label=f"density ratio, fold {fold}",
            wildcards={"fold": str(fold)},
            options={"fold": fold},
            seed=derive_seed(seed, "train", fold),
            inputs={"events": events},
            threads=4,
            effort=10.0,
        )
        for fold in range(study.split.n_folds)
    }
    factor = Step(
        rule="normalise_factor",
        function="mvaflow.studies.reweighting.factor:normalise_factor",
        label="factor",
        options={"max_factor": study.max_factor},
        inputs={"events": events, **ratios},
        publish={"model": f"models/{FACTOR}"},
    )
    closure = Step(
        rule="closure",
        function="mvaflow.studies.reweighting.closure:measure_closure",
        label="closure",
        options={"event_id": study.event_id},
        seed=derive_seed(seed, "closure"),
        inputs={**evaluation_inputs(study, events, used), "factor": factor},
        publish=as_named("summary.json", "curves.json", "scores.parquet"),
        threads=4,
        effort=20.0,
    )
    return [factor, closure]
