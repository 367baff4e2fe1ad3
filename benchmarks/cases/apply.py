"""`mvaflow apply` beside a plain script, each as a whole command with its start-up; and formulas."""

import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.boosting_samples import samples
from benchmarks.case import Case, Timed
from benchmarks.cases import boosting

SCRIPT = Path(__file__).parents[1] / "peers" / "apply_script.py"
NAMES = [f"x{i}" for i in range(28)]
TREES, RATE, N_TRAINING, CHUNK = boosting.TREES, boosting.RATE, 20_000, 100_000
PEERS_FILES = {"catboost": "catboost.cbm", "xgboost": "xgboost.ubj", "lightgbm": "lightgbm.txt"}


def _train(data, depth):
    import mvaflow

    np.savez("train.npz", y=data.y, **dict(zip(NAMES, data.x.T, strict=True)))
    bdt = {"n_estimators": TREES, "max_depth": depth, "learning_rate": RATE, "symmetric": depth >= 6}
    study = {
        "signal": {"files": "train.npz", "selection": "y == 1"},
        "background": {"files": "train.npz", "selection": "y == 0"},
        "features": NAMES,
        "split": {"test": 0.01},
        "classifiers": {"bdt": {"method": "gradient_boosting", **bdt}},
    }
    Path("train.yaml").write_text(json.dumps({"classification": {"study": study}}))
    mvaflow.run("train.yaml", present=False)


def _train_peer(library, depth):
    model = getattr(boosting, library)(depth, False, 1, N_TRAINING)
    data = samples(N_TRAINING, n_test=1)
    model.fit(data.x, data.y)
    getattr(model, "booster_", model).save_model(PEERS_FILES[library])


def _prepare(suffix, n_events, depth):
    """The file repeats one sample, written in pieces so that making it does not set the peak memory."""
    import pyarrow as pa
    import pyarrow.parquet as pq
    import uproot

    data = samples(N_TRAINING, n_test=min(n_events, CHUNK))
    _train(data, depth)
    columns = dict(zip(NAMES, np.ascontiguousarray(data.x_test.T), strict=True))
    copies = n_events // len(data.x_test)
    if suffix == "root":
        with uproot.recreate("events.root", compression=uproot.ZSTD(5)) as file:
            tree = file.mktree("Events", dict.fromkeys(NAMES, np.float32))
            for _ in range(copies):
                tree.extend(columns)
    else:
        table = pa.table(columns)
        with pq.ParquetWriter("events.parquet", table.schema) as writer:
            for _ in range(copies):
                writer.write_table(table)
    return suffix, data.y_test


def _run(command, suffix):
    Path(f"scores.{suffix}").unlink(missing_ok=True)
    environment = os.environ | {"XDG_CACHE_HOME": str(Path("cache").resolve())}
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)


def _mvaflow(data, threads):
    suffix, _ = data
    program = Path(sys.executable).with_name("mvaflow")
    files = [f"events.{suffix}", "-o", f"scores.{suffix}"]
    _run([program, "apply", "results/study", *files, "--cores", str(threads)], suffix)


def _script(library, depth, data, threads):
    if not Path(PEERS_FILES[library]).exists():
        _train_peer(library, depth)
    (suffix, _), start = data, time.perf_counter()
    _run([sys.executable, SCRIPT, library, str(threads), f"events.{suffix}", f"scores.{suffix}"], suffix)
    return Timed(None, time.perf_counter() - start)


def _auc(data, _):
    suffix, y = data
    return _auc_of_last(y, Path(f"scores.{suffix}"))


def _apply_case(name, suffix, n_events, depth):
    return Case(
        f"apply-{name}",
        f"Score a {'ROOT' if suffix == 'root' else 'Parquet'} file of {n_events:,} × 28 with {TREES} trees "
        f"of depth {depth}, whole command",
        partial(_prepare, suffix, n_events, depth),
        {
            "mvaflow apply": _mvaflow,
            "CatBoost script": partial(_script, "catboost", depth),
            "XGBoost script": partial(_script, "xgboost", depth),
            "LightGBM script": partial(_script, "lightgbm", depth),
        },
        _auc,
        "AUC",
    )


