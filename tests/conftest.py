import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import mvaflow

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder that holds data/ and reference/, whose files are not ours to distribute."""
    folder = os.environ.get("MVAFLOW_REFERENCE_DATA")
    if not folder:
        pytest.skip("MVAFLOW_REFERENCE_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture
def run_config(tmp_path):
    """Runs a config, given as a dict or as YAML, in the test's folder and without Snakemake."""

    def run(config, present=False, threads=1):
        path = tmp_path / "config.yaml"
        path.write_text(
            config if isinstance(config, str) else json.dumps(config, default=str), encoding="utf-8"
        )
        return mvaflow.run(path, threads=threads, present=present)

    return run


@pytest.fixture(scope="session")
def program():
    """Finds a program on PATH. Without it the test is skipped, or under CI fails."""

    def find(*names):
        for name in names:
            if path := shutil.which(name):
                return path
        (pytest.fail if os.environ.get("MVAFLOW_REQUIRE_PROGRAMS") else pytest.skip)(f"needs {names[0]}")

    return find
