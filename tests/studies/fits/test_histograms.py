"""Histograms from events and from ROOT files, their sWeights, and the dimuon example against iminuit."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import uproot
import yaml
from iminuit import Minuit
from iminuit.cost import ExtendedBinnedNLL
from pytest import approx
from scipy.special import ndtr

import mvaflow
from mvaflow.errors import InputError
from tests.studies.fits.test_fits import summary

MODEL = "n_sig*gauss(m, mu, sigma) + n_bkg*exponential(m, slope)"
BINS = {"bins": 40, "range": [1, 9]}


@pytest.fixture
def events(tmp_path):
    """A peak whose lifetime t is 2, on a background whose lifetime is 0.5."""
    rng = np.random.default_rng(0)
    m = np.append(rng.normal(5, 0.4, 4000), rng.exponential(6, 20_000))
    table = pd.DataFrame({"m": m, "t": rng.exponential(np.repeat([2, 0.5], [4000, 20_000]))})
    table.to_parquet(tmp_path / "events.parquet")
    return table


def test_events_a_root_histogram_and_counts_give_one_result(run_config, tmp_path, events):
    counts, edges = np.histogram(events.m[events.t > 0.2], 50, (0, 10))
    for name, part in ("a", counts // 3), ("b", counts - counts // 3):
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            file["plots/mass"] = part.astype(float), edges
    histograms = {
        "events": {"files": "events.parquet", "of": "m", "selection": "t > 0.2", **BINS},
        "doubled": {"files": "events.parquet", "of": "m", "weight": "2*(t > 0.2)", **BINS},
        "root": {"files": "*.root", "name": "mass", "range": [0.9, 9]},
        "counts": {"counts": counts[5:45].tolist(), "range": [1, 9]},
    }
    results = run_config({"curve_fits": {n: {"model": MODEL, "histogram": h} for n, h in histograms.items()}})
    for name in histograms:
        fit, factor = summary(results, name), 2 if name == "doubled" else 1
        assert fit["histogram"]["total"] == factor * counts[5:45].sum()
        assert fit["chi2"] == approx(summary(results, "events")["chi2"])
        for field in "value", "error":
            expected = factor * summary(results, "events")["parameters"]["n_sig"][field]
            assert fit["parameters"]["n_sig"][field] == approx(expected, rel=1e-4)


def test_a_mass_from_four_vectors_of_plain_columns(run_config, events):
    """Two massless particles that fly apart, each with half of the energy."""
    fills = {"direct": "1*m", "pair": "mass(p4(m/2, 0, 0, 0) + p4(m/2, 0, pi, 0))"}
    fits = {
        name: {
            "model": MODEL.replace("(m,", "(x,"),
            "histogram": {"files": "events.parquet", "of": of, **BINS},
        }
        for name, of in fills.items()
    }
    results = run_config({"curve_fits": fits})
    assert summary(results, "pair")["chi2"] == approx(summary(results, "direct")["chi2"])


def test_sweights_unfold_another_variable(run_config, events):
    histogram = {"files": "events.parquet", "of": "2*m", "bins": 40, "range": [2, 18]}
    results = run_config(
        {
            "curve_fits": {"peak": {"model": MODEL.replace("(m,", "(x,"), "histogram": histogram}},
            "apply": {"weighted": {"study": "peak", "files": "events.parquet"}},
        }
    )
    table, fit = pd.read_parquet(results / "weighted/scores/events.parquet"), summary(results, "peak")
    assert (table.sweights_n_sig + table.sweights_n_bkg).to_numpy() == approx(events.m.between(1, 9) * 1.0)
    for name, lifetime in ("n_sig", 2), ("n_bkg", 0.5):
        weights, fitted = table[f"sweights_{name}"].to_numpy(), fit["parameters"][name]
        assert weights.sum() == approx(fitted["value"], abs=0.2 * fitted["error"])
        deviations = weights * (events.t - lifetime)
        assert abs(deviations.sum()) < 3 * np.linalg.norm(deviations) < 0.1 * lifetime * weights.sum()
        assert mvaflow.load(results / "peak").outputs(events)[name] == approx(weights)


@pytest.mark.parametrize(
    ("histogram", "message"),
    [
        ({"of": "m"}, "give bins as a number, with a range"),
        (BINS, "give 'of'"),
        ({"of": "m", "bins": [1, 3, 2]}, "each above the one before"),
        ({"of": "m", "bins": 5, "range": [-9, -8]}, "holds 0 events between -9 and -8, since m runs from 0"),
        ({"of": "m", "bins": 20, "range": [-0.1, 9]}, "stop abruptly at m = .* on to -0.1"),
        ({"of": "9 - m", "bins": 20, "range": [0, 12], "weight": 0.001}, "stop abruptly at .* on to 12"),
        ({"of": "m", "weight": "log(t - 1)", **BINS}, "events.parquet.*the weight .* is nan"),
        ({"name": "mass"}, "is no ROOT file"),
    ],
)
def test_a_bad_histogram_is_explained(run_config, events, histogram, message):
    study = {"model": MODEL, "histogram": {"files": "events.parquet", **histogram}}
    with pytest.raises(InputError, match=message):
        run_config({"curve_fits": {"peak": study}})


def test_a_tail_or_rounded_values_may_end_inside_the_range(run_config, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"peak": rng.normal(0, 1, 5000), "strip": rng.integers(0, 100, 5000)})
    table.to_csv(tmp_path / "few.csv", index=False)
    fits = {
        "peak": ("n*gauss(x, mu, sigma)", [-20, 20]),
        "wrong": ("n*breit_wigner(x, mass, width)", [-20, 20]),
        "strip": ("n*chebyshev(x)", [-0.5, 99.5]),
    }
    studies = {
        name: {
            "model": model,
            "histogram": {"files": "few.csv", "of": name.replace("wrong", "peak"), "bins": 50, "range": ends},
        }
        for name, (model, ends) in fits.items()
    }
    results = run_config({"curve_fits": studies})
    assert [summary(results, name)["p_value"] > 0.01 for name in fits] == [True, False, True]


def test_shapes_without_yields_are_refused(run_config, events):
    model = "gauss(m, mu, sigma) + exponential(m, slope)"
    study = {"model": model, "histogram": {"files": "events.parquet", "of": "m", **BINS}}
    with pytest.raises(InputError, match=r"area of 2, .* Multiply each shape by a yield"):
        run_config({"curve_fits": {"peak": study}})


def on_exponential(edges, peak, n_sig, n_bkg, slope):
    background = np.exp(slope * (edges - edges[0]))
    return n_sig * peak / (peak[-1] - peak[0]) + n_bkg * background / (background[-1] - background[0])


def upsilon(edges, n_sig, mu, sigma, n_bkg, slope):
    return on_exponential(edges, ndtr((edges - mu) / sigma), n_sig, n_bkg, slope)


def z(edges, n_sig, mu, sigma, alpha_low, n_low, alpha_high, n_high, n_bkg, slope):
    def from_the_middle(distance, alpha, n):
        base = n / alpha + np.maximum(distance - alpha, 0)
        tail = (
            np.exp(-(alpha**2) / 2) * (n / alpha) ** n * (base ** (1 - n) - (n / alpha) ** (1 - n)) / (1 - n)
        )
        return np.sqrt(2 * np.pi) * (ndtr(np.minimum(distance, alpha)) - 0.5) + tail

    t = (edges - mu) / sigma
    peak = np.where(t < 0, -from_the_middle(-t, alpha_low, n_low), from_the_middle(t, alpha_high, n_high))
    return on_exponential(edges, peak, n_sig, n_bkg, slope)


@pytest.mark.parametrize(
    ("cdf", "start"),
    [(upsilon, [8000, 9.45, 0.08, 11_000, 0.5]), (z, [9500, 91, 2, 1, 2, 1.2, 3, 1300, -0.05])],
)
def test_the_dimuon_example_agrees_with_iminuit(run_config, reference_data, cdf, start):
    config = yaml.safe_load((Path(__file__).parents[3] / "examples" / "dimuon.yaml").read_text())
    study = config["curve_fits"][cdf.__name__] | {"toys": 0}
    histogram = study["histogram"]
    histogram["files"] = str(reference_data / histogram["files"])
    ours = summary(run_config({"curve_fits": {"peak": study}}), "peak")
    counts, edges = np.histogram(pd.read_csv(histogram["files"]).M, histogram["bins"], histogram["range"])
    minuit = Minuit(ExtendedBinnedNLL(counts, edges, cdf), *start)
    minuit.strategy, minuit.tol = 2, 1e-4
    minuit.migrad().hesse().minos()
    assert ours["chi2"] == approx(minuit.fval, abs=1e-4)
    for name in minuit.parameters:
        value, error, ends = minuit.values[name], minuit.errors[name], minuit.merrors[name]
        theirs = [value, error, value + ends.lower, value + ends.upper]
        fitted = [ours["parameters"][name][field] for field in ("value", "error", "low", "high")]
        assert fitted == approx(theirs, abs=0.01 * error), name


@pytest.mark.parametrize("cut", ["m > 2", "t > 0.1 && abs(m - 5) > 1"])
def test_a_selection_may_not_cut_into_the_range(run_config, events, cut):
    def config(selection):
        histogram = {"files": "events.parquet", "of": "m", "selection": selection, **BINS}
        return {"curve_fits": {"fit": {"model": MODEL, "histogram": histogram}}}

    with pytest.raises(InputError, match="removes events with m between"):
        run_config(config(cut))
    fit = summary(run_config(config("m > 1 && t > 0")), "fit")
    assert fit["histogram"]["total"] == events.m.between(1, 9).sum()


def test_a_rounded_value_on_an_edge_falls_in_the_bin_above(run_config, tmp_path):
    (tmp_path / "a.csv").write_text("m\n" + "".join(f"{k / 10}\n" for k in range(30, 70)) * 5)
    histogram = {"files": "a.csv", "of": "m", "bins": 40, "range": [3, 7]}
    fit = summary(run_config({"curve_fits": {"fit": {"model": "level", "histogram": histogram}}}), "fit")
    assert fit["chi2"] == approx(0, abs=1e-9)
