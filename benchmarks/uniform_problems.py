"""Problems in which a plain classifier sculpts a spectator. Each gives a table with the column `labels`."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import uproot

from mvaflow.config.classifiers import classifier_options
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.classification import train_classifier

PEAK = 5280


def dalitz(reference=None):
    """Mike Williams's toy Dalitz plot, in a training and a test half."""
    path = Path(reference or os.environ["MVAFLOW_REFERENCE_DATA"]) / "data/dalitz/dalitzdata.root"
    with uproot.open(path) as file:
        events = pd.DataFrame(file["tree"].arrays(library="np")).sample(frac=1, random_state=0)
    return events[:50_000], events[50_000:]


def jets(n, rng):
    """Two-pronged jets of 80 GeV against light ones, whose shapes follow ρ = ln(m²/pT²)."""
    y = np.arange(n) % 2
    pt = 300 + rng.exponential(120, n)
    mass = np.where(y, np.clip(rng.normal(80, 11, n), 40, None), 40 + rng.exponential(55, n) % 180)
    rho = 2 * np.log(mass / pt)
    prongs = np.where(y, -1.0, -0.2 - 0.45 * (rho + 2)) + rng.normal(0, np.where(y, 0.55, 0.45 - 0.04 * rho))
    return pd.DataFrame(
        {
            "labels": y,
            "mass": mass,
            "pt": pt,
            "tau21": 1 / (1 + np.exp(-prongs)),
            "width": mass / pt * rng.lognormal(np.where(y, 0, -0.2), np.where(y, 0.15, 0.3)),
            "n_tracks": rng.poisson(np.where(y, 19, 14 + mass / 10)),
        }
    )


def decays(n, rng, sidebands=True):
    """A narrow peak over a falling background, with a feature that follows the mass."""
    y = np.arange(n) % 2
    mass = np.where(y, rng.normal(PEAK, 20, n), 5000 + rng.exponential(500, n) % 800)
    events = pd.DataFrame(
        {
            "labels": y,
            "mass": mass,
            "flight": rng.normal(y, 1.2),
            "visible_mass": mass - rng.gamma(2, np.where(y, 25, 50)) + rng.normal(0, 30, n),
        }
    )
    return events[(y == 1) | (abs(mass - PEAK) > 110)] if sidebands else events


def train(events, features, threads=1, weight=None, **options):
    """The fitted classifier, and a function that scores a table."""
    options = classifier_options({"method": "gradient_boosting"} | options)
    y = events["labels"].to_numpy(np.int8)
    weight = np.ones(len(y)) if weight is None else weight
    spectators = {name: events[name].to_numpy(float) for name in options.uniform_in if name not in features}
    x = events[features].to_numpy(float)
    data = TrainingSet(tuple(features), x, y, weight / np.bincount(y, weight)[y], spectators=spectators)
    fitted = train_classifier(data, options, threads=threads)
    columns = list(dict.fromkeys([*features, *options.scoring_spectators]))
    return fitted, lambda table: fitted.model.predict(table[columns].to_numpy(float))
