"""What a plan is given of the studies whose outputs it uses."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath

from mvaflow.config.base import Use
from mvaflow.models.scoring.folders import model_name
from mvaflow.pipeline.step import Step

UsedSteps = Mapping[str, Sequence[Step]]
"""For each study that `Study.uses` names, its own steps, each after its inputs.

A step that has one of them among its inputs runs after it, and its key follows that step's.
"""

YIELDS = "yields"
"""The folder in which a study publishes its unfolded yields."""


def model_steps(use: Use, used: UsedSteps) -> dict[str, list[Step]]:
    """For each model that `use` means, the steps that publish it. model/ in each has one fold, or all."""
    steps: dict[str, list[Step]] = {}
    for step in used[use.study]:
        if "model" in step.publish:
            steps.setdefault(model_name(PurePath(step.publish["model"])), []).append(step)
    return steps if use.model is None else {use.model: steps[use.model]}
