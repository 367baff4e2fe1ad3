"""The constants and functions that a formula may use, in each of their spellings."""

_PI = "3.14159265358979323846264338327950288"
_E = "2.71828182845904523536028747135266250"

CONSTANTS: dict[str, str | bool] = {
    **dict.fromkeys(["pi", "np.pi", "numpy.pi", "math.pi", "M_PI"], _PI),
    **dict.fromkeys(["np.e", "numpy.e", "math.e"], _E),
    **dict.fromkeys(["True", "true", "kTRUE"], True),
    **dict.fromkeys(["False", "false", "kFALSE"], False),
}

PARTIALS: dict[str, tuple[str, ...]] = {
    "sqrt": ("0.5/f",),
    "cbrt": ("1/(3*f*f)",),
    "exp": ("f",),
    "expm1": ("exp(a)",),
    "log": ("1/a",),
    "log1p": ("1/(1 + a)",),
    "log2": ("1/(a*log(2))",),
    "log10": ("1/(a*log(10))",),
    "sin": ("cos(a)",),
    "cos": ("-sin(a)",),
    "tan": ("1 + f*f",),
    "arcsin": ("1/sqrt((1 - a)*(1 + a))",),
    "arccos": ("-1/sqrt((1 - a)*(1 + a))",),
    "arctan": ("1/(1 + a*a)",),
    "arctan2": ("b/(a*a + b*b)", "-a/(a*a + b*b)"),
    "sinh": ("cosh(a)",),
    "cosh": ("sinh(a)",),
    "tanh": ("(1/cosh(a))^2",),
    "arcsinh": ("1/hypot(1, a)",),
    "arccosh": ("1/sqrt((a - 1)*(a + 1))",),
    "arctanh": ("1/((1 - a)*(1 + a))",),
    "hypot": ("a/f", "b/f"),
    "erf": ("2/sqrt(pi)*exp(-a*a)",),
    "erfc": ("-2/sqrt(pi)*exp(-a*a)",),
    "gamma": ("f*polygamma(0, a)",),
    "lgamma": ("polygamma(0, a)",),
    "polygamma": ("0", "polygamma(a + 1, b)"),
    "abs": ("sign(a)",),
    "sign": ("0",),
    "floor": ("0",),
    "ceil": ("0",),
    "trunc": ("0",),
    "rint": ("0",),
    "mod": ("1", "-(a // b)"),
    "fmod": ("1", "-trunc(a/b)"),
    "minimum": ("a <= b", "a > b"),
    "maximum": ("a >= b", "a < b"),
}
"""Functions of numbers, with the derivative of f(a) or f(a, b) by each argument."""

SPECIAL_PARTIALS: dict[str, tuple[str, ...]] = {
    "faddeeva_real": ("2*(b*faddeeva_imag(a, b) - a*f)", "2*(a*faddeeva_imag(a, b) + b*f - 1/sqrt(pi))"),
    "faddeeva_imag": ("2*(1/sqrt(pi) - a*f - b*faddeeva_real(a, b))", "2*(b*f - a*faddeeva_real(a, b))"),
    "faddeeva_integral": ("faddeeva_real(a, b)", "-faddeeva_imag(a, b)"),
    "landau_derivative": ("0", "landau_derivative(a + 1, b)"),
    "exponential_moment": ("0", "exponential_moment(a + 1, b)"),
}
"""The same for the functions that only the shapes use."""

REDUCTIONS = frozenset({"sum", "count", "len", "min", "max", "mean", "any", "all", "argmin", "argmax"})
"""Functions that make one value of an event's list."""

QUANTITIES = ("mass", "pt", "eta", "phi", "energy", "mt", "px", "py", "pz", "momentum", "rapidity")
"""Functions that make a number of a four-vector."""

VECTOR_FUNCTIONS = {**dict.fromkeys(QUANTITIES, 1), "p4": 4, "p4_pxpypze": 4, "min_delta_r": 2, "clean": 3}
"""The functions that only serve four-vectors, with their numbers of arguments."""

