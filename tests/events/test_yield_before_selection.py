"""A yield that counts before the study's selection."""

import numpy as np
import pandas as pd
import pytest

from mvaflow.errors import InputError
from tests.closure.harness import run_study

_RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "label": np.arange(1200) % 2,
        "x": _RNG.normal(np.arange(1200) % 2),
        "n_jets": _RNG.integers(0, 3, 1200),
        "w": _RNG.choice([-0.5, 1, 2], 1200),
    }
)


def options(selection):
    return {
        "sample_defaults": {"files": "events.csv", "weight": "w", "yield_before_selection": 100},
        "signal": {"selection": "label == 1"},
        "background": {"selection": "label == 0", "yield": 7},
        "features": ["x"],
        "selection": selection,
        "classifiers": {"fisher": {"method": "fisher"}},
    }


@pytest.mark.parametrize("selection", ["n_jets == 0", "n_jets >= 0"])
def test_the_study_gets_its_part_of_the_yield(tmp_path, selection):
    study = run_study(tmp_path, options(selection), {"events.csv": TABLE})
    signal = TABLE.query("label == 1")
    expected = 100 * signal.query(selection).w.sum() / signal.w.sum()
    assert study.summary["yields"] == pytest.approx({"signal": expected, "background": 7})
    described = study.read("events.json")["samples"][0]
    assert described["cut_flow"][1]["yield"] == pytest.approx(100)
    assert (described["yield"]["error"] == 0) == (selection == "n_jets >= 0")


def test_the_removed_events_need_weights(tmp_path):
    table = TABLE.assign(w=TABLE.w.where(TABLE.n_jets == 0))
    with pytest.raises(InputError, match="need weights too"):
        run_study(tmp_path, options("n_jets == 0"), {"events.csv": table})
