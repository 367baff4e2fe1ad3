"""The shapes of a fit's model: densities of unit area in the range, and their integrals over bins.

A shape is expanded into plain operations, so its derivatives are exact like any formula's.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import comb
from typing import Literal

from mvaflow.formulas.formula import Formula
from mvaflow.formulas.graph import ZERO, Node, fold, in_order, named, node, total
from mvaflow.formulas.parser import read
from mvaflow.formulas.vocabulary import SPECIAL_PARTIALS

Role = Literal["position", "width", "slope", "alpha", "tail", "power", "end", "curvature", "term", "share"]
POSITIVE: tuple[Role, ...] = ("width", "tail", "power")

NODES, WEIGHTS = "the quadrature's nodes", "the quadrature's weights"
"""Names in an integrated model, for arrays of nodes × bins × 1. The variable itself stands for the edges."""

_MOST_COEFFICIENTS = 20


@dataclass(frozen=True)
class Shape:
    """Formulas of x, of the arguments, and of the range's ends `low` and `high`."""

    arguments: Mapping[str, Role]
    density: str
    primitive: tuple[str, ...]
    """Parts whose sum has `density` as its derivative. They are apart so that a far tail keeps its digits."""
    define: Mapping[str, str] = field(default_factory=dict)


def _exprel(a: str) -> str:
    """(eᵃ − 1)/a, with a series near 0, where the derivative of the quotient cancels."""
    return f"(abs({a}) < 1e-3 ? 1 + {a}*(1/2 + {a}*(1/6 + {a}*(1/24 + {a}/120))) : expm1({a})/{a})"


def _tail(side: str, beyond: str, alpha: str, n: str) -> dict[str, str]:
    """A Crystal Ball's power law over the Gaussian's value at the junction, and its area from there."""
    return {
        f"log_{side}": f"log1p({alpha}*({beyond})/{n})",
        f"a_{side}": f"(1 - {n})*log_{side}",
        f"area_{side}": f"exp(-{alpha}^2/2)*{n}/{alpha}*log_{side}*{_exprel(f'a_{side}')}",
    }


def _chebyshev(n: int) -> Shape:
    """1 + Σ cₖTₖ(u), for u from −1 to 1. ∫Tₖ = Tₖ₊₁/2(k + 1) − Tₖ₋₁/2(k − 1)."""
    define = {"T0": "1", "T1": "(2*x - low - high)/(high - low)"}
    define |= {f"T{k}": f"2*T1*T{k - 1} - T{k - 2}" for k in range(2, n + 2)}
    integrals = ["T1", "c1*T2/4"]
    integrals += [f"c{k}*(T{k + 1}/{2 * k + 2} - T{k - 1}/{2 * k - 2})" for k in range(2, n + 1)]
    return Shape(
        {f"c{k}": "term" for k in range(1, n + 1)},
        " + ".join(["1", *(f"c{k}*T{k}" for k in range(1, n + 1))]),
        (f"({' + '.join(integrals[: n + 1])})*(high - low)/2",),
        define,
    )


def _bernstein(n: int) -> Shape:
    """Σ cₖBₖ(u) of degree n − 1, for u from 0 to 1. ∫Bₖ is the sum of the later ones of degree n, over n."""

    def basis(k: int, degree: int) -> str:
        return f"({comb(degree, k)}*u^{k}*(1 - u)^{degree - k})"

    integrals = (f"c{k}*({' + '.join(basis(j, n) for j in range(k + 1, n + 1))})" for k in range(n))
    return Shape(
        {f"c{k}": "share" for k in range(n)},
        " + ".join(f"c{k}*{basis(k, n - 1)}" for k in range(n)),
        (f"({' + '.join(integrals)})*(high - low)/{n}",),
        {"u": "(x - low)/(high - low)"},
    )


