"""Compares the original with the target, without and with the factor.

The artifact holds summary.json, curves.json (for the plots) and scores.parquet.
"""

from dataclasses import dataclass, replace

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.config.sources import feature_name
from mvaflow.events.columns import is_text
from mvaflow.events.levels import Levels
from mvaflow.events.sample import TrainingSet
from mvaflow.jsonfiles import write_json
from mvaflow.metrics.distributions import histogram
from mvaflow.metrics.edges import bin_edges, class_edges
from mvaflow.metrics.sampling import Sampling
from mvaflow.pipeline.job import Job
from mvaflow.records import read_record
from mvaflow.studies.reweighting.agreement import agreement, classifier_auc, equal_bins
from mvaflow.studies.reweighting.factor import FactorOutcome
from mvaflow.studies.reweighting.options import FACTOR
from mvaflow.studies.reweighting.summary import (
    Closure,
    Curves,
    EffectiveEvents,
    FactorRange,
    QuantityClosure,
    Shapes,
    Summary,
)
from mvaflow.studies.reweighting.uncovered import uncovered_regions
from mvaflow.studies.shared.events.inputs import load_study_events
from mvaflow.studies.shared.events.score_table import write_score_table

_LOWEST_DRAWN = 0.01


def measure_closure(job: Job) -> None:
    stored = load_study_events(job.inputs)
    events, is_target = stored.events, stored.events.y == 1
    outcome = read_record(job.inputs["factor"] / "factor.json", FactorOutcome)
    factor = np.where(is_target, 1.0, np.load(job.inputs["factor"] / "factor.npy"))
    before = stored.rows(np.arange(len(factor))).sampling
    after = before.reweighted(before.weight * factor)
    data = TrainingSet(events.features, events.x, events.y, before.weight, events.group)
    data = replace(data, categorical=events.categorical)

    features = {name: events.binnable(name, x) for name, x in zip(events.features, events.x.T, strict=True)}
    identifiers = {feature_name(text) for text in job.options["event_id"]}
    spectators = {
        name: values.astype(np.float64)
        for name, values in events.spectators.items()
        if not is_text(values) and name not in identifiers
    }
    compared = _Compared(is_target, before, after)
    own = factor[~is_target]
    summary = Summary(
        closure=Closure(
            auc_before=classifier_auc(data, before, job.seed, job.threads),
            auc_after=classifier_auc(data, after, job.seed, job.threads),
            features={name: compared.closure(values) for name, values in features.items()},
            spectators={name: compared.closure(values) for name, values in spectators.items()},
        ),
        effective_events=EffectiveEvents(
            before.effective_events(~is_target),
            after.effective_events(~is_target),
            before.effective_events(is_target),
        ),
        total_before=float(before.weight[~is_target].sum()),
        total_after=float(after.weight[~is_target].sum()),
        factor=FactorRange(
            own.min(),
            float(np.median(own)),
            own.max(),
            outcome.max_factor,
            int(np.count_nonzero(own == outcome.max_factor)),
        ),
        uncovered=uncovered_regions(data, factor, job.seed, job.threads),
        folds=outcome.folds,
    )
    logarithm = np.log(np.maximum(own, _LOWEST_DRAWN))
    edges = bin_edges(logarithm, tail=0)
    curves = Curves(
        features={
            name: compared.shapes(values, events.categorical.get(name)) for name, values in features.items()
        },
        spectators={name: compared.shapes(values) for name, values in spectators.items()},
        factor_edges=np.exp(edges),
        factor=histogram(logarithm, before.take(~is_target), edges),
    )
    write_json(job.output / "summary.json", summary)
    write_json(job.output / "curves.json", curves)
    write_score_table(job.output, stored, {FACTOR: factor[stored.test.rows]})


@dataclass(frozen=True)
class _Compared:
    is_target: BoolArray
    before: Sampling
    after: Sampling

    def closure(self, values: FloatArray) -> QuantityClosure:
        bins = equal_bins(values, self.is_target, self.after)
        return QuantityClosure(
            *(agreement(values, bins, self.is_target, s) for s in (self.before, self.after))
        )

    def shapes(self, values: FloatArray, levels: Levels | None = None) -> Shapes:
        edges, is_target = levels.edges if levels else class_edges(values, self.is_target), self.is_target
        parts = (self.before, is_target), (self.before, ~is_target), (self.after, ~is_target)
        target, before, after = (histogram(values[rows], s.take(rows), edges) for s, rows in parts)
        return Shapes(edges, target, before, after, levels.shown if levels else [])
