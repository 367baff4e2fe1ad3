import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from mvaflow.errors import InputError
from mvaflow.jsonfiles import plain, read_json
from mvaflow.records import read_record
from mvaflow.studies.classification.classes.summary import Summary

MEANS = {"e": 0.0, "mu": 2.0, "tau": 4.0}
FISHER = {"fisher": {"method": "fisher"}}


def events(seed, mean, n):
    rng = np.random.default_rng(seed)
    columns = {"a": rng.normal(mean, 1, n), "b": rng.normal(size=n), "w": rng.uniform(0.5, 2, n)}
    return pd.DataFrame(
        columns | {"period": rng.choice(["early", "late"], n), "E": rng.choice([1.0, 2, 3], n)}
    )


@pytest.fixture
def study(tmp_path):
    for k, (name, mean) in enumerate(MEANS.items()):
        events(k, mean, 600 * (k + 1)).to_parquet(tmp_path / f"{name}.parquet")
    data = pd.concat(events(10 + k, mean, 600) for k, mean in enumerate(MEANS.values()))
    data.to_parquet(tmp_path / "data.parquet")
    events(20, 1.0, 1000).assign(a=np.random.default_rng(0).normal(1, 0.3, 1000)).to_parquet(
        tmp_path / "unknown.parquet"
    )
    classes = {name: {"files": f"{name}.parquet", "weight": "w"} for name in MEANS}
    return {"classes": classes, "features": ["a", "b"], "spectators": ["period", "E"], "classifiers": FISHER}


@pytest.fixture
def with_data(study):
    return study | {"data": {"files": "data.parquet"}}


def test_the_summary_follows_from_the_score_table(run_config, study):
    study["classifiers"] = {"tree": {"method": "tree", "max_depth": 2}} | FISHER
    folder = run_config({"classification": {"s": study}}) / "s"
    summary, table = read_json(folder / "summary.json"), pd.read_parquet(folder / "scores.parquet")
    y, losses = table["class"].cat.codes.to_numpy(), {}
    weight = table.weight.to_numpy() / np.bincount(y, table.weight)[y]
    for name, quoted in summary["classifiers"].items():
        p = table[[f"{name}_{label}" for label in MEANS]].to_numpy()
        losses[name] = -np.log(p[np.arange(len(y)), y])
        assert quoted["log_loss"]["value"] == pytest.approx(metrics.log_loss(y, p, sample_weight=weight))
        purities = metrics.precision_score(y, p.argmax(axis=1), sample_weight=weight, average=None)
        for k, own in enumerate(quoted["classes"].values()):
            assert own["purity"]["value"] == pytest.approx(purities[k])
            assert own["auc"]["value"] == pytest.approx(
                metrics.roc_auc_score(y == k, p[:, k], sample_weight=weight)
            )
        assert quoted["importance"]["a"]["value"] > 0.5 > 0.02 > abs(quoted["importance"]["b"]["value"])
    assert [rank["name"] for rank in summary["ranking"]] == ["fisher", "tree"]
    gap, rng = losses["tree"] - losses["fisher"], np.random.default_rng(0)
    resampled = weight * rng.poisson(1, (1000, len(y)))
    means = np.mean(
        [resampled[:, y == k] @ gap[y == k] / resampled[:, y == k].sum(axis=1) for k in range(3)], axis=0
    )
    behind = summary["ranking"][1]["behind"]["fisher"]["log_loss"]
    assert (behind["value"], behind["error"]) == pytest.approx((means.mean(), means.std()), rel=0.1)


def test_two_classes_give_the_figures_of_signal_against_background(run_config, study):
    signal, background, _ = study.pop("classes").values()
    studies = {
        "many": study | {"classes": {"s": signal, "b": background}},
        "two": study | {"signal": signal, "background": background},
    }
    results = run_config({"classification": studies})
    many, two = (read_json(results / name / "summary.json")["classifiers"]["fisher"] for name in studies)
    assert many["classes"]["s"]["auc"] == pytest.approx(two["auc"], abs=1e-4)
    # The two place their boundary a little differently.
    for found, key in (
        (many["confusion"]["s"]["s"], "signal_efficiency"),
        (many["confusion"]["b"]["s"], "background_efficiency"),
    ):
        assert found["value"] == pytest.approx(two[key]["value"], abs=0.02)
        assert found["error"] == pytest.approx(two[key]["error"], rel=0.1)


