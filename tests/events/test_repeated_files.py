"""A merged file beside its parts is refused wherever it would change a result, and other files are not."""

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
    assert found_in(other, np.r_[before, part, after].astype(np.float32), part) == (4 * n, 2 * n)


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


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        ({}, None),
        ({"cross_section": 2, "sum_of_weights": 200}, None),
        ({"cross_section": 2, "sum_of_weights": "unskimmed", "generator_weight": "w"}, 20),
        ({"yield": 30}, 30),
    ],
)
def test_a_sample_is_refused_unless_its_scale_makes_up_for_the_copies(tmp_path, files, scale, expected):
    options = {
        "signal": {"files": write(tmp_path / "s.npz", normal(200, 1, 1.0)), "yield": 5},
        "background": {"files": files, "weight": "w", **scale},
        "features": ["a", "b"],
        **({"luminosity": 10} if "cross_section" in scale else {}),
        **({} if scale else {"weights_are_yields": True}),
    }
    if expected is None:
        with pytest.raises(
            InputError, match=r"150 events of .*p1.npz are in another file too.*whole.parquet"
        ):
            load(tmp_path, **options)
    else:
        events = load(tmp_path, **options).events
        assert events.weight[events.y == 0].sum() == pytest.approx(expected)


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
    with pytest.raises(InputError, match=r"rows of .*p1.npz all come again from .*whole.parquet"):
        run_config({kind: {"fit": study | {key: source | {"files": files}}}})


def test_a_histogram_that_is_the_sum_of_the_others_is_refused(run_config, tmp_path):
    values = np.random.default_rng(0).normal(size=900)
    for name, part in {"a": values[:300], "b": values[300:], "sum": values}.items():
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            file["h"] = np.histogram(part, 10, (-3, 3))
    fit = {"histogram": {"files": "*.root", "name": "h"}, "model": "n*gauss(x, m, s)"}
    with pytest.raises(InputError, match=r"h in sum.root is the sum of those in the other files"):
        run_config({"curve_fits": {"fit": fit}})
