"""Templates against histograms that are filled here, and the files against pyhf and uproot."""

import json
import re

import numpy as np
import pandas as pd
import pyhf
import pytest
import uproot

import mvaflow
from mvaflow.errors import InputError
from mvaflow.jsonfiles import read_json
from mvaflow.records import read_record
from mvaflow.report.blocks import Table
from mvaflow.report.results import StudyResults
from mvaflow.studies.project import load_project
from mvaflow.studies.shared.templates.bins import Rows, load_bins
from mvaflow.studies.template_fits.options import TemplateFit
from mvaflow.studies.template_fits.plots import figures
from mvaflow.studies.template_fits.report.templates import template_attention, template_parts
from mvaflow.studies.template_fits.summary import FitSummary
from mvaflow.studies.template_fits.template_plots import template_figures
from tests.report.reading import unmarked

pytestmark = pytest.mark.filterwarnings("ignore:jsonschema.RefResolver is deprecated")  # Within pyhf.

EDGES = [-1.0, 0.0, 0.5, 1.0, 2.0]
ODD = "tt̄ / $PROCESS;1\n# *"


def drawn(n, mean, seed):
    rng = np.random.default_rng(seed)
    events = pd.DataFrame(rng.normal(mean, 1, (n, 3)), columns=["a", "b", "m"])
    weight = rng.choice([1.0, -1.0], n, p=[0.9, 0.1]) * rng.uniform(0.5, 1.5, n)
    return events.assign(event=np.arange(n) + 10_000 * seed, w=weight / 10, kind=rng.choice(["ee", "mm"], n))


FILES = {"s": drawn(900, 1, 1), "tt": drawn(1500, 0, 2), "z": drawn(1200, -0.3, 3)}
FILES |= {"other": drawn(1500, 0.5, 4), "data": drawn(300, 0, 5).drop(columns="w")}
STUDY = {
    "signal": {"name": "s", "files": "s.parquet", "weight": "w / 4"},
    "background": [{"name": name, "files": f"{name}.parquet", "weight": "w"} for name in ("tt", "z")],
    "data": {"files": "data.parquet"},
    "weights_are_yields": True,
    "features": ["a", "b"],
    "spectators": ["m", "kind"],
    "split": {"folds": 3, "fold_by": "event"},
    "classifiers": {"f": {"method": "fisher"}},
}
VARIATIONS = {
    "scale": {"up": {"features": {"m": "m + 0.3"}}, "down": {"features": {"m": "m - 0.3"}}},
    "slope_down": {"weight_factor": "1 - 0.1 * m", "samples": "z"},
    "tt_rate": {"norm": 0.06, "samples": "tt"},
    "shower": {"files": "other.parquet", "samples": "tt"},
}


def config(folder, fits, files=None, **study):
    for name, events in (FILES | (files or {})).items():
        events.to_parquet(folder / f"{name}.parquet")
    fits = {name: {"study": "search", "variable": "f", "toys": 0} | fit for name, fit in fits.items()}
    path = folder / "config.yaml"
    path.write_text(json.dumps({"classification": {"search": STUDY | study}, "template_fits": fits}))
    return path


def run(folder, fits, files=None, **study):
    return mvaflow.run(config(folder, fits, files, **study), threads=1, present=False)


def samples(folder, channel=0):
    """Each one's yields, and its modifiers by name and type."""
    return {
        sample["name"]: (
            np.array(sample["data"]),
            {(m["name"], m["type"]): m["data"] for m in sample["modifiers"]},
        )
        for sample in read_json(folder / "workspace.json")["channels"][channel]["samples"]
    }


def histogram(values, weights=None):
    return np.histogram(values, EDGES, weights=weights)[0]


def mean_bin(counts):
    return np.average(np.arange(len(counts)), weights=counts)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    regions = {"mm": "kind == 'mm' and f > 0", "ee": "kind == 'ee'"}
    fits = {
        "score": {"bins": EDGES, "unblind": True},
        "mass": {"variable": "m", "bins": EDGES, "free": "z"},
        "auto": {"regions": regions, "bins": {"mm": EDGES}, "unblind": True, "simulation_statistics": False},
    }
    points = {"tight": {"signal_efficiency": 0.5}}  # They put the folds' scores on a common scale.
    options = {"variations": VARIATIONS, "background_uncertainty": 0.1, "working_points": points}
    return run(tmp_path_factory.mktemp("templates"), fits, **options)


