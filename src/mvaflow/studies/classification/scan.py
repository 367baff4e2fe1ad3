"""AdaBoost's error after every iteration, on the first fold.

scan.csv holds every iteration, and scan.json the few that the summary lists.
"""

from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.boosting.adaboost import fit_adaboost
from mvaflow.boosting.scan import StagedErrors, scan_adaboost
from mvaflow.events.sample import Fold, TrainingSet
from mvaflow.events.storage import load_events, load_folds
from mvaflow.events.weighting.weights import training_set
from mvaflow.jsonfiles import write_json
from mvaflow.learning.categorical import Encoder
from mvaflow.learning.folds import cross_validation_folds
from mvaflow.learning.reweighting import positive_weights
from mvaflow.metrics.efficiency import fraction
from mvaflow.metrics.measurement import Bounded, proportion
from mvaflow.parallel import thread_map
from mvaflow.pipeline.job import Job
from mvaflow.studies.classification.summary import LowestTestError, ScanSummary
from mvaflow.studies.shared.events.rows import WeightedRows


def scan(job: Job) -> None:
    events, fold = load_events(job.inputs["events"]), load_folds(job.inputs["events"])[0]
    training = signed = training_set(events, fold)
    test = WeightedRows(events, fold.test)
    test_x = test.features()
    if events.categorical:
        encoder = Encoder.of(signed, "wide", True, job.seed, job.threads)
        training = signed = encoder.training_set()
        test_x = encoder.transform().apply(test_x)
    if (signed.weight < 0).any():  # As for the adaboost classifier. Errors are counted with the signs.
        training = replace(signed, weight=positive_weights(signed, True, job.seed, job.threads))
    inner = cross_validation_folds(training, job.seed, has_classes=True)
    spare_threads = max(job.threads // (len(inner) + 1), 1)

    def run(part: Fold | None) -> list[StagedErrors]:
        if part is None:
            fitted, watched = training, [(test_x, test.is_signal, test.balanced.weight)]
            watched += [_arrays(signed)] * (signed is not training)
        else:
            fitted, watched = training.take(part.train), [_arrays(signed.take(part.test))]
        return scan_adaboost(_arrays(fitted), watched, threads=spare_threads, **job.options)

    whole, *validation = thread_map(run, [None, *inner], job.threads)
    on_training, on_test = whole[0 if signed is training else 2], whole[1]
    cross_validated = sum(held_out.wrong for _, held_out in validation) / signed.weight.sum()
    best, lowest = (int(np.argmin(errors)) + 1 for errors in (cross_validated, on_test.rate))
    variance = np.maximum(on_test.variance, 0) * _collision_factor(job, training, test, test_x, best)
    columns = {
        "iterations": np.arange(1, len(variance) + 1),
        "train_error": on_training.rate,
        "test_error": on_test.rate,
        "test_error_uncertainty": np.sqrt(variance),
        "cross_validation_error": cross_validated,
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    lines = [",".join(columns), *("{},{:.12g},{:.12g},{:.6g},{:.12g}".format(*row) for row in rows)]
    (job.output / "scan.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")

    def test_error(iteration: int) -> Bounded:
        at = iteration - 1
        return proportion(on_test.rate[at], variance[at], test.balanced.effective_events())

    perfect = np.flatnonzero(on_training.rate == 0)
    summary = ScanSummary(
        **{name: column[_listed(len(variance)) - 1].tolist() for name, column in columns.items()},
        best_iterations=best,
        test_error_at_best=test_error(best),
        lowest_test_error=LowestTestError(lowest, test_error(lowest)),
        train_error_first_zero=int(perfect[0]) + 1 if len(perfect) else None,
    )
    write_json(job.output / "scan.json", summary)


def _arrays(data: TrainingSet) -> tuple[FloatArray, FloatArray, FloatArray]:
    return data.x, data.y, data.weight


def _listed(last: int) -> FloatArray:
    """1, 2, 5, 10, 20, 50, ... and the last iteration."""
    series = np.outer(10 ** np.arange(len(str(last))), [1, 2, 5]).ravel()
    return np.append(series[series < last], last)


def _collision_factor(
    job: Job, training: TrainingSet, test: WeightedRows, test_x: FloatArray, best: int
) -> float:
    """How much correlated rows raise the test error's variance, measured at the best iteration."""
    if test.sampling.group is None:
        return 1.0
    options = {**job.options, "n_estimators": best}
    forest = fit_adaboost(*_arrays(training), threads=job.threads, **options).forest
    influence = fraction((forest.predict(test_x) > 0) != test.is_signal, test.balanced).influence
    independent = float(np.square(influence).sum())
    return test.balanced.variance(influence) / independent if independent else 1.0
