"""Bias and coverage of template fits, from events to result.

python -m benchmarks.template_coverage [simulations for each case] [data sets for each simulation] [toys]

Each simulation is drawn afresh and goes through a whole study: training, the choice of bins, templates and
smoothing. Each data set is drawn as events, with its own true value of every systematic source.
"""

import json
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from mvaflow.digests import digest_file
from mvaflow.fitting import fit_workspace
from mvaflow.fitting.histfactory.experiments import Experiments
from mvaflow.fitting.histfactory.profile import Profile
from mvaflow.fitting.histfactory.records import EXCLUDED
from mvaflow.models.loading import from_leaves
from mvaflow.pipeline.job import Job
from mvaflow.pipeline.plan import in_order
from mvaflow.seeds import derive_seed
from mvaflow.studies.project import load_project
from mvaflow.studies.shared.data.options import BLIND_ABOVE
from mvaflow.studies.template_fits.fit import FEW_EVENTS, rich_background

SIGNAL, BACKGROUND = 60, 1000
SIGNAL_MEAN, SHIFT, RATE = 1.2, 0.05, 0.05


@dataclass(frozen=True)
class Case:
    split: dict
    n_background: int
    """Simulated events. There are half as many of the signal."""
    negative: float = 0.0
    """The share of the weights that are negative."""
    mu: float = 1.0
    scale: float = 1.0
    """Of the expected background. The signal is scaled by its root."""

    @property
    def signal(self):
        return SIGNAL * self.scale**0.5

    @property
    def background(self):
        return BACKGROUND * self.scale


FOLDS = {"folds": 3, "fold_by": "event"}
CASES = {
    "folds, a tenth of the weights negative": Case(FOLDS, 8000, negative=0.1),
    "a single split that tests two events for each one expected": Case({"test": 0.5}, 4000),
    "folds, no signal": Case(FOLDS, 4000, mu=0.0),
    "folds, few events": Case(FOLDS, 4000, scale=0.04),
}


def events(rng, n, mean, shift=0.0):
    n = rng.poisson(n)
    a, b = rng.normal(mean, 1, (2, n))
    return pd.DataFrame({"a": a + shift, "b": b, "event": rng.integers(2**40, size=n)})


def data_set(rng, case):
    shift, rate = rng.normal(0, [SHIFT, RATE])
    return pd.concat(
        [
            events(rng, case.mu * case.signal, SIGNAL_MEAN, shift),
            events(rng, case.background * (1 + rate), 0, shift),
        ]
    )


def run_study(folder, rng, case, data):
    def sample(name, n, mean, expected):
        drawn = events(rng, n, mean)
        signs = rng.choice([1, -1], len(drawn), p=[1 - case.negative, case.negative])
        drawn.assign(w=signs * expected / (n * (1 - 2 * case.negative))).to_parquet(
            folder / f"{name}.parquet"
        )
        return {"files": f"{name}.parquet", "weight": "w"}

    data.to_parquet(folder / "data.parquet", index=False)
    study = {
        "signal": sample("signal", case.n_background / 2, SIGNAL_MEAN, case.signal),
        "background": sample("background", case.n_background, 0, case.background),
        "data": {"files": "data.parquet"},
        "weights_are_yields": True,
        "features": ["a", "b"],
        "split": case.split,
        "classifiers": {"fisher": {"method": "fisher"}},
        "variations": {
            "shift": {"up": {"features": {"a": f"a + {SHIFT}"}}, "down": {"features": {"a": f"a - {SHIFT}"}}},
            "rate": {"norm": RATE, "samples": "background"},
        },
    }
    fit = {"study": "search", "variable": "fisher", "unblind": True, "toys": 0}
    config = {"classification": {"search": study}, "template_fits": {"fit": fit}}
    (folder / "config.yaml").write_text(json.dumps(config))
    return run_steps(folder)


def run_steps(folder):
    """The artifacts by rule. This does without the store and the study's evaluation, which take longest."""
    steps = load_project(folder / "config.yaml").plan(present=False).studies["fit"].steps
    outputs, by_rule = {}, defaultdict(list)
    for step in in_order(step for step in steps if step.rule == "templates"):
        outputs[step] = Path(tempfile.mkdtemp(dir=folder))
        inputs = {name: outputs[needed] for name, needed in step.inputs.items()}
        digests = {file: digest_file(folder / file) for file in step.files}
        resolve_name(step.function)(Job(step.options, inputs, outputs[step], folder, step.seed, 1, digests))
        by_rule[step.rule].append(outputs[step])
    return by_rule


def experiments(folder, rng, case, n_data_sets, n_toys):
    """For each data set: μ, its interval, its limit, and what toys say. The first goes through the study."""
    data_sets = [data_set(rng, case) for _ in range(n_data_sets)]
    artifacts = run_study(folder, rng, case, data_sets[0])
    workspace, templates = (
        json.loads((artifacts["templates"][0] / name).read_bytes())
        for name in ("workspace.json", "templates.json")
    )
    edges = np.array(templates["points"][0]["channels"]["all"]["edges"])[:, 1:-1]
    model = from_leaves("fisher", [fold / "model" for fold in artifacts["train"]], trust=False)
    (observation,) = workspace["observations"]
    for data in data_sets:
        bins = (model.predict(data)[:, None] >= edges[data.event % len(edges)]).sum(axis=1)
        counts = np.bincount(bins, minlength=edges.shape[1] + 1).tolist()
        assert data is not data_sets[0] or counts == observation["data"]
        fit = fit_workspace(workspace | {"observations": [observation | {"data": counts}]})
        yield fit.mu.value, fit.mu.low, fit.mu.high, fit.observed.upper_limit, *by_toys(fit, case.mu, n_toys)


def by_toys(fit, mu, n_toys):
    """Whether they leave this μ unexcluded, and whether they would run by default."""
    (cls,) = fit.cls([mu]).observed
    # Far from 0.05, the toys would only confirm the formulas.
    if n_toys and 0.01 < cls < 0.12:
        data = Profile(fit.likelihood, fit.likelihood.parameters.nominal)
        seed = derive_seed(0, str(fit.likelihood.counts))
        cls = Experiments(data, n_toys, seed, 1).exclusion(mu).cls()[-1]
    return cls > EXCLUDED, rich_background(fit, BLIND_ABOVE) < FEW_EVENTS


def figures(case, n_simulations, n_data_sets, n_toys=0):
    """Each with its error, which allows for the data sets that share a simulation."""
    rng, found = np.random.default_rng(1), []
    for _ in range(n_simulations):
        with tempfile.TemporaryDirectory() as folder:
            found.append(list(experiments(Path(folder), rng, case, n_data_sets, n_toys)))
    value, low, high, limit, toys_cover, toys_run = np.transpose(found, (2, 0, 1))
    outcomes = {
        "bias": value - case.mu,
        "error": (high - low) / 2,
        "interval covers": (low <= case.mu) & (case.mu <= high),
        "limit covers": limit >= case.mu,
        "limit of toys covers": toys_cover,
        "toys run by default": toys_run,
        "quoted limit covers": np.where(toys_run, toys_cover, limit >= case.mu),
    }
    return {
        name: (each.mean(), each.mean(axis=1).std(ddof=1) / np.sqrt(n_simulations))
        for name, each in outcomes.items()
    }


if __name__ == "__main__":
    given = [int(argument) for argument in sys.argv[1:]]
    for title, case in CASES.items():
        print(title, flush=True)
        for name, (value, error) in figures(case, *given, *[100, 20, 1000][len(given) :]).items():
            print(f"  {name}: {value:.3f} ± {error:.3f}", flush=True)
