"""The stored model that gives events their sWeights."""

from collections.abc import Mapping

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.fitting.curves.histograms import gauss_legendre
from mvaflow.formulas.shapes import parse_model, yields
from mvaflow.models.storage import StoredModel
from mvaflow.models.sweights import Components, SWeight


def sweight_model(
    model: str,
    variable: str,
    of: str,
    edges: FloatArray,
    parameters: Mapping[str, float],
    for_each: str | None = None,
) -> StoredModel:
    """An output for each yield, wₖ = Σⱼ Vₖⱼfⱼ/g with g = Σ Nⱼfⱼ and (V⁻¹)ₖⱼ = ∫fₖfⱼ/g.

    So ∫wₖfⱼ is 1 for a component's own weight and 0 for the others', and an event's weights sum to 1.
    """
    names = yields(parse_model(model))
    parts = Components(model, variable, dict(parameters), float(edges[0]), float(edges[-1]))
    nodes, weights = gauss_legendre(max(4, 4000 // len(edges)))
    x, dx = (edges[:-1, None] + np.outer(np.diff(edges), nodes)).ravel(), np.outer(np.diff(edges), weights)
    densities, fitted = parts.densities(x[:, None]), np.array([parameters[name] for name in names])
    if (fitted @ densities < 0).any():
        # Any positive mixture gives unbiased weights; the fitted one gives the least variance.
        fitted = np.abs(fitted)
    total = fitted @ densities
    overlaps = densities * np.divide(dx.ravel(), total, out=np.zeros_like(x), where=total > 0) @ densities.T
    rows = (densities @ dx.ravel())[:, None] * np.linalg.pinv(overlaps, hermitian=True)
    first, *others = (SWeight(parts, row, fitted) for row in rows)
    return StoredModel(
        first,
        (variable,),
        task="sweights",
        method="sweights",
        inputs={"features": {variable: of}} | ({"for_each": for_each} if for_each else {}),
        companions=dict(zip(names[1:], others, strict=True)),
        output=names[0],
        has_main=False,
    )