def test_a_scores_templates_and_data_are_those_of_the_published_model(results):
    model = mvaflow.load(results / "search", "f")
    for name in ("tt", "z"):
        counts, modifiers = samples(results / "score")[name]
        score, weight = model.predict(FILES[name]), FILES[name].w
        assert counts == pytest.approx(histogram(score, weight))
        assert modifiers["staterror_all", "staterror"] == pytest.approx(np.sqrt(histogram(score, weight**2)))
    (observed,) = read_json(results / "score/workspace.json")["observations"]
    assert observed["data"] == histogram(model.predict(FILES["data"])).tolist()


def test_regions_take_text_and_scores_and_bins_of_their_own(results):
    score, events = mvaflow.load(results / "search", "f").predict(FILES["tt"]), FILES["tt"]
    passed = (events.kind == "mm") & (score > 0)
    counts, modifiers = samples(results / "auto", 0)["tt"]
    assert counts[1:] == pytest.approx(histogram(score, events.w * passed)[1:])
    assert "staterror" not in {kind for _, kind in modifiers}
    assert sum(samples(results / "auto", 1)[name][0].sum() for name in ("tt", "z")) == pytest.approx(
        sum(FILES[name].query("kind == 'ee'").w.sum() for name in ("tt", "z"))
    )


def test_data_take_the_edges_of_their_fold(results):
    channel = read_json(results / "auto/templates.json")["points"][0]["channels"]["ee"]
    data = FILES["data"].query("kind == 'ee'")
    score, inner = mvaflow.load(results / "search", "f").predict(data), np.array(channel["edges"])[:, 1:-1]
    assert len({tuple(edges) for edges in inner}) == 3
    bins = (score[:, None] >= inner[data.event % 3]).sum(axis=1)
    assert channel["observed"] == np.bincount(bins, minlength=inner.shape[1] + 1).tolist()


def test_every_kind_of_uncertainty_reaches_the_workspace(results):
    (tt, of_tt), (z, of_z) = (samples(results / "mass")[name] for name in ("tt", "z"))

    def varied(modifiers, source, side):
        return modifiers[source, "normsys"][side] * np.array(modifiers[source, "histosys"][f"{side}_data"])

    events, other = FILES["tt"], FILES["other"]
    assert tt == pytest.approx(histogram(events.m, events.w))
    assert of_tt["tt_rate", "normsys"] == pytest.approx({"hi": 1.06, "lo": 0.94})
    assert of_z["background_uncertainty", "normsys"] == pytest.approx({"hi": 1.1, "lo": 0.9})
    assert ("z", "normfactor") in of_z and ("tt_rate", "normsys") not in of_z
    for source, side, raw in (
        ("scale", "hi", histogram(events.m + 0.3, events.w)),
        ("scale", "lo", histogram(events.m - 0.3, events.w)),
        ("shower", "hi", histogram(other.m, other.w)),
    ):
        # Smoothing may move a bin within its noise, but must keep the trend.
        smoothed = varied(of_tt, source, side)
        noise = np.sqrt(2) * np.array(of_tt["staterror_all", "staterror"])  # Of two samples' difference.
        assert (abs(smoothed - raw) < 2 * noise).all()
        assert mean_bin(smoothed) - mean_bin(tt) == pytest.approx(mean_bin(raw) - mean_bin(tt), rel=0.2)
    down = histogram(FILES["z"].m, FILES["z"].w * (1 - 0.1 * FILES["z"].m))
    assert varied(of_z, "slope", "lo") == pytest.approx(down, rel=0.002)
    assert varied(of_z, "slope", "hi") == pytest.approx(2 * z - down, rel=0.004)


def test_the_bins_step_gives_the_expected_events(results):
    (binning,) = [
        b for f in results.glob("store/bins/*") for b in load_bins(f) if b.selection.variable == "m"
    ]
    expected = samples(results / "mass")
    assert binning.signal == pytest.approx(expected["s"][0])
    assert binning.background == pytest.approx(expected["tt"][0] + expected["z"][0])
    rows = Rows({"m": np.array([-1.5, -1, 0.5, 2, 2.5, np.nan])}, np.zeros(6, int))
    assert binning.assign(rows)[1].tolist() == [-1, 0, 2, 3, -1, -1]


