"""A small search with data: a falling background, and a signal that peaks in `mass` and is shifted in x."""

import numpy as np
import pandas as pd


def events(rng, n, is_signal=False):
    return pd.DataFrame(
        {
            "event": rng.permutation(10 * n)[:n],
            "x": rng.normal(2.0 * is_signal, 1, n),
            "y": rng.normal(1.0 * is_signal, 1, n),
            "mass": rng.normal(60, 3, n) if is_signal else 20 + rng.exponential(40, n),
            "nb": rng.integers(0, 1 if is_signal else 2, n),
        }
    )


def search(folder, n_data=2000, **options):
    """The config of a study, whose files are written into `folder`."""
    rng = np.random.default_rng(3)
    events(rng, 2000, True).assign(true_mass=60.0).to_csv(folder / "s.csv", index=False)
    events(rng, 8000).assign(true_mass=0.0).to_csv(folder / "b.csv", index=False)
    events(rng, n_data).to_csv(folder / "data.csv", index=False)
    return {
        "signal": {"files": "s.csv", "yield": 40},
        "background": {"files": "b.csv", "yield": 2000},
        "data": {"files": "data.csv"},
        "features": ["x", "y"],
        "classifiers": {"fisher": {"method": "fisher"}},
    } | options


def artifact(folder, rule):
    (found,) = (folder / "results" / "store" / rule).iterdir()
    return found
