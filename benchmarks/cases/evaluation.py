"""The weighted AUC, the evaluation's steps, and whole classification studies up to their report."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.case import Case

COURSE = {
    "signal": {"files": "signal.txt"},
    "background": {"files": "background.txt"},
    "features": ["x1", "x2", "x3"],
    "split": {"test": 0.5, "seed": 1},
    "signal_prior": 0.5,
    "classifiers": {
        "fisher": {"method": "fisher"},
        "mlp": {"method": "mlp", "hidden_layer_sizes": [3], "activation": "tanh", "max_iter": 2000}
        | {"random_state": 0, "transform": "none", "early_stopping": False},
        "bdt": {"method": "adaboost", "n_estimators": 200, "max_depth": 1, "learning_rate": 1},
    },
    "scan": {"n_estimators": 50_000, "max_depth": 1, "learning_rate": 1},
}
LARGE = {
    "signal": {"files": "signal.parquet"},
    "background": {"files": "background.parquet"},
    "features": ["x*"],
    "classifiers": {"fisher": {"method": "fisher"}, "gradient_boosting": {"method": "gradient_boosting"}},
}
WEIGHTED = {
    "signal": {"files": "signal.parquet", "yield": 1000},
    "background": {"files": "background.parquet", "weight": "exp(x20)", "yield": 100_000},
    "features": [f"x{i}" for i in range(6)],
    "classifiers": {"fisher": {"method": "fisher"}},
    "working_points": {"best": {"maximise": "asimov"}, "tight": {"background_efficiency": 0.01}},
}
REGRESSION = {
    "events": {"files": ["signal.parquet", "background.parquet"]},
    "features": ["x2", "x3", "x5"],
    "target": "100 + 5*x4",
    "regressors": {"linear": {"method": "linear"}},
}
EVALUATION_STEPS = {
    "classification": [(name, name) for name in ("assess", "choose_cuts", "evaluate")],
    "regression": [("evaluate", "measure_resolution")],
}


def scores(n, decimals=None):
    rng = np.random.default_rng(1)
    y = rng.random(n) < 0.3
    score = 1 / (1 + np.exp(-rng.normal(2 * y - 1, 1.5)))
    return y, score if decimals is None else score.round(decimals), rng.lognormal(0, 1, n)


def our_auc(data, threads):
    from mvaflow.metrics.roc import measure_auc
    from mvaflow.metrics.sampling import Sampling

    y, score, weight = data
    return measure_auc(y, score, Sampling(weight)).auc.value


def sklearn_auc(data, threads):
    from sklearn.metrics import roc_auc_score

    y, score, weight = data
    return roc_auc_score(y, score, sample_weight=weight)


def course_files():
    from mvaflow.events.generators.registry import generate

    for seed, name in enumerate(("signal", "background")):
        columns = generate("arc", 1000, seed, signal=name == "signal")
        np.savetxt(f"{name}.txt", np.column_stack(list(columns.values())), fmt="%.6f", delimiter="\t")
    return COURSE


def parquet_files(n, chunk=100_000):
    """28 correlated float32 features whose means and widths differ a little between the classes."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng = np.random.default_rng(1)
    shift, stretch = rng.normal(0, 0.15, 28), rng.lognormal(0, 0.1, 28)
    schema = pa.schema((f"x{i}", pa.float32()) for i in range(28))
    for name in ("signal", "background"):
        with pq.ParquetWriter(f"{name}.parquet", schema, use_dictionary=False) as writer:
            for start in range(0, n // 2, chunk):
                x = rng.standard_normal((28, min(chunk, n // 2 - start)), np.float32)
                if name == "signal":
                    x = (x * stretch[:, None] + shift[:, None]).astype(np.float32)
                x[1:] += 0.5 * x[:-1]
                writer.write_table(pa.table(list(x), schema=schema))
    return LARGE


def our_study(study, threads):
    shutil.rmtree("results", ignore_errors=True)
    Path("study.yaml").write_text(json.dumps({"classification": {"study": study}}))
    command = [sys.executable, "-m", "mvaflow", "run", "study.yaml", "--cores", str(threads)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    summary = json.loads(Path("results/study/summary.json").read_text())
    if "scan" in summary:
        return summary["scan"]["test_error"][-1]
    return summary["classifiers"]["gradient_boosting"]["auc"]["value"]


def trained_study(n, kind, study):
    """Runs the study, and gives the function and the job of each step that comes after the training."""
    import mvaflow

    parquet_files(n)
    shutil.rmtree("results", ignore_errors=True)
    Path("study.yaml").write_text(json.dumps({kind: {"study": study}}))
    with ExitStack() as stack:
        spies = {}
        for module_name, name in EVALUATION_STEPS[kind]:
            step = getattr(module := import_module(f"mvaflow.studies.{kind}.{module_name}"), name)
            spies[step] = stack.enter_context(patch.object(module, name, wraps=step))
        mvaflow.run("study.yaml", present=False)
    return [(step, call.args[0]) for step, spy in spies.items() for call in spy.call_args_list]


def our_evaluation(steps, threads):
    for step, job in steps:
        shutil.rmtree(output := Path("output"), ignore_errors=True)
        output.mkdir()
        step(replace(job, output=output, threads=threads))


def sklearn_study(study, threads):
    script = Path(__file__).resolve().parents[1] / "peers" / "sklearn_course.py"
    return float(subprocess.run([sys.executable, script], check=True, stdout=subprocess.PIPE).stdout)


def itself(data, result):
    return result


CASES = [
    *(
        Case(
            name=name,
            title=f"Weighted ROC and AUC with uncertainty, 10 million {kind} scores",
            prepare=partial(scores, 10_000_000, decimals),
            contenders={"mvaflow": our_auc, "scikit-learn, the AUC alone": sklearn_auc},
            quality=itself,
            quality_name="AUC",
            warm_up=partial(scores, 1000),
        )
        for name, kind, decimals in (("roc-10m", "distinct", None), ("roc-10m-tied", "heavily tied", 3))
    ),
    *(
        Case(
            name=name,
            title=f"Evaluate 2.5 million {work}",
            prepare=partial(trained_study, 5_000_000, kind, study),
            contenders={"mvaflow": our_evaluation},
            slow=True,
        )
        for name, work, kind, study in (
            ("evaluate-2.5m", "test events × 28, for two classifiers", "classification", LARGE),
            (
                "evaluate-2.5m-weighted",
                "weighted test events, with yields and two working points",
                "classification",
                WEIGHTED,
            ),
            ("evaluate-2.5m-regression", "test events of a regression", "regression", REGRESSION),
        )
    ),
    Case(
        name="study-course",
        title="The course study on generated files, from empty results to the report",
        prepare=course_files,
        contenders={"mvaflow run": our_study, "scikit-learn script": sklearn_study},
        quality=itself,
        quality_name="test error at 50,000",
        slow=True,
    ),
    *(
        Case(
            name=f"study-{millions}m",
            title=f"A study of {millions} million × 28 events from Parquet, fisher and gradient_boosting",
            prepare=partial(parquet_files, millions * 1_000_000),
            contenders={"mvaflow run": our_study},
            quality=itself,
            quality_name="AUC",
            warm_up=partial(parquet_files, 20_000),
            slow=True,
        )
        for millions in (1, 10)
    ),
]