def card_and_histograms(folder):
    lines = [line.split() for line in (folder / "datacard.txt").read_text("ascii").splitlines()]
    with uproot.open(folder / "templates.root") as file:
        found = {
            key: (h.values(), h.variances()) for key, h in file.items(filter_classname="TH1D", cycle=False)
        }
    return [line for line in lines if line[0][0] not in "#-"], found


@pytest.mark.parametrize("fit", ["score", "mass", "auto"])
def test_the_datacard_and_its_histograms_hold_the_model_that_pyhf_reads(results, fit):
    workspace = pyhf.Workspace(read_json(results / fit / "workspace.json"))
    model, (card, histograms) = workspace.model(), card_and_histograms(results / fit)
    (_, *channels), (_, *observed), *table = card[4:]
    (_, *bins), (_, *processes), (_, *numbers), (_, *rates) = table[:4]
    sources = [line for line in table[4:] if line[1] in ("lnN", "shape")]
    assert [int(line[1]) for line in card[:3]] == [len(channels), len(set(processes)) - 1, len(sources)]
    assert [int(number) <= 0 for number in numbers] == [process == "s" for process in processes]
    assert (["*", "autoMCStats", "10"] in card) == (fit != "auto")
    assert (["z", "rateParam", "all", "z", "1", "[0,10]"] in card) == (fit == "mass")
    for channel, total in zip(channels, observed, strict=True):
        assert histograms[f"{channel}/data_obs"][0].tolist() == workspace.observations[channel]
        assert float(total) == pytest.approx(sum(workspace.observations[channel]))
    assert {source for source, *_ in sources} == {
        "scale",
        "slope",
        "tt_rate",
        "shower",
        "background_uncertainty",
    } - (set() if fit == "mass" else {"scale"})
    for source, kind, *effects in sources:
        for pull, ending in ((1, "Up"), (-1, "Down")):
            parameters = np.array(model.config.suggested_init())
            parameters[model.config.par_slice(source)] = pull
            expected = model.main_model.expected_data(parameters, return_by_sample=True)
            for channel, process, rate, effect in zip(bins, processes, rates, effects, strict=True):
                counts = histograms[f"{channel}/{process}"][0]
                assert float(rate) == pytest.approx(counts.sum())
                if effect != "-" and kind == "shape":
                    counts = histograms[f"{channel}/{process}_{source}{ending}"][0]
                elif effect != "-":
                    counts = counts * float(effect.split("/")[pull > 0])
                own = expected[model.config.samples.index(process), model.config.channel_slices[channel]]
                assert own == pytest.approx(counts)


def test_the_histograms_have_their_errors(results):
    events = FILES["tt"]
    assert card_and_histograms(results / "mass")[1]["all/tt"][1] == pytest.approx(
        histogram(events.m, events.w**2)
    )


def test_odd_names_stay_safe_and_the_files_are_the_same_each_time(tmp_path):
    names = [ODD, "data_obs", "data_obs_2_rUp", "1"]
    options = {
        "background": [
            {"name": name, "files": "tt.parquet", "weight": "w", "selection": f"event % 4 == {i}"}
            for i, name in enumerate(names)
        ],
        "variations": {
            name: {"weight_factor": f"1 + 0.{i} * a"} for i, name in enumerate(["r", "mu", "é.1"], 1)
        },
    }
    fit = {
        "regions": {"bin": "a > 0", "a+b": "a < -1", "a-b": "-1 <= a <= 0"},
        "bins": [-9, 0, 9],
        "free": ODD,
    }
    files = []
    for folder in (tmp_path / "first", tmp_path / "second"):
        folder.mkdir()
        results = run(folder, {"fit": fit}, **options) / "fit"
        files.append(
            [(results / name).read_bytes() for name in ("workspace.json", "templates.root", "datacard.txt")]
        )
    assert files[0] == files[1]
    model = pyhf.Workspace(read_json(results / "workspace.json")).model()
    assert set(model.config.samples) == {"s", *names} and {"mu", "mu_2", ODD} <= set(model.config.parameters)
    card, histograms = card_and_histograms(results)
    assert len(histograms) == 3 * (1 + 5 * 7)
    assert all(re.fullmatch(r"[A-Za-z]\w*/[A-Za-z]\w*", key, re.ASCII) for key in histograms)
    assert [len(set(card[line][1:])) for line in (4, 7)] == [3, 5]
    assert not {"r", "bin"} & {*card[4][1:], *(line[0] for line in card[10:])}


