"""Quantities of a constrained fit that are angles, or otherwise repeat."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.fitting.constrained.equations import Equations
from mvaflow.formulas import Formula, parse
from mvaflow.formulas.graph import in_order, node

_TURN = 2 * math.pi
_N_PROBES = 8


@dataclass(frozen=True)
class Period:
    length: float
    low: float | None = None
    """Where the range of values starts; None if no range is known."""

    def wrap(self, value: FloatArray) -> FloatArray:
        """The same value in the range."""
        return value if self.low is None else value - self.length * np.floor((value - self.low) / self.length)

    def shortest(self, difference: FloatArray) -> FloatArray:
        """The same difference, the short way round."""
        return difference - self.length * np.rint(difference / self.length)

    def shortest_formula(self, formula: Formula) -> Formula:
        turns = node("rint", node("/", formula.root, length := parse(repr(self.length)).root))
        return Formula(formula.text, node("-", formula.root, node("*", length, turns)))


def modulo_periods(constraint: Formula, periods: Mapping[str, Period]) -> Formula:
    """A constraint that only adds and subtracts its periodic quantities holds up to whole periods."""
    names = [name for name in constraint.names if name in periods]
    lengths = [periods[name].length for name in names]
    if not names or not math.isclose(min(lengths), max(lengths)):
        return constraint
    slopes = [constraint.derivative(name) for name in names]
    if all(not slope.names and float(slope.evaluate({})).is_integer() for slope in slopes):
        return periods[names[0]].shortest_formula(constraint)
    return constraint


@np.errstate(all="ignore")
def find_angles(
    constraints: Equations, y: FloatArray, start: FloatArray, constants: Mapping[str, FloatArray]
) -> dict[str, Period]:
    """The variables in which a full turn changes no constraint, though one radian does."""
    parts = in_order(formula.root for formula in constraints.formulas)
    turning = [part for part in parts if part.op in ("sin", "cos", "tan", "mod")]
    inside = {part.value for part in in_order(turning) if part.op == "name"}
    candidates = [j for j, name in enumerate(constraints.names) if name in inside]
    if not candidates:
        return {}
    # Start values such as 0 can hide a dependence, so the probes lie a little off them.
    z = np.concatenate([y, start + 0.3])
    events = np.flatnonzero(np.isfinite(sum([*z, *constants.values()])))[:_N_PROBES]
    z, constants = z[:, events], {name: column[events] for name, column in constants.items()}
    here, angles = constraints.values(z, constants), []
    for j in candidates:
        step = np.eye(len(z))[:, [j]]
        turned, moved = (
            np.nan_to_num(np.abs(constraints.values(z + size * step, constants) - here)).max(1, initial=0)
            for size in (_TURN, 1)
        )
        if moved.any() and (turned <= 1e-7 * moved).all():
            angles.append(j)
    period = Period(_TURN, _range_start(y[[j for j in angles if j < len(y)]]))
    return {constraints.names[j]: period for j in angles}


def _range_start(measured: FloatArray) -> float | None:
    """−π or 0, if the measured angles show which of the two usual ranges they keep to."""
    values, rounding = measured[np.isfinite(measured)], 1e-2
    low, high = values.min(initial=0), values.max(initial=0)
    if -math.pi - rounding <= low < 0 and high <= math.pi + rounding:
        return -math.pi
    return 0.0 if low == 0 and math.pi + rounding < high <= _TURN + rounding else None


def derived_angles(names: Sequence[str], formulas: Sequence[Formula]) -> dict[str, Period]:
    """Those of the formulas that are an atan2 or a delta_phi."""
    turn = parse("2*pi").root

    def is_angle(formula: Formula) -> bool:
        root = formula.root
        is_difference = root.op == "-" and root.args[0].op == "mod" and root.args[0].args[1] is turn
        return is_difference or root.op == "arctan2"

    return {name: Period(_TURN) for name, formula in zip(names, formulas, strict=True) if is_angle(formula)}
