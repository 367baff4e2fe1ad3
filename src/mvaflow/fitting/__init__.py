"""Averages, curve fits, constrained fits and template fits, with pseudo-experiments for each.

The names here load on first use, so that reading a config can use the checks without the rest. Steps import
from the modules themselves, since a step's key follows its import statements.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "AverageResult": "averages",
    "Source": "sources",
    "average": "averages",
    "ConstrainedFitResult": "constrained.fit",
    "fit_constrained": "constrained.fit",
    "split_covariance": "constrained.fit",
    "CurveFitResult": "curves.result",
    "Parameter": "records",
    "fit_curve": "curves.points",
    "fit_histogram": "curves.histograms",
    "EventFits": "constrained.event_fits",
    "fit_events": "constrained.event_fits",
    "WorkspaceFit": "histfactory.fit",
    "fit_workspace": "histfactory.fit",
    "Status": "constrained.lagrange",
    "Toys": "toys",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