def test_a_single_split_scales_its_test_events_up_and_a_plain_formula_takes_all(tmp_path):
    fits = {"score": {"bins": EDGES}, "mass": {"variable": "m", "bins": EDGES}}
    results = run(tmp_path, fits, split={"test": 0.3}, variations={"shower": VARIATIONS["shower"]})
    tested = pd.read_parquet(results / "search/scores.parquet").query("sample == 'tt'")
    weight = FILES["tt"].w.to_numpy()[tested.row - len(FILES["s"])] * len(FILES["tt"]) / len(tested)
    assert samples(results / "score")["tt"][0] == pytest.approx(histogram(tested.f, weight))
    counts, modifiers = samples(results / "mass")["tt"]
    assert counts == pytest.approx(histogram(FILES["tt"].m, FILES["tt"].w))
    assert modifiers["shower", "normsys"]["hi"] * counts.sum() == pytest.approx(
        histogram(FILES["other"].m, FILES["other"].w).sum(), rel=0.07
    )


def test_each_point_of_a_parameter_has_its_own_signal_scores_and_files(tmp_path):
    files = {"heavy": drawn(900, 2, 9)}
    signal = [
        {"name": name, "files": f"{name}.parquet", "weight": "w", "define": {"mass": mass}}
        for name, mass in (("s", 1), ("heavy", 2.5))
    ]
    fits = {"fit": {"bins": EDGES, "regions": {"near": "m < mass"}, "unblind": True}}
    options = {"signal": signal, "parameter": "mass", "working_points": {"tight": {"signal_efficiency": 0.5}}}
    results = run(tmp_path, fits, files, **options)
    for name, mass in (("s", 1), ("heavy", 2.5)):
        folder, model = results / f"fit/points/{mass}", mvaflow.load(results / "search", "f").at(mass)
        found = samples(folder)
        assert list(found) == [name, "tt", "z"] and (folder / "datacard.txt").exists()
        near = {key: events[events.m < mass] for key, events in (FILES | files).items()}
        assert found["tt"][0] == pytest.approx(histogram(model.predict(near["tt"]), near["tt"].w))
        assert found[name][0].sum() == pytest.approx(histogram(model.predict(near[name]), near[name].w).sum())
        (observed,) = read_json(folder / "workspace.json")["observations"]
        assert observed["data"] == histogram(model.predict(near["data"])).tolist()


def test_each_category_of_each_region_is_a_channel_and_events_migrate_between_them(tmp_path):
    fit = {"bins": [-99, *EDGES, 99], "regions": {"ee": "kind == 'ee'", "high": "kind == 'mm' and m > 1"}}
    options = {
        "categories": {"low": "m < 0", "high": "m >= 0"},
        "variations": {"scale": {"features": {"m": "m + 0.5"}}},
        "working_points": {"tight": {"signal_efficiency": 0.5}},
    }
    results = run(tmp_path, {"fit": fit | {"unblind": True}}, **options)
    observed = read_json(results / "fit/workspace.json")["observations"]
    assert [channel["name"] for channel in observed] == ["ee_low", "ee_high", "high_high"]
    model = mvaflow.load(results / "search", "f")
    for channel, condition in enumerate(["m < 0", "m >= 0"]):
        events, data = (FILES[name].query(f"kind == 'ee' and {condition}") for name in ("z", "data"))
        counts, modifiers = samples(results / "fit", channel)["z"]
        assert counts[1:-1] == pytest.approx(histogram(model.predict(events), events.w))
        assert observed[channel]["data"][1:-1] == histogram(model.predict(data)).tolist()
        shifted = FILES["z"].assign(m=FILES["z"].m + 0.5).query(f"kind == 'ee' and {condition}")
        assert modifiers["scale", "normsys"]["hi"] == pytest.approx(shifted.w.sum() / events.w.sum())


