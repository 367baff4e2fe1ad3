"""An average is one step, toys included."""

from mvaflow.pipeline.step import Step, as_named
from mvaflow.seeds import derive_seed
from mvaflow.studies.averages.options import Average
from mvaflow.studies.shared.uses import UsedSteps


def plan(study: Average, seed: int, used: UsedSteps) -> list[Step]:
    step = Step(
        rule="average",
        function="mvaflow.studies.averages.steps:run_average",
        label="average",
        options=study.computed(),
        seed=derive_seed(seed, "toys") if study.toys else 0,
        files=tuple(study.hepdata.files) if study.hepdata else (),
        publish=as_named("summary.json"),
        generated_bytes=8 * study.toys * max(len(study.values), 1),
    )
    return [step]
