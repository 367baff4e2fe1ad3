"""A merged file beside its parts is refused wherever it would change a result, and other files are not."""

import json

import numpy as np
import pytest
import uproot

from mvaflow.errors import InputError
from mvaflow.events.ties.repeated_files import repeated_file
from tests.events.helpers import load, normal, write

DRAWS = {
    "continuous": lambda rng, n: rng.normal(size=n),
    "rounded": lambda rng, n: rng.normal(size=n).round(1),
    "integers": lambda rng, n: rng.poisson(3, n),
    "flags": lambda rng, n: rng.integers(0, 2, n),
}


def found_in(*files):
    return repeated_file([np.concatenate(files)], np.repeat(np.arange(len(files)), list(map(len, files))))


@pytest.mark.parametrize(("kind", "n"), [*((kind, 300) for kind in DRAWS), ("continuous", 9)])
def test_a_part_is_found_wherever_it_lies_in_the_merged_file(kind, n):
    rng = np.random.default_rng(0)
    other, before, part, after = (DRAWS[kind](rng, n) for _ in range(4))
    files = other, np.r_[before, part, after].astype(np.float32), part
    assert found_in(*files) == (4 * n, 2 * n)


@pytest.mark.parametrize("arrange", [np.sort, np.random.default_rng(0).permutation, lambda x: x[x > 0]])
def test_a_merged_file_is_found_in_any_order_and_beside_tiny_parts(arrange):
    values = np.random.default_rng(0).normal(size=80)
    assert found_in(*np.split(values, 80), arrange(values))[0] == 80


def test_a_small_file_in_the_peak_of_a_large_one_passes():
    rng = np.random.default_rng(0)
    for _ in range(50):
        large = np.r_[rng.normal(0, 30, rng.integers(50, 1000)), rng.uniform(-1e5, 1e5, 5000)].round()
        assert found_in(large, rng.normal(0, 30, 30).round()) is None


@pytest.mark.parametrize("kind", DRAWS)
@pytest.mark.parametrize("arrange", [np.asarray, np.sort])
def test_independent_files_of_any_size_pass(kind, arrange):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        sizes = np.rint(rng.lognormal(2, 2, 100)).astype(int)
        assert found_in(*(arrange(DRAWS[kind](rng, n)) for n in sizes)) is None


def test_spectra_that_only_begin_alike_pass():
    counts = np.random.default_rng(0).poisson(5 * (np.arange(200) > 150), (2, 200))
    assert repeated_file([np.tile(np.arange(200), 2), counts.ravel()], np.repeat([0, 1], 200)) is None


@pytest.fixture
def files(tmp_path):
    events = normal(400, 2) | {"w": np.full(400, 0.5)}
    for name, rows in {
        "p1.npz": slice(150),
        "p2.npz": slice(150, None),
        "whole.parquet": slice(None),
    }.items():
        write(tmp_path / name, {column: values[rows] for column, values in events.items()})
    return ["p1.npz", "p2.npz", "whole.parquet"]


TWICE = r"would count twice. The first is at (?=.*p1.npz)(?=.*whole.parquet)"


def study(tmp_path, files, **scale):
    return {
        "signal": {"files": write(tmp_path / "s.npz", normal(200, 1, 1.0)), "yield": 5},
        "background": {"files": files, "weight": "w", **scale},
        "features": ["a", "b"],
    }


@pytest.mark.parametrize("features", [["a", "b"], ["rint(a)", "rint(b)"]])
def test_a_sample_refuses_it(tmp_path, files, features):
    with pytest.raises(InputError, match=f"^background: .*{TWICE}"):
        load(tmp_path, **study(tmp_path, files, **{"yield": 30}) | {"features": features})


def test_a_variation_refuses_it(tmp_path, files):
    variations = {"other": {"files": files, "samples": "background"}}
    with pytest.raises(InputError, match=f"^variations.other: .*{TWICE}"):
        load(tmp_path, **study(tmp_path, files[:2], **{"yield": 30}), variations=variations)


def test_files_that_mostly_overlap_are_refused_if_that_raises_the_yield(tmp_path):
    events = normal(400, 2) | {"w": np.full(400, 0.5)}
    files = [
        write(
            tmp_path / f"{start}.npz", {name: values[start : start + 300] for name, values in events.items()}
        )
        for start in (0, 100)
    ]
    with pytest.raises(InputError, match=r"200 events of .* are in another file too"):
        load(tmp_path, **study(tmp_path, files), weights_are_yields=True)


def test_empty_files_are_no_copies(run_config, tmp_path, files):
    empty = [
        write(tmp_path / f"empty{i}.{kind}", normal(0, 1)) for kind in ("parquet", "csv") for i in (0, 1)
    ]
    histogram = {"files": [*files[:2], *empty], "of": "a", "bins": 9, "range": [-5, 5]}
    run_config({"curve_fits": {"fit": {"histogram": histogram, "model": "n*gauss(a, m, s)"}}})
    summary = json.loads((tmp_path / "results/fit/summary.json").read_text())
    assert summary["parameters"]["n"]["value"] == pytest.approx(400, rel=1e-3)


@pytest.mark.parametrize(
    ("kind", "key", "source", "study"),
    [
        ("curve_fits", "histogram", {"of": "a", "bins": 9, "range": [-3, 3]}, {"model": "n*gauss(a, m, s)"}),
        ("curve_fits", "data", {"x": "a", "y": "b", "sigma": 1}, {"model": "p + q*x"}),
        (
            "constrained_fits",
            "events",
            {},
            {"measured": {"u": {"value": "a", "error": 1}, "v": {"value": "b", "error": 1}}}
            | {"constraints": ["u == v"]},
        ),
    ],
)
def test_a_fit_refuses_it(run_config, files, kind, key, source, study):
    with pytest.raises(InputError, match=TWICE):
        run_config({kind: {"fit": study | {key: source | {"files": files}}}})


@pytest.mark.parametrize(("merged", "n_bins"), [(900, 10), (600, 30), (300, 30)])
def test_a_histogram_that_is_the_sum_of_others_is_refused(run_config, tmp_path, merged, n_bins):
    values = np.random.default_rng(0).normal(size=900)
    for name, part in zip(["a", "b", "c", "sum"], [*np.split(values, 3), values[:merged]], strict=True):
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            file["h"] = np.histogram(part, n_bins, (-3, 3))
    fit = {"histogram": {"files": "*.root", "name": "h"}, "model": "n*gauss(x, m, s)"}
    with pytest.raises(InputError, match=r"h in sum.root is the sum of those in other files"):
        run_config({"curve_fits": {"fit": fit}})
