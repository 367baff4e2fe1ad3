"""The steps of an unsupervised study."""

from mvaflow.config.unsupervised import Unsupervised
from mvaflow.plan.events import events_step
from mvaflow.plan.step import Step
from mvaflow.seeds import derive_seed

_OPTIONS = ("standardise", "n_components", "n_clusters", "max_clusters", "anomaly_bandwidth")


def plan(study: Unsupervised, seed: int) -> list[Step]:
    explore = Step(
        rule="explore",
        function="mvaflow.steps.unsupervised:explore",
        label="exploration",
        options={name: getattr(study, name) for name in _OPTIONS} | {"reference": study.reference_samples()},
        seed=derive_seed(seed, "explore"),
        inputs={"events": events_step(study, seed)},
        publish={name: name for name in ("summary.json", "curves.json", "parameters.npz", "scores.parquet")},
        threads=4,
        effort=30.0,
    )
    return [explore]
