"""Checks of a constrained fit's quantities and equations, which need no NumPy either."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from mvaflow.errors import InputError
from mvaflow.fitting.checks import check_bounds, check_known, check_size, is_number
from mvaflow.formulas import Formula
from mvaflow.wording import listed


def check_constraints(
    equations: Sequence[Formula],
    measured: Collection[str],
    unmeasured: Collection[str],
    correlations: Iterable[Sequence[Any]],
    derived: Mapping[str, Formula],
) -> None:
    """What counting can show about a constrained fit."""
    if not measured or not equations:
        raise InputError("a constrained fit needs at least one measured quantity and one constraint")
    check_size(len(measured) + len(unmeasured))
    if both := [name for name in unmeasured if name in measured]:
        raise InputError(f"{listed(both)} cannot be both measured and unmeasured")
    for name, formula in derived.items():
        formula.require_arithmetic()
        if name in measured or name in unmeasured:
            raise InputError(f"derived.{name} needs a name that no measured or unmeasured quantity has")
    for equation in equations:
        equation.require_arithmetic()
        if not any(name in measured or name in unmeasured for name in equation.names):
            raise InputError(f"the constraint {equation.text!r} has no measured or unmeasured quantity in it")
    used = {name for equation in equations for name in equation.names}
    if "pi" in {*measured, *unmeasured} - used:
        raise InputError("in a formula, pi is 3.14159...; give the quantity pi another name")
    if unused := [name for name in unmeasured if name not in used]:
        raise InputError(f"nothing determines the unmeasured {listed(unused)}, which no constraint uses")
    if len(equations) < len(unmeasured):
        raise InputError(
            f"the unmeasured {listed(unmeasured)} need at least {len(unmeasured)} constraints to determine "
            f"them, and there are {len(equations)}"
        )
    pairs = set()
    for first, second, coefficient in correlations:
        check_known("correlations", (first, second), measured, "measured")
        if first == second or frozenset((first, second)) in pairs:
            raise InputError(f"correlations: {first} and {second} must differ, and be listed only once")
        pairs.add(frozenset((first, second)))
        if isinstance(coefficient, int | float) and not -1 < coefficient < 1:
            raise InputError(
                f"the correlation of {first} and {second} is {coefficient:g}, and must lie strictly between "
                "-1 and 1 for the covariance to be positive definite"
            )


def check_ranges(
    names: Collection[str],
    bounds: Mapping[str, Sequence[float | None]],
    periodic: Mapping[str, Sequence[float | None]],
) -> None:
    """Checks the bounds and the periods of a constrained fit's quantities."""
    for key, ranges in ("bounds", bounds), ("periodic", periodic):
        check_known(key, ranges, names, "a fitted quantity")
    for name, pair in bounds.items():
        check_bounds(name, pair, None)
    for name, pair in periodic.items():
        ends = [] if is_number(pair) else [end for end in pair if end is not None and math.isfinite(end)]
        if len(ends) != 2 or len(pair) != 2 or ends[0] >= ends[1]:
            raise InputError(f"periodic.{name} must be the range [low, high] of one period, such as [0, 360]")
        if name in bounds:
            raise InputError(f"{name} cannot be both periodic and in bounds")
