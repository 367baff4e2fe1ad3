"""The steps of a study with `classes`. Up to the evaluation, they are those of any classification."""

from dataclasses import replace

from mvaflow.pipeline.step import Step
from mvaflow.studies.classification import plan as two_classes
from mvaflow.studies.classification.options import Classification
from mvaflow.studies.shared.uses import YIELDS, UsedSteps


def plan(study: Classification, seed: int, used: UsedSteps) -> list[Step]:
    steps = two_classes.plan(study, seed, used)
    (step,) = (step for step in steps if step.rule == "evaluate")
    data = {"/".join([s.rule, *s.wildcards.values()]): s for s in steps if s.rule in ("data", "score_data")}
    evaluate = replace(
        step,
        function="mvaflow.studies.classification.classes.evaluate:evaluate",
        options={**step.options, "unfold": study.unfold and study.unfold.dump()},
        inputs={**step.inputs, **data},
        publish={
            name: name for name in ("summary.json", "curves.json", "scores.parquet", *[YIELDS] * bool(data))
        },
        effort=step.effort * len(study.class_names),
    )
    return [evaluate if other is step else other for other in steps]