def _small_files(n_files=1000, n_events=200):
    import uproot

    data = samples(N_TRAINING, n_test=n_events)
    _train(data, 3)
    Path("small").mkdir()
    with uproot.recreate("small/0.root") as file:
        file.mktree("Events", dict(zip(NAMES, np.ascontiguousarray(data.x_test.T), strict=True)))
    for i in range(1, n_files):
        shutil.copy("small/0.root", f"small/{i}.root")
    study = {"stored": "results/study", "files": "small/*.root"}
    Path("apply.yaml").write_text(json.dumps({"results": "applied", "apply": {"small": study}}))
    return data.y_test


def _small_by_config(y, threads):
    shutil.rmtree("applied", ignore_errors=True)
    _run([Path(sys.executable).with_name("mvaflow"), "run", "apply.yaml", "--cores", str(threads)], "root")
    return Path("applied/small/scores/0.root")


def _small_with_one_more(y, threads):
    if not Path("applied").exists():
        _small_by_config(y, threads)
    shutil.copy("small/0.root", f"small/{len(list(Path('small').iterdir()))}.root")
    start = time.perf_counter()
    _run([Path(sys.executable).with_name("mvaflow"), "run", "apply.yaml", "--cores", str(threads)], "root")
    return Timed(Path("applied/small/scores/0.root"), time.perf_counter() - start)


def _small_by_command(y, threads):
    files = [*sorted(Path("small").iterdir()), "-o", "scores.root", "--cores", str(threads)]
    _run([Path(sys.executable).with_name("mvaflow"), "apply", "results/study", *files], "root")
    return Path("scores.root")


def _auc_of_last(y, path):
    from mvaflow.events.readers import read_columns
    from mvaflow.metrics.roc import auc

    return auc(y, read_columns(path)["bdt"][-len(y) :])


def _jets(n_events=2_000_000):
    import awkward as ak

    rng = np.random.default_rng(1)
    counts = rng.poisson(4, n_events)
    flat = {"Jet_pt": 20 + rng.exponential(30, counts.sum()), "Jet_eta": rng.normal(0, 2, counts.sum())}
    return {name: ak.unflatten(values.astype(np.float32), counts) for name, values in flat.items()}


def _our_features(jets, threads):
    from mvaflow.formulas import parse
    from mvaflow.formulas.per_event import evaluate_events

    texts = ["Jet_pt[1]", "count(Jet_pt > 30)", "max(abs(Jet_eta))", "sum(Jet_pt[abs(Jet_eta) < 2.5])"]
    return [evaluate_events(parse(text), jets, len(jets["Jet_pt"])).floats() for text in texts]


def _awkward_features(jets, threads):
    import awkward as ak

    pt, eta = jets["Jet_pt"], jets["Jet_eta"]
    features = [ak.firsts(pt[:, 1:]), ak.sum(pt > 30, 1), ak.max(abs(eta), 1), ak.sum(pt[abs(eta) < 2.5], 1)]
    return [ak.to_numpy(ak.fill_none(feature, np.nan)) for feature in features]


CASES = [
    _apply_case("root-5m", "root", 5_000_000, 3),
    _apply_case("parquet-5m", "parquet", 5_000_000, 6),
    _apply_case("root-10k", "root", 10_000, 3),
    Case(
        "apply-1000-files",
        f"Score 1,000 ROOT files of 200 × 28 with {TREES} trees, whole command",
        _small_files,
        {
            "mvaflow run": _small_by_config,
            "mvaflow run, after one more file": _small_with_one_more,
            "mvaflow apply": _small_by_command,
        },
        _auc_of_last,
        "AUC",
    ),
    Case(
        "formulas-jagged",
        "Four features from the jets of 2,000,000 events",
        _jets,
        {"mvaflow": _our_features, "Awkward Array": _awkward_features},
        lambda jets, features: np.nanmean(features),
        "mean",
        warm_up=partial(_jets, 100),
    ),
]
