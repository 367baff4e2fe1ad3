"""Checks of a curve fit's points and parameters, which need no NumPy either."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from mvaflow.errors import InputError, suggest
from mvaflow.fitting.checks import (
    check_bounds,
    check_covariance,
    check_known,
    check_length,
    check_list,
    check_numbers,
    check_size,
    is_number,
)
from mvaflow.formulas import Formula, parse, quote
from mvaflow.formulas.graph import in_order
from mvaflow.formulas.shapes import Role, named_arguments, shapes_in
from mvaflow.wording import listed


def check_curve_parameters(
    model: Formula,
    predictors: Collection[str],
    start: Mapping[str, float],
    fixed: Mapping[str, float],
    bounds: Mapping[str, Sequence[float | None]],
    constraints: Collection[str],
    derived: Mapping[str, Formula],
) -> list[str]:
    """Checks the parameters' options, and returns their names: those in `start` come first."""
    in_model = [name for name in model.names if name not in predictors]
    check_size(len(in_model))
    for call in shapes_in(model):
        check_known(call.op, [call.args[0].value], predictors, "a predictor")
    for name in predictors:
        if name not in model.names:
            known = ["y", "sigma", *(f"sigma_{other}" for other in predictors if other != name), *in_model]
            raise InputError(f"the data have {name!r}, which the model does not use. {suggest(name, known)}")
    for key, names in {"start": start, "fixed": fixed, "bounds": bounds, "constraints": constraints}.items():
        check_known(key, names, in_model, "a parameter of the model")
    for key, numbers in ("start", start), ("fixed", fixed):
        check_numbers(key, numbers.values(), list(numbers))
    if both := [name for name in fixed if name in constraints]:
        raise InputError(f"{listed(both)} cannot be both fixed and in constraints")
    for name, pair in bounds.items():
        check_bounds(name, pair, fixed.get(name, start.get(name)))
    for name, formula in derived.items():
        formula.require_arithmetic()
        if name in model.names:
            raise InputError(f"derived.{name} needs a name that the model does not use")
        check_known(f"derived.{name}", formula.names, in_model, "a parameter of the model")
    free = [name for name in in_model if name not in fixed]
    started = {*start, *constraints, *shape_arguments(model), *fractions(model)}
    unstarted = [name for name in free if name not in started]
    linear = linear_parameters(model, unstarted)
    if missing := [name for name in unstarted if name not in linear]:
        raise InputError(
            f"the model is not linear in {listed(missing)}, so start needs a value for "
            f"{'each' if len(missing) > 1 else 'it'}. The model's predictors are: "
            f"{listed(predictors) or 'none'}"
        )
    return list(dict.fromkeys([*start, *in_model]))


def shape_parameters(model: Formula) -> dict[str, Role]:
    """The names that are arguments of shapes, and what each is."""
    return {name: role for call in shapes_in(model) for role, name in named_arguments(call)}


def shape_arguments(model: Formula) -> dict[str, Formula]:
    """The names for which the data suggest a start, each with a shape's argument that has no other name."""
    arguments = [Formula(model.text, arg) for call in shapes_in(model) for arg in call.args[1:]]
    found: dict[str, Formula] = {}
    for argument in sorted(arguments, key=lambda each: each.column is None):
        if len(argument.names) == 1:
            found.setdefault(argument.names[0], argument)
    return found


def fractions(model: Formula) -> list[str]:
    """Each f of a model that has a shape times (1 − f)."""
    factors = [
        factor
        for each in in_order([model.root])
        if each.op == "*" and shapes_in(Formula(model.text, each))
        for factor in in_order(each.args)
    ]
    return [name for name in model.names if parse(f"1 - {quote(name)}").root in factors]


def histogram_variable(model: Formula, column: str | None) -> str:
    """The name by which a model calls what a histogram holds: the column's, that in its shapes, or x."""
    in_shapes = [call.args[0].value for call in shapes_in(model)]
    return column if column is not None and column in model.names else str([*in_shapes, "x"][0])


def check_edges(key: str, edges: Sequence[float]) -> None:
    if len(edges) < 2 or not all(-math.inf < a < b < math.inf for a, b in pairwise(edges)):
        raise InputError(f"{key} must be two or more finite numbers, each above the one before")


def linear_parameters(model: Formula, candidates: Iterable[str]) -> list[str]:
    """As many of the candidates, in order, as the model is jointly linear in."""
    linear: list[str] = []
    for name in candidates:
        if model.is_linear_in([*linear, name]):
            linear.append(name)
    return linear


def check_curve_data(
    y: Any,
    predictors: Mapping[str, Any],
    sigma: Any,
    covariance: Any,
    x_errors: Mapping[str, Any],
    has_constraints: bool,
) -> list[str]:
    """Checks a curve fit's points, and returns what messages call each. Errors may be one number for all."""
    check_curve_errors(sigma is not None, covariance is not None, bool(x_errors), has_constraints)
    check_known("an error on a predictor", x_errors, predictors, "a predictor")
    errors = {"sigma": sigma, **{f"sigma_{name}": column for name, column in x_errors.items()}}
    for key, column in {"y": y, **predictors}.items():
        check_list(key, column)
    errors = {key: [e] * len(y) if is_number(e) else e for key, e in errors.items() if e is not None}
    labels = [f"point {i + 1}" for i in range(len(y))]
    for key, column in {"y": y, **predictors, **errors}.items():
        check_length(key, column, len(y), "values of y")
        check_numbers(key, column, labels, positive=key == "sigma" and not x_errors)
    for key, column in errors.items():
        if x_errors and (smallest := min(zip(column, labels, strict=True)))[0] < 0:
            raise InputError(f"{key} is {smallest[0]:g} for {smallest[1]}, and must not be negative")
    if covariance is not None:
        check_covariance("covariance", covariance, labels)
    elif x_errors:
        check_numbers("every error", map(max, *errors.values()), labels, positive=True)
    return labels


def check_curve_errors(sigma: bool, covariance: bool, x_errors: bool, constraints: bool) -> None:
    """Checks which kinds of error are given together."""
    if sigma and covariance:
        raise InputError("give sigma or covariance, not both")
    if x_errors and not (sigma or covariance):
        raise InputError("errors on a predictor need sigma or covariance too; sigma may be 0 if y is exact")
    if constraints and not (sigma or covariance):
        raise InputError("constraints need sigma or covariance, which decide their weight against the points")
