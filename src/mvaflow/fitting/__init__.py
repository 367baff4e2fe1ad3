"""Least squares: averages, curve fits and constrained fits, with pseudo-experiments for each."""

from mvaflow.fitting.averages import AverageResult, Source, average
from mvaflow.fitting.constrained import ConstrainedFitResult, fit_constrained, split_covariance
from mvaflow.fitting.curve_result import CurveFitResult, Parameter
from mvaflow.fitting.curves import fit_curve
from mvaflow.fitting.event_fits import EventFits, fit_events
from mvaflow.fitting.lagrange import Status
from mvaflow.fitting.toys import Toys

__all__ = [
    "AverageResult",
    "ConstrainedFitResult",
    "CurveFitResult",
    "EventFits",
    "Parameter",
    "Source",
    "Status",
    "Toys",
    "average",
    "fit_constrained",
    "fit_curve",
    "fit_events",
    "split_covariance",
]