_SERIES = "1 + a*(1/2 + a*(1/6 + a*(1/24 + a*(1/120 + a/720))))"
_FIXED = {
    "gauss": Shape(
        {"mu": "position", "sigma": "width"},
        "exp(-z^2)/sigma*(2/sqrt(2*pi))",
        ("side", "-side*erfc(side*z)"),
        {"z": "(x - mu)/(sqrt(2)*sigma)", "side": "z < 0 ? -1 : 1"},
    ),
    "exponential": Shape(
        {"slope": "slope"},
        "exp(a)",
        (f"abs(slope)*(high - low) < 0.01 ? d*({_SERIES}) : exp(a)/slope",),
        {"d": "x - (slope > 0 ? high : low)", "a": "slope*d"},
    ),
    "crystal_ball": Shape(
        {"mu": "position", "sigma": "width", "alpha": "alpha", "n": "power"},
        "exp(-core^2/2 - n*log_low)/sigma",
        ("side*(sqrt(pi/2)*erf(core/sqrt(2)) - area_low)",),
        {"side": "alpha < 0 ? -1 : 1", "size": "side*alpha", "z": "(x - mu)*(side/sigma)"}
        | {"core": "max(z, -size)", **_tail("low", "core - z", "size", "n")},
    ),
    "double_crystal_ball": Shape(
        {
            "mu": "position",
            "sigma": "width",
            "alpha_low": "tail",
            "n_low": "power",
            "alpha_high": "tail",
            "n_high": "power",
        },
        "exp(-core^2/2 - n_low*log_low - n_high*log_high)/sigma",
        ("sqrt(pi/2)*erf(core/sqrt(2)) - area_low + area_high",),
        {"z": "(x - mu)/sigma", "core": "min(max(z, -alpha_low), alpha_high)"}
        | _tail("low", "max(z, -alpha_low) - z", "alpha_low", "n_low")
        | _tail("high", "z - min(z, alpha_high)", "alpha_high", "n_high"),
    ),
    "breit_wigner": Shape(
        {"mass": "position", "width": "width"},
        "2/width/(1 + z^2)",
        ("arctan(z)",),
        {"z": "(x - mass)*(2/width)"},
    ),
    "voigt": Shape(
        {"mass": "position", "width": "width", "sigma": "width"},
        "faddeeva_real(a, b)/scale",
        ("faddeeva_integral(a, b)",),
        # The floor keeps the shape defined at sigma = 0, and changes it by a part in 10⁸.
        {"scale": "sqrt(2)*hypot(sigma, 3e-5*width)", "a": "(x - mass)/scale", "b": "width/2/scale"},
    ),
    "landau": Shape(
        {"mu": "position", "sigma": "width"},
        "landau_derivative(1, z)/sigma",
        ("landau_derivative(0, z)",),
        {"z": "(x - mu)/sigma"},
    ),
    "argus": Shape(
        {"end": "end", "c": "curvature"},
        "2*x/end^2*u^0.5*exp(c*u)",
        ("-u^1.5*exponential_moment(1.5, c*u)",),
        {"u": "max(1 - (x/end)^2, 0)"},
    ),
}
_POLYNOMIALS: dict[str, Callable[[int], Shape]] = {"chebyshev": _chebyshev, "bernstein": _bernstein}
SHAPES = (*_FIXED, *_POLYNOMIALS)


def shape_of(call: Node) -> Shape:
    return _FIXED.get(call.op) or _POLYNOMIALS[call.op](len(call.args) - 1)


def named_arguments(call: Node) -> list[tuple[Role, str]]:
    """Those of a shape's arguments that are plain names, each with its role."""
    pairs = zip(shape_of(call).arguments.values(), call.args[1:], strict=True)
    return [(role, arg.value) for role, arg in pairs if arg.op == "name"]


def shapes_in(model: Formula) -> list[Node]:
    return [each for each in in_order([model.root]) if each.op in SHAPES]


@lru_cache(maxsize=256)
def parse_model(text: str) -> Formula:
    """A formula in which shapes may occur. It can be evaluated once they are expanded."""
    model = Formula(text, read(text, strict=True, calls=SHAPES))
    for call in shapes_in(model):
        n = len(call.args) - 1
        if call.op in _FIXED and n != len(names := _FIXED[call.op].arguments):
            raise model.error(f"must call {call.op} as {call.op}(x, {', '.join(names)})")
        if call.op in _POLYNOMIALS and not (call.op == "bernstein") <= n <= _MOST_COEFFICIENTS:
            raise model.error(
                f"must give {call.op} its variable, and up to {_MOST_COEFFICIENTS} coefficients"
            )
        if call.args[0].op != "name" or call.args[0] in in_order(call.args[1:]):
            raise model.error(f"must give {call.op} a plain variable as its first argument, and as no other")
    return model