def test_yields_in_categories_of_text_and_their_report(run_config, with_data, tmp_path):
    study = with_data | {"unfold": {"by": "period"}, "variations": {"up": {"features": {"a": "a + 0.01"}}}}
    study["data"] = {"files": ["data.parquet", "unknown.parquet"]}
    folder = run_config({"classification": {"s": study}}, present=True) / "s"
    summary = read_record(folder / "summary.json", Summary)
    assert plain(summary) == read_json(folder / "summary.json")
    bins = summary.classifiers["fisher"].unfolded.bins
    data = pd.concat(pd.read_parquet(tmp_path / name) for name in study["data"]["files"])
    assert {own.name: sum(own.counts.values()) for own in bins} == data.period.value_counts().to_dict()
    with np.load(folder / "yields/fisher.npz") as stored:
        errors = [measured.error for own in bins for measured in own.yields.values()]
        assert np.sqrt(np.diag(stored["covariance"])) == pytest.approx(errors)
    plots = {path.stem for path in folder.glob("plots/*.png")}
    assert {
        "matrix-fisher",
        "roc",
        "yields",
        "data-fisher",
        "efficiencies",
        "boundaries",
        "importance",
    } <= plots
    section = read_json(folder / "section.json")
    assert "The data hold" in section["answer"]
    assert "not like the simulation" in section["attention"][0]


def test_each_category_is_unfolded_with_its_own_matrix(run_config, with_data):
    study = with_data | {"categories": {"low": "b < 0", "high": "b >= 0"}}
    study["variations"] = {"moved": {"features": {"b": "b + 0.5"}}}
    quoted = read_json(run_config({"classification": {"s": study}}) / "s/summary.json")["classifiers"][
        "fisher"
    ]
    assert [own["name"] for own in quoted["unfolded"]["bins"]] == ["low", "high"]
    for own in quoted["unfolded"]["bins"]:
        confusion = quoted["categories"][own["name"]]["confusion"]
        matrix = np.array([[cell["value"] for cell in line.values()] for line in confusion.values()])
        yields = [found["value"] for found in own["yields"].values()]
        assert yields @ matrix == pytest.approx(list(own["counts"].values()))
        assert 0 < own["yields"]["mu"]["sources"]["moved"] < 30


def fit(y="mu", **data):
    return {"model": "level", "data": {"yields": {"study": "s"}, "y": y, **data}}


def test_a_fit_to_yields_is_their_weighted_mean_and_follows_their_study(run_config, with_data, tmp_path):
    def run(edges, **data):
        unfold = {"by": "E", "edges": edges, "common_matrix": True}
        config = {"classification": {"s": with_data | {"unfold": unfold}}, "curve_fits": {"f": fit(**data)}}
        results = run_config(config)
        unfolded = read_json(results / "s/summary.json")["classifiers"]["fisher"]["unfolded"]
        return unfolded, read_json(results / "f/summary.json")["parameters"]["level"]

    # With equal luminosities, the maximum of the likelihood is the plain mean, whose error keeps the part
    # that the bins share.
    (tmp_path / "runs.csv").write_text("lumi,shift\n2,day\n2,night\n2,day\n")
    unfolded, level = run([0.5, 1.5, 2.5, 3.5], y="mu / lumi", files="runs.csv")
    total = unfolded["yields"]["mu"]
    assert (level["value"], level["error"]) == pytest.approx(
        (total["value"] / 6, total["error"] / 6), rel=0.01
    )
    unfolded, level = run([0.5, 1.5, 2.5], y="mu / e", selection="E > good", good=[1, 1])
    last = unfolded["bins"][1]["yields"]
    assert level["value"] == pytest.approx(last["mu"]["value"] / last["e"]["value"])
    # The two yields are anticorrelated, so their ratio is known less well than their own errors say.
    assert level["error"] / level["value"] > 1.1 * np.hypot(
        *(last[c]["error"] / last[c]["value"] for c in ("mu", "e"))
    )


