"""The steps of a study with a `parameter`. Up to the evaluation, they are those of any classification."""

from dataclasses import replace

from mvaflow.pipeline.step import Step
from mvaflow.studies.classification import plan as one_point
from mvaflow.studies.classification.options import Classification
from mvaflow.studies.shared.uses import UsedSteps

_EVALUATE = "mvaflow.studies.classification.points.evaluate:evaluate"


def plan(study: Classification, seed: int, used: UsedSteps) -> list[Step]:
    steps = one_point.plan(study, seed, used)
    return [replace(step, function=_EVALUATE) if step.rule == "evaluate" else step for step in steps]