def _expand(call: Node, x: Node, ends: tuple[float, float], integrate: bool) -> Node:
    """The density at `x`, or its integral between successive values of `x`."""
    shape = shape_of(call)
    low, high = (node("real", value=repr(float(end))) for end in ends)

    def at(place: Node, texts: Sequence[str]) -> list[Node]:
        bound = {
            "x": place,
            "low": low,
            "high": high,
            **dict(zip(shape.arguments, call.args[1:], strict=True)),
        }
        for name, text in shape.define.items():
            bound[name] = read(text, bound, calls=SPECIAL_PARTIALS)
        return [read(text, bound, calls=SPECIAL_PARTIALS) for text in texts]

    pairs = zip(at(high, shape.primitive), at(low, shape.primitive), strict=True)
    area = total([node("-", upper, lower) for upper, lower in pairs])
    parts = [node("across", part) for part in at(x, shape.primitive)] if integrate else at(x, [shape.density])
    return node("/", total(parts), area)


def with_densities(model: Formula, ranges: Mapping[str, tuple[float, float]]) -> Formula:
    """The model with each shape as a density of unit area in its variable's range."""
    calls = shapes_in(model)
    return model.replace({c: _expand(c, c.args[0], ranges[c.args[0].value], False) for c in calls})


def integrated(model: Formula, variable: str, ends: tuple[float, float]) -> Formula:
    """The model's integral over each bin: exact for multiples of shapes, and by quadrature for the rest."""
    edges, nodes, weights = (named(name) for name in (variable, NODES, WEIGHTS))

    def visit(f: Node, args: list[tuple[Node, Node, bool]]) -> tuple[Node, Node, bool]:
        """f at the nodes, its integral, and whether it depends on the variable."""
        if f.op in SHAPES:
            return _expand(f, nodes, ends, False), _expand(f, edges, ends, True), True
        varies = [each[2] for each in args]
        if f is not edges and not any(varies):
            return f, node("*", f, node("across", edges)), False
        inside = nodes if f is edges else f.with_args(each[0] for each in args)
        if f.op in ("+", "-", "negative"):
            return inside, node(f.op, *(each[1] for each in args)), True
        if (f.op == "*" and not all(varies)) or (f.op == "/" and not varies[1]):
            return inside, node(f.op, *(each[1] if each[2] else each[0] for each in args)), True
        return inside, node("total", node("*", weights, inside)), True

    return Formula(model.text, fold([model.root], visit)[0][1])


def components(model: Formula) -> dict[str, Formula]:
    """The terms of the model's outermost sum that hold a shape, and then the rest, each by a name.

    A term that is proportional to a parameter of its own, its yield, has that parameter's name.
    """
    terms, waiting = [], [model.root]
    while waiting:
        if (each := waiting.pop()).op == "+":
            waiting += each.args[::-1]
        else:
            terms.append(Formula(model.text, each))
    by_name = {}
    for i, term in enumerate(term for term in terms if shapes_in(term)):
        others = {name for other in terms if other is not term for name in other.names}
        own = (name for name in term.names if name not in others and _is_proportional(term, name))
        by_name[next(own, f"term {i + 1}")] = term
    rest = [term.root for term in terms if not shapes_in(term)]
    return by_name | ({"the rest": Formula(model.text, total(rest))} if rest else {})


def _is_proportional(term: Formula, name: str) -> bool:
    def vanishes(f: Node, args: list[bool]) -> bool:
        if f.op in ("*", "/", "negative"):
            return args[0] or (f.op == "*" and args[1])
        return f is ZERO or (f.op == "name" and f.value == name)

    return term.is_linear_in([name]) and fold([term.root], vanishes)[0]


def yields(model: Formula) -> list[str]:
    """The yields, if the model is a sum of two or more terms that each have one; otherwise nothing."""
    names = list(components(model))
    return names if len(names) > 1 and set(names) <= set(model.names) else []
