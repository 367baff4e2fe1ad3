"""Finds an unsupervised study's components, clusters and anomalies. Labels only judge them afterwards.

It writes summary.json, curves.json (for the plots), parameters.npz and scores.parquet.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.jsonfiles import write_json
from mvaflow.learning.preparation import require_moderate
from mvaflow.learning.tuning import thin
from mvaflow.metrics.distributions import histogram
from mvaflow.metrics.edges import bin_edges
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.events.inputs import load_study_events
from mvaflow.studies.shared.events.score_table import write_event_table
from mvaflow.studies.unsupervised.anomalies import find_anomalies
from mvaflow.studies.unsupervised.clusters import find_kmeans, find_mixture
from mvaflow.studies.unsupervised.components import find_components
from mvaflow.studies.unsupervised.exploration import Exploration, without_negative_weights
from mvaflow.studies.unsupervised.methods.space import fit_space
from mvaflow.studies.unsupervised.summary import AnomalyHistograms, Curves, DrawnEvents, Summary

_MOST_LABELS = 100
_DRAWN = 3000


def explore(job: Job) -> None:
    stored = load_study_events(job.inputs)
    events = stored.events
    if len(labels := stored.description.label_names or []) > _MOST_LABELS:
        raise InputError(
            f"label takes {len(labels):,} different values, and the most is {_MOST_LABELS}. It must name a "
            "category; a continuous quantity can be a spectator."
        )
    require_moderate(events.features, events.x)
    everything = stored.rows(np.arange(len(events.y)))
    positive = without_negative_weights(events, slice(None), job)
    space = fit_space(events.x, everything.sampling.weight, positive, job.seed)
    study = Exploration(job, events, labels, everything.sampling, positive, space)
    pca, kmeans, mixture, anomaly = findings = (
        find_components(study),
        find_kmeans(study),
        find_mixture(study),
        find_anomalies(study),
    )
    limits = study.by_feature(np.column_stack([space.low, space.high]))
    clipped = {name: np.ravel(ends).tolist() for name, ends in limits.items() if np.isfinite(ends).all()}
    summary = Summary(
        n_events=len(events.y),
        labels=labels,
        constant_features=[name for j, name in enumerate(events.features) if j not in space.columns],
        pca=pca.summary,
        kmeans=kmeans.summary,
        mixture=mixture.summary,
        anomaly=anomaly.summary,
        clipped_features=clipped or None,
    )
    write_json(job.output / "summary.json", summary)
    columns = {name: values for found in findings for name, values in found.columns.items()}
    write_json(job.output / "curves.json", _drawn(study, columns))
    parameters: dict[str, Any] = {name: v for found in findings for name, v in found.parameters.items()}
    np.savez(job.output / "parameters.npz", features=list(study.by_feature(space.scale)), **parameters)
    truth = {"label": np.array(labels)[events.y]} if labels else {}
    write_event_table(job.output / "scores.parquet", everything, truth, columns)


def _drawn(study: Exploration, columns: Mapping[str, FloatArray]) -> Curves:
    """Some events, drawn by weight and shuffled, and the anomaly score's histograms."""
    rows, _ = thin(study.positive, _DRAWN, study.job.seed)
    rows = np.random.default_rng(study.job.seed).permutation(rows)
    shown = {
        name: columns[name] for name in ("pc1", "pc2", "kmeans", "mixture", "anomaly") if name in columns
    }
    points = {name: np.array([float(f"{v:.4g}") for v in values[rows]]) for name, values in shown.items()}
    edges = bin_edges(columns["anomaly"], tail=0.005)
    groups = {name: study.events.y == index for index, name in enumerate(study.labels)} or {
        "events": slice(None)
    }
    histograms = {
        name: histogram(columns["anomaly"][among], study.sampling.take(among), edges).share
        for name, among in groups.items()
    }
    return Curves(DrawnEvents(**points, label=study.events.y[rows]), AnomalyHistograms(edges, histograms))
