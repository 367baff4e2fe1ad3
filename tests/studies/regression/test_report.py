"""A regression's answer, and what it points out."""

import numpy as np
import pandas as pd
import pytest

from mvaflow.report.tables import cell_text
from mvaflow.studies.regression.options import Regression
from mvaflow.studies.regression.report import section
from mvaflow.studies.shared.present import study_results
from tests.report.reading import unmarked


@pytest.fixture
def report(tmp_path, run_config):
    """`fair` measures E to 10%, `wide` to 20%, and `bent` as `fair` but 8% too high below E = 20."""
    rng = np.random.default_rng(0)
    energy, noise = rng.uniform(10, 110, 6000), rng.normal(size=(2, 6000))
    fair = energy * (1 + 0.1 * noise[0])
    columns = {
        "fair": fair,
        "wide": energy * (1 + 0.2 * noise[1]),
        "bent": fair + 0.08 * energy * (energy < 20),
    }
    pd.DataFrame(columns | {"E": energy}).to_parquet(tmp_path / "e.parquet")

    def of(*names, **others):
        study = {
            "events": {"files": "e.parquet"},
            "features": list(columns),
            "target": "E",
            "labels": {"E": {"unit": "GeV"}},
            "regressors": {name: {"method": "formula", "formula": name} for name in names} | others,
        }
        files = {file.name: file for file in (run_config({"regression": {"s": study}}) / "s").iterdir()}
        return unmarked(section(study_results("regression", "s", Regression.model_validate(study), files)))

    return of


def test_a_clear_lead_is_called_significant_and_unbiased_bins_raise_no_alarm(report):
    found = report("wide", "fair")
    assert found.answer.startswith("fair estimates E best")
    assert "Its lead over wide is significant" in found.answer
    assert "generated" not in found.answer
    assert found.attention == []


def test_a_large_bias_in_one_bin_deserves_attention(report):
    found = report("bent")
    (line,) = (line for line in found.attention if "where the true E is between 10" in line)
    (bins,) = (part.blocks[0] for part in found.parts if part.heading == "The bins in numbers")
    lowest = bins.rows[0][bins.columns.index("Bias [%]")]
    assert lowest.value == pytest.approx(8, abs=2)
    assert line.startswith(f"bent has a large bias of ({cell_text(lowest)})%")
    assert "other bin" not in line and "edge bias" not in line


def test_the_bias_at_the_end_of_the_training_range_is_explained(report):
    tree = {"method": "tree", "max_depth": 6, "loss": "squared"}
    (line,) = (line for line in report(tree=tree).attention if " has a large bias of " in line)
    assert "To avoid this edge bias" in line
