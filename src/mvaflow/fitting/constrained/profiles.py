"""Profile intervals in a constrained fit, for many quantities and events at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.fitting.algebra import product, reciprocal, row_norms, transposed
from mvaflow.fitting.constrained.equations import Equations, Tangent
from mvaflow.fitting.constrained.problem import ConstrainedProblem
from mvaflow.fitting.constrained.solver import Fitted, fit_from
from mvaflow.fitting.drawn_ends import TIGHTNESS, drawn_ends, spread_of
from mvaflow.formulas import Formula, evaluate_all
from mvaflow.formulas.graph import ZERO, integer, named, node, total
from mvaflow.parallel import blocks

# No user's name can hold a backtick.
_CHOSEN, _CENTRE, _CHANGE = "`chosen", "`centre", "`change"


@dataclass(frozen=True)
class Profiles:
    """χ², minimised under the constraints with one of the `quantities` drawn to another value."""

    problem: ConstrainedProblem
    quantities: Sequence[int]

    @cached_property
    def _changes(self) -> Equations:
        """Each quantity less the centre."""
        formulas = []
        for j in self.quantities:
            formula = self.problem.formula(j)
            change = Formula(formula.text, node("-", formula.root, named(_CENTRE)))
            wraps = j in self.problem.periods and j >= len(self.problem.constraints.names)
            formulas.append(self.problem.periods[j].shortest_formula(change) if wraps else change)
        return Equations(tuple(formulas), self.problem.constraints.names)

    @cached_property
    def _drawn(self) -> ConstrainedProblem:
        """With a first measurement, of the change of a quantity that each event chooses."""
        problem, chosen = self.problem, named(_CHOSEN)
        terms = (
            node("where", node("==", chosen, integer(k)), change.root, ZERO)
            for k, change in enumerate(self._changes.formulas)
        )
        equation = node("-", total(terms), named(_CHANGE))
        variables = (_CHANGE, *problem.constraints.names)
        return replace(
            problem,
            constraints=Equations((*problem.constraints.formulas, Formula("profile", equation)), variables),
            derived=Equations(problem.derived.formulas, variables),
            names=(_CHANGE, *problem.names),
            pairs=problem.pairs + 1,
            bounds=tuple(replace(bound, quantity=bound.quantity + 1) for bound in problem.bounds),
            periods={},
            error_formulas={},
            curvature=False,
        )

    def _draw(
        self, part: ConstrainedProblem, z: FloatArray, chosen: IntArray, centre: FloatArray, pull: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The change and the variables, and χ² without the extra term. `pull` is its target and its width."""
        drawn = replace(
            self._drawn,
            y=np.vstack([pull[0], part.y]),
            errors=np.vstack([pull[1], part.errors]),
            coefficients=part.coefficients,
            start=part.start,
            constants={**part.constants, _CHOSEN: chosen.astype(float), _CENTRE: centre},
        )
        fitted = fit_from(drawn, np.vstack([pull[0], z]))
        fits = fitted.solutions
        return fits.z, np.where(fitted.converged, fits.chi2 - (fits.shift[0] / pull[1]) ** 2, np.nan)

    def _probes(self, fitted: Fitted) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Variables one standard deviation away, those of them that lower and raise each quantity most, and
        each quantity's spread there. Unlike the parabolic error, it does not vanish at an extremum."""
        problem, fits = fitted.problem, fitted.solutions
        root, n_measured = fits.root, fits.root.shape[1]
        rows = fitted.root[list(self.quantities)]
        steepest = product(root, transposed(rows * reciprocal(row_norms(rows))[:, None]))
        diagonal = root.sum(axis=1, keepdims=True) / np.sqrt(n_measured)
        tangent = Tangent(problem.constraints.linearise(fits.z, problem.constants)[1], problem.factor())
        steps = np.concatenate(
            [0 * diagonal, steepest, root, diagonal, *_flat_steps(fitted, tangent)], axis=1
        )
        z = _along_constraints(fitted, tangent, np.concatenate([steps, -steps], axis=1))
        changes = np.empty((len(rows), *z.shape[1:]))
        for k, (j, formula) in enumerate(zip(self.quantities, self._changes.formulas, strict=True)):
            values = self._changes.by_name(z, problem.constants)
            changes[k] = formula.evaluate(values | {_CENTRE: fitted.values[j]})
        spread = spread_of(transposed(np.nan_to_num(changes, posinf=0, neginf=0)))
        # A probe beyond a pole, or outside a formula's domain, is no start. Among equals, the null step wins.
        changes = np.where(np.abs(changes) <= 2 * spread[:, None], changes, 0)
        return z, np.array([changes.argmin(axis=1), changes.argmax(axis=1)]), spread

    @np.errstate(all="ignore")
    def intervals(self, fitted: Fitted) -> FloatArray:
        """The ends (2 × quantities × events) where χ² has risen by 1; infinite if open, NaN if lost."""
        problem, quantities = fitted.problem, list(self.quantities)
        values, signs = fitted.values[quantities], np.array([-1.0, 1.0])[:, None, None]
        if problem.is_parabola:
            return values + signs * fitted.errors[quantities]
        probes, best, spreads = self._probes(fitted)
        # What is left of a quantity that the constraints fix is rounding.
        movable = spreads > 1e-13 * np.abs(values)
        reach = np.where(movable, np.nan, 0) * np.ones(best.shape)
        places = np.argwhere(np.broadcast_to(movable & fitted.converged, best.shape))
        for block in blocks(len(places), problem.block_size):
            side, chosen, events = where = tuple(places[block].T)
            step = signs.ravel()[side] * spreads[chosen, events]
            starts, origin = probes[:, best[where], events], values[chosen, events]
            reach[where] = self._reach(fitted, events, chosen, origin, step, starts) * np.abs(step)
        for k, j in enumerate(quantities):
            if j in problem.periods:
                reach[:, k] = np.minimum(reach[:, k], problem.periods[j].length / 2)
        ends = values + signs * reach
        for bound in problem.bounds:
            if bound.quantity in quantities:
                k = quantities.index(bound.quantity)
                end = ends[int(bound.side == "upper"), k]
                end[np.abs(end - bound.value) <= 1e-6 * spreads[k]] = bound.value
        return ends

    def _reach(
        self,
        fitted: Fitted,
        events: IntArray,
        chosen: IntArray,
        centre: FloatArray,
        step: FloatArray,
        starts: FloatArray,
    ) -> FloatArray:
        def draw(t: FloatArray, live: IntArray) -> tuple[FloatArray, FloatArray]:
            pull = np.array([t * step[live], TIGHTNESS * np.abs(step[live])])
            z, chi2 = self._draw(
                fitted.problem.take(events[live]), starts[:, live], chosen[live], centre[live], pull
            )
            rise = chi2 - fitted.solutions.chi2[events[live]]
            starts[:, live] = np.where((rise < 1.5) & (z[0] / step[live] > 0.1), z[1:], starts[:, live])
            return z[0] / step[live], rise

        return drawn_ends(draw, len(events))

    @np.errstate(all="ignore")
    def covers(self, fitted: Fitted, truth: FloatArray) -> BoolArray:
        """For each quantity and event, whether the interval holds the value that it has in `truth`."""
        z, spreads = truth[: len(fitted.solutions.z)], self._probes(fitted)[2]
        covered = []
        for k, (j, spread) in enumerate(zip(self.quantities, spreads, strict=True)):
            pull = np.array([0 * spread, 1e-3 * spread])
            chi2 = self._draw(fitted.problem, z, np.full(len(spread), k), truth[j], pull)[1]
            covered.append((chi2 <= fitted.solutions.chi2 + 1) | (spread == 0))
        return np.array(covered)


