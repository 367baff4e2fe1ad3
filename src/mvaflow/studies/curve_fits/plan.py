"""A curve fit is one step, toys included."""

from mvaflow.pipeline.step import Step, as_named
from mvaflow.seeds import derive_seed
from mvaflow.studies.curve_fits.options import SWEIGHTS, CurveFit
from mvaflow.studies.shared.uses import YIELDS, UsedSteps, model_steps


def plan(study: CurveFit, seed: int, used: UsedSteps) -> list[Step]:
    options, inputs = study.computed(), {}
    for use in study.uses():
        (inputs[YIELDS],) = (step for step in used[use.study] if YIELDS in step.publish)
        options["data"]["yields"]["model"] = next(iter(model_steps(use, used)))
    step = Step(
        rule="curve_fit",
        function="mvaflow.studies.curve_fits.steps:run_curve_fit",
        label="fit",
        options=options,
        inputs=inputs,
        seed=derive_seed(seed, "toys") if study.toys else 0,
        files=tuple(study.files),
        publish=as_named("summary.json", "curve.npz", "contours.json")
        | ({"model": f"models/{SWEIGHTS}"} if study.model_names() else {}),
        threads=4 if study.toys > 20_000 else 1,
        generated_bytes=400 * study.toys,
        effort=20,
    )
    return [step]
