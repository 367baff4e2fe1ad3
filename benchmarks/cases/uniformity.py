"""Uniform boosting on a Dalitz plot, against hep_ml's flatness loss. It needs MVAFLOW_REFERENCE_DATA."""

from functools import partial

from benchmarks.case import Case
from benchmarks.uniform_problems import dalitz
from benchmarks.uniform_quality import FEW_TREES, ours_on_dalitz, their_flatness_loss
from mvaflow.metrics.roc import auc

CASES = [
    Case(
        name="uniform-dalitz",
        title="Boosting that is flat in two spectators, 50,000 events",
        prepare=dalitz,
        warm_up=lambda: [half[:2000] for half in dalitz()],
        contenders={
            "mvaflow": partial(ours_on_dalitz, **FEW_TREES, uniform_strength=0.7),
            "hep_ml": their_flatness_loss,
        },
        quality=lambda halves, score: auc(halves[1]["labels"].to_numpy(), score(halves[1])),
        quality_name="AUC",
    )
]