LORENTZ_MEMBERS = ("fP.fX", "fP.fY", "fP.fZ", "fE")
"""The endings of the columns that hold px, py, pz and E of a TLorentzVector branch."""

LIST_OPERATIONS = frozenset(
    {*REDUCTIONS, "index", "slice", "take", "sort", "rank", "pair_member", "best_pair"}
)

ARITY = {
    **VECTOR_FUNCTIONS,
    **{name: len(partials) for name, partials in PARTIALS.items()},
    **dict.fromkeys(REDUCTIONS, 1),
    **{"pow": 2, "where": 3, "ismissing": 1, "fill": 2, "take": 2, "sort": 2, "rank": 1, "best_pair": 3},
}

DEFINITIONS: dict[str, dict[int, str]] = {
    "square": {1: "a^2"},
    "float": {1: "a*1.0"},
    "clip": {3: "min(max(a, b), c)"},
    "copysign": {2: "b >= 0 ? abs(a) : -abs(a)"},
    "degrees": {1: "a*180/pi"},
    "radians": {1: "a*pi/180"},
    "delta_phi": {2: "mod(a - b + pi, 2*pi) - pi"},
    "delta_r": {2: "delta_r(eta(a), phi(a), eta(b), phi(b))", 4: "hypot(a - c, delta_phi(b, d))"},
    "mt": {2: "2*sqrt(pt(a)*pt(b))*abs(sin((phi(a) - phi(b))/2))"},
    "p4_ptetaphie": {4: "p4_pxpypze(a*cos(c), a*sin(c), a*sinh(b), d)"},
    "sort": {1: "sort(a, a)"},
    "Min$": {1: "len(a) > 0 ? min(a) : 0"},
    "Max$": {1: "len(a) > 0 ? max(a) : 0"},
    "MinIf$": {2: "Min$(a[b != 0])"},
    "MaxIf$": {2: "Max$(a[b != 0])"},
    "TMath::Pi": {0: "pi"},
    "TMath::TwoPi": {0: "2*pi"},
    "TMath::PiOver2": {0: "pi/2"},
    "TMath::E": {0: "math.e"},
    "TMath::Gaus": {
        1: "TMath::Gaus(a, 0, 1)",
        2: "TMath::Gaus(a, b, 1)",
        3: "exp(-((a - b)/c)^2/2)",
        4: "TMath::Gaus(a, b, c)/(d ? sqrt(2*pi)*c : 1)",
    },
    "TMath::BreitWigner": {3: "c/(2*pi)/((a - b)^2 + c^2/4)"},
    "TVector2::Phi_mpi_pi": {1: "delta_phi(a, 0)"},
}
"""Functions that stand for a formula of their arguments a, b, c and d, by the number of arguments."""

_TMATH = "Abs Sqrt Exp Log Log2 Log10 Sin Cos Tan ASin ACos ATan ATan2 SinH CosH TanH ASinH ACosH ATanH"
_TMATH += " Hypot Erf Erfc Gamma Floor Ceil Min Max Power Sq IsNaN"
_SYNONYMS = {
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{"fabs": "abs", "power": "pow", "sq": "square", "tgamma": "gamma", "isnan": "ismissing"},
    **{"int": "trunc", "double": "float"},
    **{"Sum$": "sum", "Length$": "len", "Alt$": "fill"},
    **{"Sum": "sum", "Any": "any", "All": "all", "Take": "take"},
    **{"TMath::Nint": "rint", "TMath::LnGamma": "lgamma", "TMath::Sign": "copysign"},
}
_SYNONYMS |= {f"TMath::{name}": _SYNONYMS.get(name.lower(), name.lower()) for name in _TMATH.split()}
_NAMESPACES = ("np.", "numpy.", "math.", "std::", "ROOT::VecOps::")

FUNCTIONS = (*ARITY | DEFINITIONS, *_SYNONYMS)


def function_name(spelling: str) -> str:
    """The key in ARITY or DEFINITIONS of the function that `spelling` names, if it names one."""
    for namespace in _NAMESPACES:
        spelling = spelling.removeprefix(namespace)
    return _SYNONYMS.get(spelling, spelling)
