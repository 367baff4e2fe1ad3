"""The boosting engine beside CatBoost, LightGBM, XGBoost, scikit-learn and TMVA.

All grow 300 trees of the same depth at the same learning rate, and times include binning. Each peer has the
fastest setting that we found, on 500,000 × 28 events, with an AUC within 0.001 of ours or of its own on all
events. We tried 15 to 255 bins, subsampling, GOSS, quantised gradients, half of the features, LightGBM's two
layouts of histograms and CatBoost's Newton steps. The main rows also have the most accurate setting found.
"""

import time
from functools import partial

import numpy as np

from benchmarks.boosting_samples import arc, samples
from benchmarks.case import Case, Timed
from benchmarks.in_root import run_in_root

TREES, RATE = 300, 0.1
ADABOOST_RATE = 0.5
SUBSAMPLE, LARGE = 0.3, 200_000
"""The peers that gain by it train each tree on this share of the events, if there are that many."""


def ours(depth, regression, threads, n, **options):
    """From depth 6, symmetric trees, as `gradient_boosting` has by default."""
    from mvaflow.boosting import GradientBoostingClassifier, GradientBoostingRegressor

    kind = GradientBoostingRegressor if regression else GradientBoostingClassifier
    options = {"symmetric": depth >= 6} | options
    return kind(TREES, max_depth=depth, learning_rate=RATE, n_jobs=threads, **options)


def catboost(depth, regression, threads, n, **options):
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostRegressor if regression else CatBoostClassifier
    draw = {"bootstrap_type": "Bernoulli", "subsample": SUBSAMPLE} if n >= LARGE else {"bootstrap_type": "No"}
    fast = options or {"border_count": 32, "leaf_estimation_iterations": 1, **draw}
    quiet = {"verbose": False, "allow_writing_files": False}
    return kind(TREES, depth=depth, learning_rate=RATE, thread_count=threads, **quiet, **fast)


def lightgbm(depth, regression, threads, n, trees=TREES, **options):
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMRegressor if regression else LGBMClassifier
    sizes = {"n_estimators": trees, "max_depth": depth, "num_leaves": 2**depth}
    bins = {"max_bin": 63, "subsample_for_bin": 30_000, "force_col_wise": True}
    # Deep trees lose too much by subsampling, and gain no time.
    draw = {"subsample": SUBSAMPLE, "subsample_freq": 5} if depth <= 3 else {"num_grad_quant_bins": 16}
    fast = options or ({"use_quantized_grad": True, **draw} if n >= LARGE else {})
    return kind(**sizes, **bins, **fast, learning_rate=RATE, n_jobs=threads, verbose=-1)


def xgboost(depth, regression, threads, n):
    """Subsampling makes it slower."""
    from xgboost import XGBClassifier, XGBRegressor

    kind = XGBRegressor if regression else XGBClassifier
    return kind(n_estimators=TREES, max_depth=depth, learning_rate=RATE, n_jobs=threads, max_bin=64)


def scikit_learn(depth, regression, threads, n):
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    kind = HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier
    sizes = {"max_iter": TREES, "max_depth": depth, "max_leaf_nodes": None, "max_bins": 63}
    return kind(**sizes, learning_rate=RATE, early_stopping=False)


PEERS = {"CatBoost": catboost, "LightGBM": lightgbm, "XGBoost": xgboost}
FREE = {"mvaflow, symmetric=False": partial(ours, symmetric=False)}
AT_DEPTH_3 = {
    "scikit-learn": scikit_learn,
    "LightGBM, most accurate": partial(lightgbm, data_sample_strategy="goss", top_rate=0.05, other_rate=0.1),
}
AT_DEPTH_6 = {
    **FREE,
    "mvaflow, sample_splits=False": partial(ours, sample_splits=False),
    "CatBoost, most accurate": partial(catboost, bootstrap_type="MVS"),
}


def laid_out(x, model):
    """CatBoost reads a feature at a time. The copy that suits it is not timed."""
    return np.asfortranarray(x) if type(model).__module__.startswith("catboost") else x


def scores(model, x):
    return model.predict_proba(x)[:, 1] if hasattr(model, "predict_proba") else model.predict(x)


def auc(data, result):
    from sklearn.metrics import roc_auc_score

    score = result if isinstance(result, np.ndarray) else scores(result, data.x_test)
    return roc_auc_score(data.y_test, score, sample_weight=data.weight_test)


def r_squared(data, model):
    from sklearn.metrics import r2_score

    return r2_score(data.y_test, model.predict(data.x_test), sample_weight=data.weight_test)


def training(name, title, n, depth=3, *, slow=False, also=None, **kind):
    regression = kind.get("regression", False)

    def train(make, data, threads):
        model = make(depth, regression, threads, len(data.x))
        x, start = laid_out(data.x, model), time.perf_counter()
        model.fit(x, data.y, sample_weight=data.weight)
        return Timed(model, time.perf_counter() - start)

    makers = {"mvaflow": ours, **PEERS, **(also or {})}
    return Case(
        f"boosting-{name}",
        f"Train 300 trees of depth {depth}, {n:,} × {kind.get('n_features', 28)}{title}",
        partial(samples, n, **kind),
        {contender: partial(train, make) for contender, make in makers.items()},
        *((r_squared, "R²") if regression else (auc, "AUC")),
        warm_up=partial(samples, 200, n_test=1, **kind),
        slow=slow,
    )


