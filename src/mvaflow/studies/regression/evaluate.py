"""Turns a regression study's estimates into its figures of merit.

It writes summary.json, curves.json (for the plots) and scores.parquet.
"""

import math
from functools import partial
from itertools import combinations

import numpy as np

from mvaflow.jsonfiles import write_json
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.records import EventCount
from mvaflow.metrics.resolution import residuals
from mvaflow.metrics.weighted import correlation
from mvaflow.parallel import concurrently
from mvaflow.pipeline.job import Job
from mvaflow.studies.regression.curves import curves
from mvaflow.studies.regression.figures import tested
from mvaflow.studies.regression.summary import (
    OneTarget,
    RegressorOfTargets,
    RegressorRank,
    SeveralTargets,
    TargetRanking,
)
from mvaflow.studies.regression.systematics import with_systematics
from mvaflow.studies.regression.targets import targets_in
from mvaflow.studies.regression.trained import TrainedRegressors, load_trained
from mvaflow.studies.shared.events.inputs import load_study_events
from mvaflow.studies.shared.events.score_table import write_score_table
from mvaflow.studies.shared.training.outputs import output_columns


def measure_resolution(job: Job) -> None:
    stored, targets = load_study_events(job.inputs), targets_in(job.options)
    studies, summaries, drawn = {}, {}, {}
    for number, target in enumerate(targets):
        with target.named_in_errors():
            study = studies[target.text] = load_trained(job, stored, target, number)
            both = concurrently(partial(_summary, study), partial(curves, study), job.threads)
            summaries[target.text], drawn[target.text] = both
    if targets[0].is_listed:
        write_json(job.output / "summary.json", _joined(studies, summaries))
        write_json(job.output / "curves.json", drawn)
    else:
        write_json(job.output / "summary.json", summaries[target.text])
        write_json(job.output / "curves.json", drawn[target.text])
    write_score_table(
        job.output,
        stored,
        output_columns(job.inputs, study.estimates, len(stored.folds)),
        [f"target_{target.name}" if target.is_listed else "target" for target in targets],
    )


def _summary(study: TrainedRegressors) -> OneTarget:
    by_target = study.bins(study.truth, study.target.text)
    regressors = {
        name: tested(study, name, method, by_target) for name, method in study.job.options["regressors"]
    }
    return OneTarget(
        regressors=with_systematics(study, regressors, by_target),
        ranking=_ranking(study),
        residuals="relative" if study.relative else "absolute",
        n_folds=len(study.folds),
        test_events=EventCount(len(study.truth), study.test.sampling.effective_events()),
        stray_targets=int(study.stray.sum()),
    )


def _ranking(study: TrainedRegressors) -> list[RegressorRank]:
    """The best first, each with its paired difference from the best. An undefined merit comes last."""
    merits = {name: study.merit(estimate) for name, estimate in study.estimates.items()}
    order = sorted(merits, key=lambda name: np.nan_to_num(merits[name].value, nan=math.inf))
    best, sampling = merits[order[0]], study.test.sampling
    return [RegressorRank(name, (merits[name] - best).measure(sampling)) for name in order]


def _joined(studies: dict[str, TrainedRegressors], summaries: dict[str, OneTarget]) -> SeveralTargets:
    first = next(iter(summaries.values()))
    return SeveralTargets(
        regressors={
            name: RegressorOfTargets(
                method=found.method,
                targets={target: summary.regressors[name] for target, summary in summaries.items()},
                residual_correlations=_correlations(studies, name),
            )
            for name, found in first.regressors.items()
        },
        targets={
            target: TargetRanking(summary.ranking, summary.residuals, summary.stray_targets)
            for target, summary in summaries.items()
        },
        n_folds=first.n_folds,
        test_events=first.test_events,
    )


def _correlations(studies: dict[str, TrainedRegressors], name: str) -> dict[str, dict[str, Measurement]]:
    """Each pair's, over the events in which neither target is stray."""
    r = {target: residuals(one.estimates[name], one.truth, one.relative) for target, one in studies.items()}
    found: dict[str, dict[str, Measurement]] = {target: {} for target in studies}
    for a, b in combinations(studies, 2):
        weight = studies[a].sound.weight * ~studies[b].stray
        found[a][b] = found[b][a] = correlation(r[a], r[b], weight).measure(studies[a].test.sampling)
    return found
