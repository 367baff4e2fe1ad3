"""The figures in docs/reweighting.md: python -m benchmarks.reweighting_quality [closure] [pulls].

closure   20,000 events on each side, judged on 100,000 fresh ones, beside hep_ml if it is installed
pulls     how far auc_after lies from 0.5, in its own errors, over pseudo-experiments

ALICE's tracks are included if MVAFLOW_REFERENCE_DATA names the folder that holds data/.
"""

import os
import sys
import time
from contextlib import suppress

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import reweighting_problems as problems
from benchmarks.cases.reweighting import TRAINERS, train_ours
from mvaflow.metrics.sampling import Sampling
from mvaflow.studies.reweighting.agreement import classifier_auc


def closure():
    train_ours(problems.dead_patches(1000))  # Loads the compiled code.
    print("| Samples | By | Deviation | Distance | Effective events | CPU time |")
    print("| --- | --- | --: | --: | --: | --: |")
    real = [problems.alice] * ("MVAFLOW_REFERENCE_DATA" in os.environ)
    generated = [problems.gaussians, problems.sweighted, problems.spectra, problems.dead_patches]
    for problem in [*real, *generated, problems.identical]:
        # With no true ratio to go by, one sample's luck is larger than the gap between the methods.
        pairs = [problem(20_000, seed) for seed in range(5 if problem in real else 1)]
        fresh = problem(100_000, 1)
        for name, train in TRAINERS.items():
            with suppress(ImportError):
                error, distance, share, seconds = np.mean([_judged(train, one, fresh) for one in pairs], 0)
                print(
                    f"| {problem.__name__} | {name} | {error:.3f} | {distance:.4f} | {share:.1%} "
                    f"| {seconds:.1f} s |",
                    flush=True,
                )


def _judged(train, pair, fresh):
    start = time.process_time()
    factors = train(pair)
    seconds, factor = time.process_time() - start, factors(fresh.original)
    error = np.nan if fresh.ratio is None else problems.factor_error(fresh, factor)
    return error, problems.largest_distance(fresh, factor, 5), problems.effective_share(factor), seconds


def pulls(n_experiments=30):
    for problem in (problems.gaussians, problems.sweighted):
        found = []
        for seed in range(n_experiments):
            data = (pair := problem(2000, seed)).training_set()
            factor = np.append(train_ours(pair)(pair.original), np.ones(len(pair.target)))
            auc = classifier_auc(data, Sampling(data.weight * factor), seed, 1)
            found.append((auc.value - 0.5) / auc.error)
        print(
            f"{problem.__name__}: mean {np.mean(found):.2f}, standard deviation {np.std(found, ddof=1):.2f}"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or ["closure", "pulls"]:
            {"closure": closure, "pulls": pulls}[part]()
