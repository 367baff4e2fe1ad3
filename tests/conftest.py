import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder that holds data/ and reference/, whose files are not ours to distribute."""
    folder = os.environ.get("MVAFLOW_REFERENCE_DATA")
    if not folder:
        pytest.skip("MVAFLOW_REFERENCE_DATA is not set")
    return Path(folder).resolve()