def test_a_bin_without_any_of_a_backgrounds_few_heavy_events_allows_for_them(tmp_path):
    heavy = FILES["z"][:20].assign(m=lambda events: events.m.clip(upper=0.9), w=10.0)
    results = run(tmp_path, {"fit": {"variable": "m", "bins": EDGES}}, {"z": heavy})
    counts, modifiers = samples(results / "fit")["z"]
    assert counts[-1] == 0 and modifiers["staterror_all", "staterror"][-1] > 5


def test_a_negative_sample_is_subtracted_with_its_variations_and_not_from_a_free_background(tmp_path):
    backgrounds = [*STUDY["background"], {"name": "prompt", "files": "other.parquet", "weight": "-w / 5"}]
    fits = {"fit": {"variable": "m", "bins": EDGES, "free": "tt"}}
    variations = {"prompt_rate": {"norm": 0.2, "samples": "prompt"}}
    found = samples(run(tmp_path, fits, background=backgrounds, variations=variations) / "fit")
    tt, z, other = (histogram(FILES[name].m, FILES[name].w) for name in ("tt", "z", "other"))
    assert list(found) == ["s", "tt", "z"]
    assert found["tt"][0] == pytest.approx(tt)
    counts, modifiers = found["z"]
    assert counts == pytest.approx(z - other / 5)
    assert modifiers["prompt_rate", "normsys"]["hi"] == pytest.approx(1 - 0.04 * other.sum() / counts.sum())


def test_copies_of_a_collision_do_not_lessen_its_error(tmp_path):
    twice = pd.concat([FILES["tt"]] * 2).assign(w=lambda events: events.w / 2)
    results = run(tmp_path, {"fit": {"variable": "m", "bins": EDGES}}, {"tt": twice}, event_id="event")
    errors = samples(results / "fit")["tt"][1]["staterror_all", "staterror"]
    assert errors == pytest.approx(np.sqrt(histogram(FILES["tt"].m, FILES["tt"].w ** 2)))


@pytest.mark.parametrize(
    ("name", "whose", "study"),
    [("s", "signal", {}), ("data", "data", {}), ("tt", "background", {"data": None})],
)
def test_a_fit_of_several_rows_for_each_collision_is_refused(tmp_path, name, whose, study):
    second = FILES[name][::4].assign(a=lambda rows: -rows.a, b=lambda rows: -rows.b)
    fits, files = {"fit": {"variable": "m", "bins": EDGES}}, {name: pd.concat([FILES[name], second])}
    with pytest.raises(InputError, match=f"collisions of the {whose} have several rows.*'best'"):
        run(tmp_path, fits, files, event_id="event", **study)
    run(tmp_path, fits, files, event_id="event", best={"highest": "a"}, **study)


def test_counter_events_and_numbers_that_recur_in_another_sample_are_single_collisions(tmp_path):
    counter = FILES["s"].assign(a=FILES["s"].a + 0.01, w=-0.5 * FILES["s"].w)
    files = {"s": pd.concat([FILES["s"], counter]), "z": FILES["z"].assign(event=FILES["tt"].event)}
    results = run(tmp_path, {"fit": {"variable": "m", "bins": EDGES}}, files, event_id="event", data=None)
    assert samples(results / "fit")["s"][0] == pytest.approx(histogram(FILES["s"].m, FILES["s"].w / 8))


@pytest.mark.parametrize("variable", ["f", "m"])
def test_a_folds_edges_know_nothing_of_the_events_that_they_bin(tmp_path, variable):
    def edges(files):
        results = run(tmp_path, {"fit": {"variable": variable}}, files)
        return read_json(results / "fit/templates.json")["points"][0]["channels"]["all"]["edges"]

    replaced = {}
    for seed, name in enumerate(["s", "tt", "z"], 6):
        events = FILES[name]
        other = drawn(len(events), 0.4, seed).assign(event=events.event)
        replaced[name] = events.mask(events.event % 3 == 1, other)
    before, after = edges({}), edges(replaced)
    assert [first == second for first, second in zip(before, after, strict=True)] == [False, True, False]


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        ({"regions": {"x": "a > 0", "y": "b > 2"}}, "regions: x and y overlap"),
        ({"regions": {"x": "a > 0", "y": "a < -90"}}, "no simulated event is in a bin of the region y"),
        ({"variable": "kind"}, "gives text"),
    ],
)
def test_what_only_the_events_can_show_is_refused(tmp_path, fit, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, {"fit": fit})