@pytest.mark.parametrize("name", ["pi", "211", "sigma"])
def test_a_class_may_be_named_like_a_number_or_a_key_of_the_fit(run_config, with_data, name):
    with_data["classes"][name] = with_data["classes"].pop("tau")

    def run(y):
        return run_config(
            {"classification": {"s": with_data}, "curve_fits": {"f": fit(y), "own": fit(f"`{name}`")}}
        )

    results = run(f"mu / `{name}`")
    yields = read_json(results / "s/summary.json")["classifiers"]["fisher"]["unfolded"]["yields"]
    ratio, own = (read_json(results / f"{f}/summary.json")["parameters"]["level"] for f in ("f", "own"))
    assert ratio["value"] == pytest.approx(yields["mu"]["value"] / yields[name]["value"])
    assert own["error"] == pytest.approx(yields[name]["error"], rel=1e-3)
    if name != "sigma":
        with pytest.raises(InputError, match=f"takes {name} as a number"):
            run(f"mu / {name}")


def test_a_bin_without_simulation_has_no_yields(run_config, with_data, tmp_path):
    with_data["classes"]["tau"]["selection"] = "E < 3"
    config = {"classification": {"s": with_data | {"unfold": {"by": "E"}}}}
    unfolded = read_json(run_config(config) / "s/summary.json")["classifiers"]["fisher"]["unfolded"]
    assert [own["yields"] is None for own in unfolded["bins"]] == [False, False, True]
    assert unfolded["yields"] is None
    with pytest.raises(InputError, match="no yields from fisher in the bin 3"):
        run_config(config | {"curve_fits": {"f": fit()}})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"signal_prior": 0.1}, "signal_prior is for signal against background"),
        ({"cut": 0.5}, "cut is for signal against background"),
        ({"scan": {}}, "scan is for signal against background"),
        ({"working_points": {"tight": {"purity": 0.9}}}, "working_points is for signal"),
        ({"classifiers": {"f": {"method": "fisher", "cut": 0}}}, "classifiers.f.cut is for signal"),
        ({"classifiers": {"f": {"method": "likelihood_ratio"}}}, "classifiers.f is for signal"),
        ({"unfold": {"by": "w"}}, "'w' is no feature or spectator"),
        ({"unfold": {"by": "E", "edges": [2, 1]}}, "the edges must rise, but 1 follows 2"),
        ({"unfold": {"by": "E"}, "data": None}, "unfold needs classes and data"),
        ({"unfold": {"by": "a"}}, "takes 1,800 values in the data"),
        ({"unfold": {"by": "period", "edges": [0, 1]}}, "period is text"),
        ({"unfold": {"by": "E", "edges": [7, 8]}}, "no event of the data"),
    ],
)
def test_mistakes_in_the_study(run_config, with_data, change, message):
    with pytest.raises(InputError, match=message):
        run_config({"classification": {"s": with_data | change}})


@pytest.mark.parametrize(
    ("change", "curve", "message"),
    [
        ({"data": None}, fit(), "s has none. It needs classes and data"),
        ({"classifiers": FISHER | {"t": {"method": "tree"}}}, fit(), "Pick one with 'model'"),
        ({}, fit("muon"), "must use the yield of a class: e, mu, tau"),
        ({}, fit([1, 2]), "y is a formula of the classes' names"),
        ({}, fit(x="tau") | {"model": "level * x"}, "uses the yield tau, whose error only y can carry"),
        ({}, fit("mu / tau", tau=[1]), "have that name already"),
        ({}, fit("mu / lumi", lumi=[1, 2]), "lumi has 2 entries"),
        ({}, fit("mu / lumi"), "unknown name 'lumi'"),
    ],
)
def test_mistakes_in_a_fit_to_yields(run_config, with_data, change, curve, message):
    with pytest.raises(InputError, match=message):
        run_config({"classification": {"s": with_data | change}, "curve_fits": {"f": curve}})
