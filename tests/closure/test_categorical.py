"""Studies with a channel in text and a cell number of many values, from files that spell them differently."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import uproot
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import mvaflow
from mvaflow.cli import app
from mvaflow.cli.starter.writing import write_config
from mvaflow.errors import InputError
from mvaflow.models.export.cpp_header import to_cpp
from tests.closure.harness import assert_closes, run_study
from tests.models.export.runners import compile_and_run, run_cpp, run_onnx

CHANNELS = np.array(["ee", "emu", "mumu"])
SHARES = [[0.2, 0.6, 0.2], [0.45, 0.1, 0.45], [0.1, 0.2, 0.7]]
FIRST_CELL, N_CELLS = 2**62, 200
BDT = {"method": "gradient_boosting", "n_estimators": 30, "learning_rate": 0.3, "max_depth": 3}
STUDY = {
    "sample_defaults": {"weight": "w"},
    "signal": {"files": "s.parquet"},
    "background": {"files": "b.csv"},
    "features": ["a", "channel", "cell"],
    "categorical": ["channel", "cell"],
    "classifiers": {"bdt": BDT},
}


def events(rng, n, label):
    odds = np.where(np.arange(N_CELLS) % 2 == label, 3.0, 1.0)
    return pd.DataFrame(
        {
            "a": rng.normal(0.5 * label, 1, n),
            "channel": rng.choice(CHANNELS, n, p=SHARES[label]),
            "cell": FIRST_CELL + rng.choice(N_CELLS, n, p=odds / odds.sum()),
            "w": np.where(rng.random(n) < 0.05, -1.0, 1.0),
        }
    )


def files(n=3000):
    rng = np.random.default_rng(1)
    signal, background = events(rng, n, 1).sort_values("cell"), events(rng, n, 0)
    background["channel"] = background["channel"].str.upper()
    return {"s.parquet": signal.astype({"channel": "category"}), "b.csv": background}


def small(tmp_path, given=None, kind="classification", **more):
    study = {key: value for key, value in (STUDY | more).items() if value is not None}
    return run_study(tmp_path, study, files(600) | (given or {}), kind)


def odd_events(n=40):
    new = events(np.random.default_rng(5), n, 1)
    new.loc[:4, "channel"], new.loc[5, "channel"], new.loc[3:9, "cell"] = "tau", None, 7
    return new


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    data = events(np.random.default_rng(3), 500, 0)
    data.loc[:19, "channel"] = "tau"
    more = {
        "split": {"folds": 2},
        "signal": {"files": "s.parquet", "yield": 1},
        "background": {"files": "b.csv", "yield": 500},
        "data": {"files": "d.parquet"},
        "selection": "a > -2",
        "working_points": {"half": {"signal_efficiency": 0.5}},
        "cut": "half",
        "variations": {
            "shift": {"features": {"a": "a + 0.1"}},
            "neighbour": {"features": {"cell": "cell + 1"}},
            "same": {"features": {"cell": "cell + 0"}},
        },
    }
    return run_study(tmp_path_factory.mktemp("study"), STUDY | more, files() | {"d.parquet": data})


def test_the_quoted_auc_closes_near_the_bayes_limit(study):
    rng = np.random.default_rng(2)
    fresh = [events(rng, 30_000, label).query("a > -2") for label in (1, 0)]
    true = study.true_auc("bdt", *fresh)
    assert_closes(study.summary["classifiers"]["bdt"]["auc"], true, largest_error=0.01)
    both = pd.concat(fresh)
    ratio = np.log(np.divide(SHARES[1], SHARES[0]))[np.searchsorted(CHANNELS, both["channel"].to_numpy(str))]
    best = ratio + 0.5 * both["a"] + np.log(3) * (2 * (both["cell"] % 2) - 1)
    assert true > roc_auc_score(np.arange(len(both)) < len(fresh[0]), best) - 0.04


def test_a_variation_can_change_the_level(study):
    shifts = study.summary["classifiers"]["bdt"]["variations"]
    assert shifts["same"]["signal_yield"]["value"] == 0
    assert shifts["neighbour"]["signal_yield"]["value"] < -0.1


def test_the_levels_are_described_and_compared_by_name(study):
    described = study.read("events.json")
    assert described["levels"]["channel"]["merged"] == [["EE", "ee"], ["EMU", "emu"], ["MUMU", "mumu"]]
    assert described["levels"]["cell"]["n_levels"] == N_CELLS
    assert not described["tied_rows"]
    (region,) = study.read("data.json")["regions"].values()
    (stack,) = (each["stack"] for each in region["quantities"] if each["name"] == "channel")
    assert sorted(stack["levels"]) == ["(others)", *CHANNELS]
    assert 15 < stack["data"][-1] <= 20
    assert study.read("data.json")["n_unseen"] == {"channel": stack["data"][-1], "cell": 0}


def test_apply_agrees_with_predict_and_counts_the_unseen(study, tmp_path, caplog):
    new = odd_events()
    expected = study.predict("bdt", new)
    assert "5 of the events have a value of channel" in caplog.text
    with uproot.recreate(tmp_path / "new.root") as file:
        columns = {name: new[name].to_numpy() for name in ("a", "cell")}
        file["Events"] = columns | {"channel": [f" {c.title()}" for c in new["channel"].fillna("")]}
    result = CliRunner().invoke(
        app, ["apply", str(study.folder), str(tmp_path / "new.root"), "-o", str(tmp_path / "out.parquet")]
    )
    assert "5 of the events have a value of channel" in result.output
    assert "7 of the events have a value of cell" in result.output
    np.testing.assert_array_equal(pd.read_parquet(tmp_path / "out.parquet")["bdt"], expected)


def test_predict_takes_the_types_of_pandas_and_arrow(study):
    new = odd_events()
    kinds = new.astype({"channel": "category", "cell": "category"})
    nullable = new.astype({"channel": "string", "cell": "Int64"})
    for same in (kinds, pa.Table.from_pandas(kinds), nullable, new.astype({"cell": str})):
        np.testing.assert_array_equal(study.predict("bdt", same), study.predict("bdt", new))


def test_plain_arrays_and_exports_take_the_codes(study, tmp_path):
    model, new = mvaflow.load(study.folder), odd_events()
    assert model.codes["channel"] == {"ee": 0, "emu": 1, "mumu": 2}
    codes = [
        [np.nan if pd.isna(value) else model.codes[name].get(str(value), -1) for value in new[name]]
        for name in ("channel", "cell")
    ]
    x, expected = np.column_stack([new["a"], *codes]), model.predict(new)
    np.testing.assert_array_equal(model.predict(x), expected)
    np.testing.assert_allclose(run_onnx(model, x)["score"].ravel(), expected, rtol=1e-9)
    np.testing.assert_allclose(run_cpp(tmp_path, {"m": (model, x, None)})["m"]["score"], expected, rtol=1e-9)
    cells = [("cell", text) for text in (f"+00{FIRST_CELL + 3}", f"{FIRST_CELL + 3}.0", "0.5", "-", "true")]
    calls = "".join(
        f'std::printf("%g ", mvaflow_m::code("{feature}", "{value}"));'
        for feature, value in [*(("channel", text) for text in (" MuMu ", "e", " ", "NA")), *cells]
    )
    source = f'#include <cstdio>\n#include "m.h"\nint main() {{ {calls} }}'
    assert to_cpp(model, "m") == (tmp_path / "m.h").read_text()
    assert compile_and_run(tmp_path, {"main.cpp": source}) == b"2 0.5 nan nan 3 3 0.5 0.5 0.5 "


def test_no_test_event_changes_the_model(tmp_path):
    sides = {side: {**STUDY[side], "test_files": f"{side}.csv"} for side in ("signal", "background")}
    stored = []
    for seed in (1, 2):
        rng = np.random.default_rng(seed)
        tests = {"signal.csv": events(rng, 200, 1), "background.csv": events(rng, 200, 0)}
        tests["signal.csv"].loc[: 10 * seed - 1, "channel"] = f"a{seed}"
        study = small(tmp_path / str(seed), tests, **sides)
        assert study.read("events.json")["levels"]["channel"]["n_unseen"] == 10 * seed
        stored.append([file.read_bytes() for file in sorted((study.folder / "models/bdt").iterdir())])
    assert stored[0] == stored[1]


def test_many_classes_in_categories(tmp_path):
    rng = np.random.default_rng(4)
    study = small(
        tmp_path,
        {f"{label}.parquet": events(rng, 1200, label) for label in range(3)},
        signal=None,
        background=None,
        classes={f"c{label}": {"files": f"{label}.parquet"} for label in range(3)},
        categories={"low": "a < 0.5", "high": "a >= 0.5"},
        features=["a", "c*"],
        classifiers={"fisher": {"method": "fisher"}},
    )
    model = mvaflow.load(study.folder)
    wrong = [np.mean(model.predict(events(rng, 10_000, k)).argmax(axis=1) != k) for k in range(3)]
    assert_closes(study.summary["classifiers"]["fisher"]["error_rate"], np.mean(wrong), largest_error=0.02)
    assert np.mean(wrong) < 0.47


def test_a_parameter_and_an_integer_formula(tmp_path):
    signal = [{"name": f"X{m}", "files": f"{m}.parquet", "define": {"mX": m}} for m in (1, 2)]
    given = {f"{m}.parquet": events(np.random.default_rng(10 + m), 400, 1) for m in (1, 2)}
    features = ["a", "channel", "cell % 2"]
    study = small(tmp_path, given, signal=signal, parameter="mX", features=features, categorical=features[1:])
    model = mvaflow.load(study.folder).at(1.5)
    assert model.codes["cell % 2"] == {"0": 0, "1": 1}
    even, odd = model.predict({"a": [0, 0], "channel": ["ee", "ee"], "cell": [4, 5]})
    assert odd > even + 0.3


def test_a_reweighting_matches_the_levels_and_another_study_uses_it(tmp_path):
    given = files(2000)
    reweighting = {
        "original": {"files": "b.csv"},
        "target": {"files": "s.parquet"},
        "features": ["a", "channel"],
        "categorical": "channel",
        "split": {"folds": 2},
    }
    user = STUDY | {
        "define": {"factor": {"study": "mend", "model": "factor"}},
        "background": {"files": "b.csv", "weight": "factor"},
        "features": ["cell"],
        "categorical": ["cell"],
    }
    study = run_study(tmp_path, user, given, reweighting={"mend": reweighting})
    factor = mvaflow.load(study.folder.parent / "mend").predict(given["b.csv"])
    shares = pd.Series(factor).groupby(given["b.csv"]["channel"]).sum() / factor.sum()
    np.testing.assert_allclose(shares, SHARES[1], atol=0.03)
    assert study.read("events.json")["samples"][1]["yield"]["value"] == pytest.approx(factor.sum())
    closure = json.loads((study.folder.parent / "mend/summary.json").read_text())["closure"]
    assert closure["auc_after"]["value"] < 0.55 < 0.7 < closure["auc_before"]["value"]


def test_a_regression_with_an_interval(tmp_path):
    def with_target(seed, n):
        rng = np.random.default_rng(seed)
        new = events(rng, n, 0)
        return new.assign(t=new["a"] + (new["channel"] == "emu") + new["cell"] % 2 + rng.normal(0, 0.2, n))

    options = {key: STUDY[key] for key in ("features", "categorical")} | {
        "events": {"files": "e.parquet"},
        "target": "t",
        "regressors": {"linear": {"method": "linear", "interval": 0.68}},
    }
    model = mvaflow.load(
        run_study(tmp_path, options, {"e.parquet": with_target(1, 3000)}, "regression").folder
    )
    known = with_target(2, 5000)
    for new, widest in ((known, 0.6), (known.assign(channel="tau"), 2.0)):
        found = model.outputs(new)
        assert np.mean((found["low"] < new["t"]) & (new["t"] < found["high"])) == pytest.approx(
            0.68, abs=0.06
        )
        assert np.median(found["high"] - found["low"]) < widest


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"categorical": ["cell"]}, "s.parquet: channel is used as a number.*list it under 'categorical'"),
        ({"categorical": [], "signal": {"files": "b.csv"}}, "line 2.*list it under 'categorical'"),
        ({"categorical": ["chanel"]}, "'chanel' is not among the features.*channel"),
        ({"categorical": ["a", "channel"]}, "categorical feature a is .*text or an integer"),
        ({"features": ["rint(1e9*a)"], "categorical": ["rint(1e9*a)"]}, "as of an identifier"),
        ({"boundary": ["a", "channel"]}, "channel is categorical"),
    ],
)
def test_bad_input_gets_a_message(tmp_path, more, message):
    with pytest.raises(InputError, match=message):
        small(tmp_path, **more)


def test_a_text_file_keeps_names_that_look_like_numbers(tmp_path):
    cells = np.repeat(["00e1", "00e2", "011", "0011", "", str(2**60 + 1), str(2**60), "3+"], 75)
    given = {"b.csv": files(600)["b.csv"].assign(cell=cells)}
    given["s.parquet"] = files(600)["s.parquet"].assign(cell=cells)
    study = small(tmp_path, given)
    assert set(mvaflow.load(study.folder).codes["cell"]) == set(cells) - {"", "011", "0011"} | {"11"}
    assert study.read("events.json")["levels"]["cell"]["merged"] == [["0011", "011"]]


def test_too_many_levels_and_a_disguised_label_are_refused(tmp_path):
    many = events(np.random.default_rng(0), 30_000, 1).assign(cell=np.arange(30_000) // 2)
    with pytest.raises(InputError, match="cell has more than 10,000 different values"):
        small(tmp_path / "many", {"s.parquet": many})
    apart = {
        name: each.assign(cell=2 * (each["cell"] % 100) + i) for i, (name, each) in enumerate(files().items())
    }
    with pytest.raises(InputError, match="cell alone separates signal from background"):
        small(tmp_path / "apart", apart)


def test_an_unsupervised_study_refuses_them(tmp_path):
    with pytest.raises(InputError, match="need distances"):
        small(tmp_path, kind="unsupervised", classifiers=None)


def test_init_proposes_text_with_few_values(tmp_path):
    paths = [tmp_path / "signal.csv", tmp_path / "background.csv"]
    for path, each in zip(paths, files(600).values(), strict=True):
        each.assign(origin=path.stem, note=[f"n{a}" for a in each["a"]]).to_csv(path, index=False)
    write_config(paths, tmp_path / "config.yaml", None)
    config = (tmp_path / "config.yaml").read_text()
    assert "    categorical: [channel]\n" in config
    assert "note (text with many values)" in config
    assert "Left out: origin" in config
