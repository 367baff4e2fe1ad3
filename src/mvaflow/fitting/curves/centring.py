"""A polynomial in a predictor with a large offset, such as a timestamp, is fitted in x − x₀.

Its columns 1, x, x², ... are equal to within rounding, and those of x − x₀ are not. The coefficients that the
user named are then linear in those that are fitted.
"""

from collections.abc import Collection, Mapping
from math import comb

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.formulas import Formula, parse, quote
from mvaflow.formulas.graph import ZERO, node
from mvaflow.formulas.shapes import shapes_in

# (offset/half range)^degree, which is about the condition number, above which digits are at risk.
_ILL_CONDITIONED = 1e6
_HIGHEST_DEGREE = 20


def centred(
    model: Formula, predictors: Mapping[str, FloatArray], candidates: Collection[str]
) -> tuple[Formula, dict[str, Formula]]:
    """The model to fit, and a formula of its parameters for each of the user's that has changed its meaning.

    `candidates` are the free parameters that have no bounds and no constraint.
    """
    for predictor, x in predictors.items():
        centre, half_range = float(x.min() + x.max()) / 2, float(np.ptp(x)) / 2
        if not 0 < 10 * half_range < abs(centre):
            continue
        terms = _powers(model, predictor, x, candidates)
        degree = next(k for k in range(len(terms) + 1) if k not in terms) - 1
        if degree < 1 or degree * np.log(abs(centre) / half_range) < np.log(_ILL_CONDITIONED):
            continue
        names = [quote(terms[k][0]) for k in range(degree + 1)]
        polynomial = " + ".join(
            f"{name}*({quote(predictor)} - {centre!r})^{k}" for k, name in enumerate(names)
        )
        rest = model.replace({parse(name).root: ZERO for name in names})
        meanings = {
            terms[j][0]: parse(
                " + ".join(
                    f"{names[k]}*{comb(k, j) * (-centre) ** (k - j) / terms[j][1]!r}"
                    for k in range(j, degree + 1)
                )
            )
            for j in range(degree + 1)
        }
        return Formula(model.text, node("+", rest.root, parse(polynomial).root)), meanings
    return model, {}


def _powers(
    model: Formula, predictor: str, x: FloatArray, candidates: Collection[str]
) -> dict[int, tuple[str, float]]:
    """For each power k, the parameter that enters only as parameter·c·xᵏ, and c."""
    terms = {}
    for name in candidates:
        column = model.derivative(name)
        if set(column.names) <= {predictor} and not shapes_in(column) and model.is_linear_in([name]):
            factor, doubled = (float(column.evaluate({predictor: at})) for at in (1.0, 2.0))
            power = np.rint(np.log2(np.divide(doubled, factor)))
            if 0 <= power <= _HIGHEST_DEGREE and np.allclose(
                column.evaluate({predictor: x}), factor * x**power, rtol=1e-14, atol=0
            ):
                terms[int(power)] = name, factor
    return terms
