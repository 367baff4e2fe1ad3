"""The figures of docs/uniform.md: `python -m benchmarks.uniform_quality`. It needs MVAFLOW_REFERENCE_DATA."""

import time
from functools import partial

import numpy as np

from benchmarks.uniform_problems import dalitz, jets, train
from mvaflow.metrics.roc import auc
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.uniformity import equal_bins, passing, spread

FEATURES, MASSES = ["Y1", "Y2", "Y3"], ["M2AB", "M2AC"]
FEW_TREES = {"n_estimators": 24, "max_depth": 4, "learning_rate": 0.35, "max_features": 1.0}
MORE_TREES = {"n_estimators": 100, "max_depth": 4, "learning_rate": 0.2}


def ours_on_dalitz(halves, threads, **options):
    goal = {"uniform_in": MASSES, "uniform_for": "signal"}
    return train(halves[0], FEATURES, threads, **goal, **options)[1]


def their_flatness_loss(halves, threads):
    from hep_ml.gradientboosting import UGradientBoostingClassifier
    from hep_ml.losses import BinFlatnessLossFunction

    loss = BinFlatnessLossFunction(MASSES, uniform_label=1, fl_coefficient=10)
    model = UGradientBoostingClassifier(
        loss, n_estimators=100, max_depth=4, learning_rate=0.1, train_features=FEATURES, random_state=0
    ).fit(halves[0], halves[0]["labels"].to_numpy())
    return lambda events: model.predict_proba(events)[:, 1]


def on_dalitz():
    from hep_ml.metrics import BinBasedCvM

    halves = dalitz()
    test, y = halves[1], halves[1]["labels"].to_numpy()
    cvm = BinBasedCvM(MASSES, uniform_label=1).fit(test, y)
    few = partial(ours_on_dalitz, **FEW_TREES)
    loss = partial(ours_on_dalitz, **MORE_TREES, uniform_by="loss")
    few([half[:2000] for half in halves], 1)  # Loads the compiled code.
    contenders = {
        "plain, 24 trees": lambda *_: train(halves[0], FEATURES, **FEW_TREES)[1],
        **{f"quantiles {s}, 24 trees": partial(few, uniform_strength=s) for s in (0.7, 0.9, 0.95)},
        "all defaults": ours_on_dalitz,
        **{f"loss {s}, 100 trees": partial(loss, uniform_strength=s) for s in (10, 100)},
        "hep_ml": their_flatness_loss,
    }
    for name, contender in contenders.items():
        start = time.process_time()
        model = contender(halves, 1)
        seconds, score = time.process_time() - start, model(test)
        distance = cvm(y, np.column_stack([1 - score, score]), np.ones(len(y)))
        print(f"{name}: AUC {auc(y, score):.4f}, CvM {distance:.5f}, {seconds:.2f} s of CPU", flush=True)


def on_jets():
    rng = np.random.default_rng(0)
    training, fresh = jets(100_000, rng), jets(600_000, rng)
    is_light = fresh["labels"].to_numpy() == 0
    sampling = Sampling(np.ones(is_light.sum()))
    bins = equal_bins([fresh["mass"].to_numpy()[is_light]], sampling.weight, 20)
    flat = {"uniform_in": ["mass"]}
    trainings = {
        "plain": (training, {}),
        "quantiles": (training, flat),
        "quantiles, 600,000 events": (jets(600_000, rng), flat),
        "loss": (training, flat | {"uniform_by": "loss"}),
    }
    for name, (events, options) in trainings.items():
        score = train(events, ["tau21", "width", "n_tracks", "pt"], **options)[1](fresh)
        cuts = passing(score[is_light], sampling.weight, (0.5, 0.1, 0.05, 0.01))
        spreads = ", ".join(f"{spread(cut[:, None], bins, sampling).value:.1%}" for cut in cuts.T)
        print(f"jets, {name}: AUC {auc(~is_light, score):.4f}; at 50, 10, 5 and 1%: {spreads}", flush=True)


if __name__ == "__main__":
    on_dalitz()
    on_jets()
