"""The one formula language: features, selections, weights, models and constraints.

Parsing and differentiating import no NumPy. Events, with lists and missing values, are in `per_event`.
"""

from mvaflow.formulas.formula import Formula, evaluate_all, parse, parse_equation
from mvaflow.formulas.tokens import quote

__all__ = ["Formula", "evaluate_all", "parse", "parse_equation", "quote"]
