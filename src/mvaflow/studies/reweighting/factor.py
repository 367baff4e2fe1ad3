"""From each fold's density ratio r to the factor min(scale · r, max_factor), which keeps the total weight.

The artifact of `normalise_factor` holds model/, factor.json, and each event's factor in factor.npy.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import brentq

from mvaflow.arrays import FloatArray
from mvaflow.events.storage import load_events, load_folds
from mvaflow.jsonfiles import write_json
from mvaflow.learning.categorical import fit_encoded
from mvaflow.learning.density_ratio import fit_density_ratio
from mvaflow.metrics.sampling import Sampling
from mvaflow.models.composite import Blend, Capped
from mvaflow.models.storage import load_model, save_model
from mvaflow.pipeline.job import Job
from mvaflow.records import read_record
from mvaflow.studies.reweighting.options import FACTOR
from mvaflow.studies.reweighting.summary import FoldModel
from mvaflow.studies.shared.training.folds import fold_training_set, save_fold

_LOWEST_LIMIT = 10.0
_WIDEST_SCALE = 700.0
"""Of its logarithm."""


@dataclass(frozen=True)
class FactorOutcome:
    """factor.json."""

    max_factor: float
    folds: list[FoldModel]


def train_ratio(job: Job) -> None:
    data, fit = fold_training_set(job), partial(fit_density_ratio, seed=job.seed, threads=job.threads)
    fitted = fit_encoded(data, "narrow", True, job.seed, job.threads, fit) if data.categorical else fit(data)
    save_fold(job, {FACTOR: fitted.model}, task="reweighting", method="density_ratio")
    write_json(job.output / "info.json", fitted.info)


def normalise_factor(job: Job) -> None:
    events, folds = load_events(job.inputs["events"]), load_folds(job.inputs["events"])
    trained = [job.inputs[f"ratio/{number}"] for number in range(len(folds))]
    ratio = np.empty(len(events.y))
    for fold, folder in zip(folds, trained, strict=True):
        ratio[fold.test] = np.load(folder / "test.npy")
    is_original = events.y == 0
    original = Sampling(events.weight, events.group).take(is_original)
    most = job.options["max_factor"] or default_limit(original.effective_events())
    scale = keeping_total(ratio[is_original], original.weight, most)
    for folder in trained:
        stored = load_model(folder / "model")
        factor = Capped(Blend((stored.model,), np.array([scale])), most)
        save_model(job.output / "model" / f"fold_{stored.fold}", replace(stored, model=factor))
    np.save(job.output / "factor.npy", np.minimum(scale * ratio, most))
    models = [read_record(folder / "info.json", FoldModel) for folder in trained]
    write_json(job.output / "factor.json", FactorOutcome(most, models))


def default_limit(n_events: float) -> float:
    """At √n/3, one more event adds at most a ninth to the Σw² of n events."""
    return max(n_events**0.5 / 3, _LOWEST_LIMIT)


def keeping_total(ratio: FloatArray, weight: FloatArray, most: float) -> float:
    """The scale at which Σ w min(scale · r, most) = Σ w.

    That sum runs from 0 to most · Σw, so there is one even with negative weights.
    """
    log_ratio = np.log(np.maximum(ratio, 1e-300))

    def excess(log_scale: float) -> float:
        return float(weight @ (np.exp(np.minimum(log_scale + log_ratio, np.log(most))) - 1))

    if not excess(0.0):
        return 1.0
    reach = 0.125
    while excess(-reach) * excess(reach) > 0 and reach < _WIDEST_SCALE:
        reach = min(2 * reach, _WIDEST_SCALE)
    return float(np.exp(brentq(excess, -reach, reach, xtol=1e-14)))
