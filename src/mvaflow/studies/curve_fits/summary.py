"""What a curve fit stores."""

from collections.abc import Mapping
from dataclasses import dataclass

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.fitting.records import CurveFitRecord
from mvaflow.jsonfiles import Omitted
from mvaflow.studies.shared.fits.summary import WithToys


@dataclass(frozen=True)
class HistogramSummary:
    total: float
    """The sum of the weights in all bins."""
    weighted: bool
    n_missing: int
    """Selected events that have no value to fill."""
    components: list[str]
    """The names of the rows of `components` in curve.npz."""
    inflation: float = 1.0
    """The factor in the variances for collisions with elements in several bins."""


@dataclass(frozen=True)
class Summary(WithToys, CurveFitRecord):
    """summary.json."""

    predictors: list[str]
    n_points: int
    pulls: FloatArray | None
    sigma: FloatArray | None
    """Each point's pull and error; None where the points are so many that only curve.npz has them."""
    empty_bins_kept: int = 0
    """Counts of 0 that were fitted, although a cut such as y > 0 asked to leave them out."""
    table_remarks: Omitted[list[str]] = None
    """What had to be assumed about a HEPData table."""
    histogram: Omitted[HistogramSummary] = None


@dataclass(frozen=True)
class FittedPoints:
    """curve.npz."""

    y: FloatArray
    sigma: FloatArray
    fitted: FloatArray
    pull: FloatArray


@dataclass(frozen=True)
class FittedCurve(FittedPoints):
    """curve.npz, for a model of one predictor."""

    x: FloatArray
    grid: FloatArray
    """The predictor's values at which `curve` and its error `band` are given."""
    curve: FloatArray
    band: FloatArray
    logarithmic: BoolArray
    """One value: whether the grid is."""
    sigma_x: Omitted[FloatArray] = None


@dataclass(frozen=True, kw_only=True)
class FittedHistogram(FittedCurve):
    """curve.npz, for a histogram. `curve`, `band` and `components` are per unit of x, the rest per bin."""

    edges: FloatArray
    variances: FloatArray
    """Σw² of each bin, where `sigma` is the error that the fit expects."""
    components: FloatArray


def fitted_points(arrays: Mapping[str, FloatArray]) -> FittedPoints:
    if "edges" in arrays:
        return FittedHistogram(**arrays)
    return FittedCurve(**arrays) if "x" in arrays else FittedPoints(**arrays)


@dataclass(frozen=True)
class Contour:
    rise: float
    """Δχ²."""
    corners: FloatArray | None
    """2 × the polygon's corners; None if it does not close."""


@dataclass(frozen=True)
class PairContours:
    """contours.json is a list of these."""

    parameters: tuple[str, str]
    contours: list[Contour]
