"""The last commit, built from its git URL and installed far from the checkout."""

import json
import sys

import numpy as np
import pytest

from tests.workflow.driving import CHECKOUT, call


def test_the_wheel_does_the_main_job_in_a_folder_with_spaces(tmp_path, program):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("not a git checkout")
    program("git")
    environment, folder = tmp_path / "an environment", tmp_path / "my analysis"
    folder.mkdir()
    alone = {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""}
    pip = [sys.executable, "-m", "pip", "--quiet"]
    call([*pip, "wheel", "--no-deps", f"git+{CHECKOUT.as_uri()}"], tmp_path)
    call([sys.executable, "-m", "venv", "--without-pip", environment], tmp_path)
    install = [
        "install",
        "--no-compile",
        "--constraint",
        CHECKOUT / "requirements.lock",
        *tmp_path.glob("*.whl"),
    ]
    call([*pip, "--python", environment / "bin" / "python", *install], tmp_path, alone)

    rng = np.random.default_rng(1)
    for name, mean in (("signal", 1), ("background", 0)):
        np.savetxt(
            folder / f"{name}.csv", rng.normal(mean, 1, (1000, 2)), delimiter=",", header="a,b", comments=""
        )
    mvaflow = environment / "bin" / "mvaflow"
    call([mvaflow, "init", "signal.csv", "background.csv"], folder, alone)
    call([mvaflow, "run", "mvaflow.yaml"], folder, alone)

    [summary] = folder.glob("results/*/summary.json")
    for classifier in json.loads(summary.read_text())["classifiers"].values():
        assert classifier["auc"]["value"] == pytest.approx(0.841, abs=0.04)  # Φ(1), for means √2 σ apart.
    assert "</table>" in (folder / "results" / "report.html").read_text()
