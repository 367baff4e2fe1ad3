"""Checks of a fit's inputs that need no NumPy, so that a study's options can make them too."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations
from typing import Any

from mvaflow.errors import InputError, suggest

MAX_PARAMETERS = 500

_LARGEST = 1e150
_ROUNDING = 1e-9


def is_number(value: Any) -> bool:
    """Whether `value` is one number, and not a list or an array of them."""
    return getattr(value, "ndim", None) == 0 or not hasattr(value, "__len__")


def check_length(key: str, entries: Collection[Any], n: int, counted: str) -> None:
    if is_number(entries):
        raise InputError(f"{key} must be a list, with an entry for each of the {n} {counted}")
    if len(entries) != n:
        raise InputError(f"{key} has {len(entries)} entries, but there are {n} {counted}")


def check_list(key: str, numbers: Any) -> None:
    if is_number(numbers) or getattr(numbers, "ndim", 1) != 1 or not len(numbers):
        raise InputError(f"{key} must be a list of one or more numbers")


def check_numbers(key: str, numbers: Iterable[float], labels: Sequence[str], positive: bool = False) -> None:
    for label, number in zip(labels, numbers, strict=True):
        if not math.isfinite(number):
            raise InputError(f"{key} is {float(number)} for {label}, where a finite number is needed")
        if positive and number <= 0:
            raise InputError(f"{key} is {number:g} for {label}, and must be above zero")
        if abs(number) > _LARGEST or (positive and number < 1 / _LARGEST):
            raise InputError(f"{key} is {number:g} for {label}, too extreme to be squared. Use other units")


def check_known(key: str, names: Iterable[str], known: Collection[str], kind: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"{key} names {name!r}, which is not {kind}. {suggest(name, known)}")


def check_size(n_parameters: int) -> None:
    if n_parameters > MAX_PARAMETERS:
        raise InputError(f"the fit has {n_parameters} parameters, and the limit is {MAX_PARAMETERS}")


def _check_symmetric(key: str, matrix: Any, labels: Sequence[str]) -> None:
    check_length(key, matrix, len(labels), "values")
    for i, row in enumerate(matrix):
        check_length(f"row {i + 1} of {key}", row, len(labels), "values")
        check_numbers(f"row {i + 1} of {key}", row, labels)
    rows = matrix.tolist() if hasattr(matrix, "tolist") else matrix
    sizes = [math.sqrt(abs(row[i])) for i, row in enumerate(rows)]
    for i, j in combinations(range(len(rows)), 2):
        if abs(rows[i][j] - rows[j][i]) > _ROUNDING * sizes[i] * sizes[j]:
            raise InputError(
                f"{key} is not symmetric: for {labels[i]} and {labels[j]} it has {rows[i][j]} in row {i + 1} "
                f"and {rows[j][i]} in row {j + 1}"
            )


def check_covariance(key: str, matrix: Any, labels: Sequence[str]) -> None:
    """All but positive definiteness, which shows when the matrix is factorised."""
    _check_symmetric(key, matrix, labels)
    check_numbers(f"the diagonal of {key}", (row[i] for i, row in enumerate(matrix)), labels, positive=True)


def check_correlation(key: str, correlation: Any, labels: Sequence[str]) -> None:
    """One coefficient for all pairs, or a matrix of them. It may be singular."""
    if is_number(correlation):
        if not -1 <= correlation <= 1:
            raise InputError(f"{key} is {correlation:g}, and must lie between -1 and 1")
        return
    _check_symmetric(key, correlation, labels)
    for i, row in enumerate(correlation):
        if abs(row[i] - 1) > _ROUNDING:
            raise InputError(f"{key} has {row[i]:g} on its diagonal for {labels[i]}, where 1 belongs")
        for label, coefficient in zip(labels, row, strict=True):
            if abs(coefficient) > 1 + _ROUNDING:
                raise InputError(f"{key} is {coefficient:g} for {labels[i]} and {label}, outside -1 to 1")


def check_bounds(name: str, pair: Sequence[float | None], value: float | None) -> None:
    if is_number(pair) or len(pair) != 2:
        raise InputError(f"bounds.{name} must be [lower, upper], with null for an open side")
    lower, upper = limits(pair)
    if not lower < upper:
        raise InputError(f"bounds.{name}: the lower bound {lower:g} must lie below the upper, {upper:g}")
    if value is not None and not lower <= value <= upper:
        raise InputError(f"{name} is given as {value:g}, outside its bounds [{lower:g}, {upper:g}]")


def limits(pair: Sequence[float | None]) -> tuple[float, float]:
    return -math.inf if pair[0] is None else pair[0], math.inf if pair[1] is None else pair[1]
