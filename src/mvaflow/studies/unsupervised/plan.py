"""The steps of an unsupervised study."""

from mvaflow.pipeline.step import Step, as_named
from mvaflow.seeds import derive_seed
from mvaflow.studies.shared.events.plan import evaluation_inputs, events_step
from mvaflow.studies.shared.uses import UsedSteps
from mvaflow.studies.unsupervised.options import Unsupervised

_OPTIONS = ("standardise", "n_components", "n_clusters", "max_clusters", "anomaly_bandwidth")


def plan(study: Unsupervised, seed: int, used: UsedSteps) -> list[Step]:
    explore = Step(
        rule="explore",
        function="mvaflow.studies.unsupervised.explore:explore",
        label="exploration",
        options={name: getattr(study, name) for name in _OPTIONS} | {"reference": study.reference_samples()},
        seed=derive_seed(seed, "explore"),
        inputs=evaluation_inputs(study, events_step(study, seed, used), used),
        publish=as_named("summary.json", "curves.json", "parameters.npz", "scores.parquet"),
        threads=4,
        effort=30.0,
    )
    return [explore]
