"""Many classes, beside XGBoost, LightGBM and CatBoost. The files need MVAFLOW_REFERENCE_DATA.

On the ALICE tracks, fewer bins and subsampling by gradients brought XGBoost no nearer to the goal in a given
time, and GOSS made LightGBM slower. So both train on all events.
"""

import time
from functools import partial

import numpy as np

from benchmarks.case import Case, Timed
from benchmarks.class_samples import alice, balanced, clusters, log_loss, opal, train

GOAL = 0.0889
"""XGBoost's log loss on the ALICE tracks."""


def ours(data, threads, rounds, watch):
    """Like the next three: the model, and with `watch` the test loss after each round."""
    from mvaflow.boosting import GradientBoostingClassifier

    model = GradientBoostingClassifier(
        rounds, max_depth=8, learning_rate=0.3, l2_regularization=5, n_jobs=threads
    )
    model.fit(data.x, data.y, **({"X_val": data.x_test, "y_val": data.y_test} if watch else {}))
    return model, model.validation_loss_


def xgboost(data, threads, rounds, watch):
    from xgboost import XGBClassifier

    model = XGBClassifier(n_estimators=rounds, max_depth=10, learning_rate=0.35, reg_lambda=5, n_jobs=threads)
    model.fit(data.x, data.y, eval_set=[(data.x_test, data.y_test)] if watch else None, verbose=False)
    return model, watch and model.evals_result()["validation_0"]["mlogloss"]


def lightgbm(data, threads, rounds, watch):
    from lightgbm import LGBMClassifier

    shape = {"num_leaves": 127, "learning_rate": 0.25, "reg_lambda": 5}
    model = LGBMClassifier(n_estimators=rounds, n_jobs=threads, verbose=-1, **shape)
    model.fit(data.x, data.y, **({"eval_X": data.x_test, "eval_y": data.y_test} if watch else {}))
    return model, watch and model.evals_result_["valid_0"]["multi_logloss"]


def catboost(data, threads, rounds, watch):
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(rounds, depth=10, learning_rate=0.4, thread_count=threads, verbose=False)
    model.fit(data.x, data.y, eval_set=(data.x_test, data.y_test) if watch else None)
    return model, watch and model.get_evals_result()["validation"]["MultiClass"]


def to_goal(fit, most, data, threads):
    """The time for as many rounds as it takes to reach the goal, or else for `most` of them."""
    reached = np.flatnonzero(np.array(fit(data, threads, most, True)[1]) <= GOAL)
    start = time.perf_counter()
    model, _ = fit(data, threads, int(reached[0]) + 1 if len(reached) else most, False)
    return Timed(model.predict_proba, time.perf_counter() - start)


def default_xgboost(data, threads):
    from xgboost import XGBClassifier

    return XGBClassifier(n_jobs=threads).fit(data.x, data.y, sample_weight=balanced(data.y)).predict_proba


def default_catboost(data, threads):
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(thread_count=threads, verbose=False)
    return model.fit(data.x, data.y, sample_weight=balanced(data.y)).predict_proba


def default(method):
    return lambda data, threads: train(data, method, threads)


def case(name, title, prepare, contenders, **options):
    return Case(
        f"classes-{name}",
        title,
        prepare,
        contenders,
        lambda data, probabilities: log_loss(data, probabilities(data.x_test)),
        "log loss",
        warm_up=partial(clusters, 300),
        **options,
    )


RACE = {
    "mvaflow": (ours, 60),
    "XGBoost": (xgboost, 45),
    "LightGBM": (lightgbm, 60),
    "CatBoost": (catboost, 200),
}
CASES = [
    case(
        "alice-goal",
        f"Boost to a log loss of {GOAL}, five classes, 500,000 × 11",
        alice,
        {name: partial(to_goal, *runner) for name, runner in RACE.items()},
    ),
    case(
        "alice",
        "Boosting with default options, five classes, 500,000 × 11",
        alice,
        {"mvaflow": default("gradient_boosting"), "XGBoost": default_xgboost},
    ),
    case(
        "opal",
        "`auto` beside default options, four classes, 183,000 × 6",
        opal,
        {"mvaflow": default("auto"), "XGBoost": default_xgboost, "CatBoost": default_catboost},
        slow=True,
    ),
]