@pytest.mark.parametrize(
    ("fit", "study", "message"),
    [
        (
            {"variable": "ff"},
            {},
            "'ff' is no classifier, feature or spectator of the study. Did you mean 'f'",
        ),
        ({"regions": {"x": "w > 0"}}, {}, "add it to the study's spectators"),
        ({"variable": "m"}, {"classifiers": {"m": {"method": "fisher"}}}, "both a classifier and a column"),
        ({"variable": None}, {}, "'variable' is required"),
        ({"bins": [0, 2, 1]}, {}, "the edges must rise, but 1 follows 2"),
        ({"bins": {"top": "auto"}}, {}, "there is no region 'top'"),
        ({"free": "s"}, {}, "'s' is no background sample"),
        ({"unblind": True}, {"data": None}, "search has no data"),
        ({}, {"weights_are_yields": False, "data": None}, "needs the expected numbers of events"),
        ({"workspace": "s.parquet"}, {}, "either study or workspace"),
        ({"workspace": "s.parquet", "study": None}, {}, "variable goes with study"),
    ],
)
def test_a_fit_that_makes_no_sense_is_refused_before_it_runs(tmp_path, fit, study, message):
    with pytest.raises(InputError, match=message):
        load_project(config(tmp_path, {"fit": fit}, **study))


def test_the_report_tells_of_empty_bins_of_events_left_out_and_of_noise(tmp_path):
    fit = {"variable": "m", "bins": [0, 1, 2, 5, 6]}
    variations = {"scale": VARIATIONS["scale"], "noise": {"files": "again.parquet", "samples": "tt"}}
    path = config(tmp_path, {"fit": fit}, {"again": drawn(1500, 0, 11)}, variations=variations)
    folder = mvaflow.run(path, threads=1, present=False) / "fit"
    results = StudyResults("fit", None, None, {"templates.json": folder / "templates.json"})
    notes = unmarked(" ".join(template_attention(results)))
    assert (
        "zero or negative in bin 4 of all" in notes and "% of the background is left out of the fit" in notes
    )
    tables = {
        b.name: b.rows
        for part in unmarked(template_parts(results))
        for b in part.blocks
        if isinstance(b, Table)
    }
    assert tables["template_repairs"][-1][:3] == ["all", 4, "All backgrounds"]
    assert [row[-1] for row in tables["template_variations"] if row[0] == "noise"] == ["rate and shape"]
    assert [plot.name for plot in template_figures(results)] == ["shifts-1"]
    assert read_json(folder / "summary.json")["parameters"]["noise"]["error"] == pytest.approx(1)


def test_a_blind_fits_plot_shows_the_data_of_its_visible_bins(tmp_path):
    fit = {"variable": "a", "bins": [-3, -2, -1, 1, 4], "regions": {"control": "b < -1", "rich": "b >= -1"}}
    folder = run(tmp_path, {"fit": fit}) / "fit"
    summary, files = read_record(folder / "summary.json", FitSummary), {p.name: p for p in folder.iterdir()}
    plot = next(figures(StudyResults("fit", TemplateFit(study="search", **fit), summary, files)))
    control, rich = (axes.containers[0][0].get_ydata().astype(float) for axes in plot.figure.axes[::2])
    counts = np.histogram(FILES["data"].query("b < -1").a, fit["bins"])[0]
    assert control[:2].tolist() == counts[:2].tolist() and np.isnan(rich[-1])


@pytest.mark.parametrize("split", [{"test": 0.5}, {"folds": 2}])
def test_the_given_yield_of_few_other_events_is_no_noise(tmp_path, split):
    study = {
        "signal": {"name": "s", "files": "s.parquet", "yield": 50},
        "background": {"name": "tt", "files": "tt.parquet", "yield": 1000},
        "variations": {"other": {"files": "other.parquet", "samples": "tt", "yield": 1030}},
        "weights_are_yields": False,
    }
    results = run(tmp_path, {"fit": {}}, {"other": drawn(300, 0, 6)}, split=split, **study)
    assert samples(results / "fit")["tt"][1]["other", "normsys"]["hi"] == pytest.approx(1.03)
