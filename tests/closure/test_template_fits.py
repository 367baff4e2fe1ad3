"""A short form of benchmarks/template_coverage.py: fresh simulations and data sets, from events to result."""

import pytest

from benchmarks.template_coverage import FOLDS, Case, figures


def test_the_signal_strength_is_unbiased_and_its_interval_and_limit_cover():
    """Each tolerance is three standard deviations of these 144 experiments."""
    found = {name: value for name, (value, _) in figures(Case(FOLDS, 8000, negative=0.1), 12, 12).items()}
    assert 0.25 < found["error"] < 0.33
    assert found["bias"] == pytest.approx(0, abs=0.11)
    assert found["interval covers"] == pytest.approx(0.683, abs=0.12)
    assert found["limit covers"] > 0.89
