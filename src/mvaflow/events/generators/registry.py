"""Generators by name."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.generators import GENERATORS
from mvaflow.events.generators import arc, gaussian

LOG_DENSITIES: dict[str, Any] = {"arc": arc.log_density, "gaussian": gaussian.log_density}


def generate(
    name: str, n_events: int, seed: int, signal: bool = False, parameters: Mapping[str, Any] | None = None
) -> dict[str, FloatArray]:
    """Columns by name. One named `weight`, if there is one, holds the events' weights."""
    module = import_module(f"mvaflow.events.generators.{name}")
    checked = GENERATORS[name].model_validate(parameters or {})
    return module.generate(n_events, np.random.default_rng(seed), signal, checked)


def log_likelihood_ratio(generator: Mapping[str, Any], columns: Mapping[str, FloatArray]) -> FloatArray:
    """ln f(x|s) − ln f(x|b). `generator` holds {"name", "parameters"} under "signal" and "background"."""

    def log_density(side: str) -> FloatArray:
        name = generator[side]["name"]
        parameters = GENERATORS[name].model_validate(generator[side].get("parameters", {}))
        return LOG_DENSITIES[name](columns, side == "signal", parameters)

    return log_density("signal") - log_density("background")