def _along_constraints(fitted: Fitted, tangent: Tangent, steps: FloatArray) -> FloatArray:
    """Where steps (variables × steps × events) lead, once taken back onto the constraints."""
    problem, origin = fitted.problem, fitted.solutions.z[:, None]
    constants = {name: np.tile(column, steps.shape[1]) for name, column in problem.constants.items()}

    def missed(z: FloatArray) -> FloatArray:
        values = problem.constraints.values(z.reshape(len(z), -1), constants)
        return np.nan_to_num(values, posinf=0, neginf=0).reshape(-1, *z.shape[1:])

    # Where a slope nearly vanishes, a parabolic error is far too long, and misses by its square.
    misses = np.abs(missed(origin + steps)) * reciprocal(tangent.constraint_errors)[:, None]
    z = origin + steps / np.sqrt(np.maximum(misses.max(axis=0), 1))
    return z - product(tangent.responses()[1], missed(z))


def _flat_steps(fitted: Fitted, tangent: Tangent) -> Iterator[FloatArray]:
    """For a variable without a slope at its bound, such as m in m², a step that a constraint notices."""
    problem, z = fitted.problem, fitted.solutions.z
    equations, sizes = problem.constraints, np.geomspace(1e-30, 1e30, 200)
    flat = (fitted.at_bound & (fitted.errors == 0))[: len(z)]
    for j in np.flatnonzero(flat.any(axis=1)):
        moved = z[j] + np.array([1, -1])[:, None, None] * sizes[:, None]
        values = equations.by_name(z, problem.constants) | {equations.names[j]: moved}
        misses = zip(evaluate_all(equations.formulas, values), tangent.constraint_errors, strict=True)
        noticed = sum((np.abs(miss) > error for miss, error in misses), np.zeros(moved.shape)).any(axis=0)
        yield np.eye(len(z))[:, [j], None] * flat[j] * sizes[noticed.argmax(axis=0)]