def scoring(depth, also=None):
    models = {}

    def score(make, data, threads):
        if (make, len(data.x)) not in models:
            model = make(depth, False, threads, len(data.x)).fit(data.x, data.y)
            models[make, len(data.x)] = model, laid_out(data.x_test, model)
        start = time.perf_counter()
        result = scores(*models[make, len(data.x)])
        return Timed(result, time.perf_counter() - start)

    return Case(
        f"boosting-score-depth{depth}",
        f"Score 500,000 × 28 with 300 trees of depth {depth}",
        # The time to score a tree does not depend on how many events grew it.
        partial(samples, 50_000, n_test=500_000),
        {name: partial(score, make) for name, make in {"mvaflow": ours, **PEERS, **(also or {})}.items()},
        auc,
        "AUC",
        warm_up=partial(samples, 200, n_test=200),
    )


def our_adaboost(data, threads):
    from mvaflow.boosting import AdaBoostClassifier

    model = AdaBoostClassifier(TREES, max_depth=3, learning_rate=ADABOOST_RATE, n_jobs=threads)
    return model.fit(data.x, data.y)


def tmva_adaboost(data, threads):
    """With TMVA's defaults of 20 cuts and 2.5% of the events to a leaf. The time is what TMVA reports."""
    np.savez("events.npz", x=data.x, y=data.y, x_test=data.x_test, threads=threads)
    run_in_root("tmva_adaboost.py", TREES, 3, ADABOOST_RATE)
    with np.load("scores.npz") as stored:
        return Timed(stored["scores"], float(stored["seconds"]))


def our_scan(trees, data, threads):
    from mvaflow.boosting.scan import scan_adaboost

    test = (data.x_test, data.y_test, None)
    return scan_adaboost((data.x, data.y, None), [test], n_estimators=trees(data), threads=threads)[1].rate


def lightgbm_stumps(trees, data, threads):
    return lightgbm(1, False, threads, len(data.x), trees=trees(data)).fit(data.x, data.y)


def scikit_learn_scan(trees, data, threads):
    from sklearn.ensemble import AdaBoostClassifier

    model = AdaBoostClassifier(n_estimators=trees(data)).fit(data.x, data.y)
    list(model.staged_score(data.x, data.y))
    return 1 - np.array(list(model.staged_score(data.x_test, data.y_test)))


def last_error(data, result):
    return result[-1] if isinstance(result, np.ndarray) else 1 - result.score(data.x_test, data.y_test)


def scan(name, title, prepare, peers, slow=False):
    def trees(data):
        return 50_000 if len(data.x) >= 1000 else 10  # Fewer for the warm-up.

    return Case(
        f"boosting-{name}",
        f"50,000 stumps on {title}, with both error curves",
        prepare,
        {contender: partial(work, trees) for contender, work in {"mvaflow": our_scan, **peers}.items()},
        last_error,
        "last test error",
        warm_up=partial(arc, 200) if prepare.func is arc else partial(samples, 200, n_test=200),
        slow=slow,
    )


STUMPS = {"LightGBM, training only": lightgbm_stumps}
CASES = [
    training("500k", "", 500_000, also=AT_DEPTH_3),
    training("500k-depth6", "", 500_000, 6, also=AT_DEPTH_6),
    training("10k", "", 10_000),
    training("10k-depth6", "", 10_000, 6),
    training("100k", "", 100_000, slow=True),
    training("5m", "", 5_000_000, slow=True),
    training("regression-500k", ", regression", 500_000, regression=True),
    training("regression-500k-depth6", ", regression", 500_000, 6, regression=True, slow=True),
    training("regression-10k", ", regression", 10_000, regression=True),
    training("regression-5m", ", regression", 5_000_000, regression=True, slow=True),
    training("few-features", "", 500_000, n_features=3),
    training("many-features", "", 20_000, n_features=300),
    training("discrete", ", 5 values to a feature", 200_000, levels=4, slow=True),
    training("weights", ", weighted", 200_000, weighted=True),
    training("missing", ", 20% missing", 200_000, missing=True),
    scoring(3),
    scoring(6, also=FREE),
    Case(
        "boosting-adaboost",
        "Train AdaBoost, 300 trees of depth 3, 50,000 × 28",
        partial(samples, 50_000, n_test=50_000),
        {"mvaflow": our_adaboost, "TMVA": tmva_adaboost},
        auc,
        "AUC",
        warm_up=partial(samples, 4000, n_test=1),
    ),
    scan("scan-1k", "1,000 × 3", partial(arc, 1000), STUMPS),
    scan(
        "scan-1k-sklearn",
        "1,000 × 3",
        partial(arc, 1000),
        {"scikit-learn": scikit_learn_scan},
        slow=True,
    ),
    scan("scan-100k", "100,000 × 28", partial(samples, 100_000, n_test=100_000), STUMPS, slow=True),
]
