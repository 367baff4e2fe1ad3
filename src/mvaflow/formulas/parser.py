"""Reads Python's and ROOT's spelling by precedence climbing, and refuses what the two read differently."""

from array import array
from collections.abc import Collection, Mapping
from functools import reduce
from typing import NamedTuple

from mvaflow.errors import InputError, suggest
from mvaflow.formulas.graph import ONE, ZERO, Node, in_order, integer, named, node
from mvaflow.formulas.tokens import Token, syntax_error, tokenize
from mvaflow.formulas.vocabulary import (
    ARITY,
    CONSTANTS,
    DEFINITIONS,
    FUNCTIONS,
    LORENTZ_MEMBERS,
    function_name,
)

MAX_NESTING = 128
"""Brackets that are open, and operators that wait for their right side, at any one place."""

_CHOICE, _OR, _AND, _NOT, _COMPARE, _BIT_OR, _BIT_AND, _SHIFT, _SUM, _PRODUCT, _SIGN, _POWER = range(12)
_PRECEDENCE = {
    **dict.fromkeys(["?", "if"], _CHOICE),
    **dict.fromkeys(["||", "or"], _OR),
    **dict.fromkeys(["&&", "and"], _AND),
    **dict.fromkeys(["<", "<=", ">", ">=", "==", "!=", "in", "not"], _COMPARE),
    **{"|": _BIT_OR, "&": _BIT_AND, "<<": _SHIFT, ">>": _SHIFT, "+": _SUM, "-": _SUM},
    **dict.fromkeys(["*", "/", "//", "%"], _PRODUCT),
    **dict.fromkeys(["**", "^"], _POWER),
}
_OPS = {"||": "or", "&&": "and", "**": "pow", "^": "pow"}
_CLOSING = {"(": ")", "[": "]"}


class _Term(NamedTuple):
    node: Node
    symbol: str = ""
    """The outermost operator as it was written, unless brackets enclose it."""


def read(
    text: str, bound: Mapping[str, Node] | None = None, strict: bool = False, calls: Collection[str] = ()
) -> Node:
    """The graph of a formula, in which the names in `bound` stand for those nodes.

    `calls` are further functions, whose arguments the caller checks.
    """
    parser = _Parser(text, bound or {}, strict, calls)
    result = parser.expression().node
    parser.expect("end")
    return result


def read_equation(text: str) -> Node:
    """Left minus right; without an equals sign, the left side alone."""
    parser = _Parser(text, {}, strict=True)
    result = parser.expression(_SUM).node
    if parser.accept("==") or parser.accept("="):
        result = node("-", result, parser.expression(_SUM).node)
    if parser.next.kind in _PRECEDENCE or parser.next.kind == "=":
        raise parser.error("an equation is 'left == right', with one equals sign and no inequality")
    parser.expect("end")
    return result


class _Parser:
    def __init__(
        self, text: str, bound: Mapping[str, Node], strict: bool, calls: Collection[str] = ()
    ) -> None:
        self.text, self.bound, self.strict, self.calls = text, bound, strict, calls
        self.ahead = tokenize(text)[::-1]
        self.depth = -1
        self.spelt_as_root = any(
            token.kind in ("&&", "||", "!", "?") or (token.kind == "name" and {"$", ":"} & set(token.text))
            for token in self.ahead
        )

    @property
    def next(self) -> Token:
        return self.ahead[-1]

    def error(self, cause: str, token: Token | None = None) -> InputError:
        return syntax_error(self.text, (token or self.next).position, cause)

    def dispute(self, cause: str, token: Token) -> None:
        if self.strict:
            raise self.error(cause, token)

    def accept(self, kind: str) -> Token | None:
        return self.ahead.pop() if self.next.kind == kind else None

    def expect(self, kind: str) -> None:
        if self.accept(kind):
            return
        if self.next.kind == "=":
            raise self.error("write == to compare")
        if self.next.kind in ("name", "quoted", "integer", "real", "text", "("):
            raise self.error(
                f"an operator is missing before {self.next.text!r}. Write * to multiply, "
                "and put a column's name in `backticks` if it has spaces or signs"
            )
        raise self.error(f"{self.next.text!r} is not expected" if kind == "end" else f"{kind!r} is missing")

    def expression(self, lowest: int = _CHOICE) -> _Term:
        """An operand and the operators after it whose precedence is at least `lowest`."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.error(f"it is nested more than {MAX_NESTING} levels deep")
        left = self.operand()
        while (precedence := _PRECEDENCE.get(self.next.kind, -1)) >= lowest:
            if precedence == _CHOICE:
                left = _Term(self.choice(left.node))
            elif precedence == _COMPARE:
                left = _Term(self.comparison(left))
            else:
                left = self.binary(left, precedence)
        self.depth -= 1
        return left

    def binary(self, left: _Term, precedence: int) -> _Term:
        token = self.ahead.pop()
        right = self.expression(_SIGN if precedence == _POWER else precedence + 1)
        if precedence == _POWER and right.symbol in ("^", "**"):
            raise self.error("Python and ROOT read a^b^c differently; write a^(b^c) or (a^b)^c", token)
        if precedence == _SHIFT and {_PRECEDENCE.get(term.symbol) for term in (left, right)} & {
            _SUM,
            _PRODUCT,
        }:
            raise self.error(
                "Python and ROOT order a shift differently; write a << (b + 1) or (a << b) + 1", token
            )
        if precedence == _SHIFT and left.symbol in ("<<", ">>"):
            self.dispute("TTree::Draw does the last shift first; write (a >> b) >> c", token)
        if left.symbol == "%" and token.kind in ("*", "/", "%"):
            first, last = f"(a % b) {token.kind} c", f"a % (b {token.kind} c)"
            self.dispute(f"TTree::Draw does % last; write {first} or {last}", token)
        if token.kind == "%" and right.node.op == "real" and not float(right.node.value).is_integer():
            self.dispute("TTree::Draw drops the fractions in a % b; write mod(a, b) or fmod(a, b)", token)
        if precedence in (_AND, _OR) and any(_is_quantity(term.node) for term in (left, right)):
            raise self.error(f"{token.text} joins conditions, as in n == 1 {token.text} n == 2", token)
        return _Term(node(_OPS.get(token.kind, token.kind), left.node, right.node), token.kind)

    def choice(self, left: Node) -> Node:
        """c ? a : b, or a if c else b. A run of them is a list of cases, and does not count as nesting."""
        cases = []
        while self.next.kind in ("?", "if"):
            if self.ahead.pop().kind == "?":
                cases.append((left, self.expression().node))
                self.expect(":")
            else:
                cases.append((self.expression(_OR).node, left))
                self.expect("else")
            left = self.expression(_OR).node
        return reduce(lambda otherwise, case: node("where", *case, otherwise), reversed(cases), left)

    def comparison(self, left: _Term) -> Node:
        tests, symbols = [], set()
        while _PRECEDENCE.get(self.next.kind) == _COMPARE:
            token = self.ahead.pop()
            if token.kind in ("in", "not"):
                right, test = _Term(ZERO), self.membership(left.node, token)
            else:
                right = self.expression(_COMPARE + 1)
                test = node(token.kind, left.node, right.node)
            if token.kind in ("==", "!=") and left.node is right.node and _has_names(left.node):
                self.dispute("a comparison with a missing value is unknown; write ismissing(x)", token)
            if {left.symbol, right.symbol} & {"&", "|"}:
                cause = "Python and C++ order & and | differently against a comparison"
                raise self.error(f"{cause}; write (a > 1) & (b < 2), or (flags & 4) != 0", token)
            if left.symbol in ("!", "~"):
                raise self.error("it is unclear what is negated; write !(a > b) or (!a) > b", token)
            tests.append(test)
            symbols.add(token.kind)
            is_range = symbols <= {"<", "<="} or symbols <= {">", ">="}
            if len(tests) > 1 and (self.spelt_as_root or not is_range):
                raise self.error(
                    "Python and ROOT read chained comparisons differently; write a < x && x < b", token
                )
            left = right
        return reduce(lambda a, b: node("and", a, b), tests)

    def membership(self, left: Node, token: Token) -> Node:
        if token.kind == "not":
            self.expect("in")
        options = self.arguments() if self.next.kind in _CLOSING else []
        if not options:
            raise self.error("'in' needs a list of values, as in n in [1, 2]", token)
        found = reduce(lambda a, b: node("or", a, b), [node("==", left, option) for option in options])
        return node("not", found) if token.kind == "not" else found

    def operand(self) -> _Term:
        if self.accept("not"):
            return _Term(node("not", self.expression(_NOT).node))
        if self.next.kind in ("+", "-", "!", "~"):
            sign = self.ahead.pop().kind
            inner, symbol = self.expression(_SIGN)
            if sign == "-":
                inner = integer(-inner.value) if inner.op == "integer" else node("negative", inner)
            if sign in "+-":
                return _Term(inner, symbol)
            return _Term(node("not" if sign == "!" else "~", inner), sign)
        result = self.atom()
        while self.accept("["):
            result = self.subscript(result)
        return _Term(result)

    def subscript(self, items: Node) -> Node:
        start = ZERO if self.next.kind == ":" else self.expression().node
        if colon := self.accept(":"):
            stop = integer(2**62) if self.next.kind == "]" else self.expression().node
            if {start.op, stop.op} != {"integer"}:
                raise self.error("the ends of a slice must be whole numbers, as in Jet_pt[:2]", colon)
        self.expect("]")
        return node("slice", items, start, stop) if colon else node("index", items, start)

    def atom(self) -> Node:
        token = self.ahead.pop()
        if token.kind == "(":
            inner = self.expression().node
            self.expect(")")
            return inner
        if token.kind == "integer":
            return integer(int(token.text, 0))
        if token.kind == "real" and self.text.startswith(("f", "F"), token.position + len(token.text)):
            self.single_precision(token)
        if token.kind in ("real", "text"):
            return node(token.kind, value=token.text.strip(token.text[0] if token.kind == "text" else ""))
        if token.kind == "quoted":
            return named(token.text)
        if token.kind != "name":
            raise self.error("a number, a name or '(' is missing", token)
        if self.next.kind == "(" and function_name(token.text) == "best_pair":
            return self.best_pair(token)
        if self.next.kind == "(":
            return self.call(token, self.arguments())
        if token.text.endswith("$"):
            raise self.error(f"{token.text} is not available as a variable", token)
        if isinstance(constant := CONSTANTS.get(token.text), bool):
            return node("not", ZERO if constant else ONE)
        return node("real", value=constant) if constant else self.bound.get(token.text, named(token.text))

    def single_precision(self, token: Token) -> None:
        (rounded,) = array("f", [float(token.text)])
        if rounded != float(token.text):
            self.dispute(f"in C++, {token.text}f is {rounded!r}; write that, or {token.text}", token)

    def arguments(self) -> list[Node]:
        closing = _CLOSING[self.ahead.pop().kind]
        found = []
        while self.next.kind != closing:
            found.append(self.expression().node)
            if not self.accept(","):
                break
        self.expect(closing)
        return found

    def best_pair(self, token: Token) -> Node:
        """best_pair(list, key, condition), where `first` and `second` stand for the members of each pair."""
        self.expect("(")
        items, outer = self.expression().node, self.bound
        first, second = (node("pair_member", items, value=place) for place in (0, 1))
        self.bound = {**outer, "first": first, "second": second}
        rest = []
        while self.accept(",") and self.next.kind != ")":
            rest.append(self.expression().node)
        self.bound = outer
        self.expect(")")
        if len(rest) not in (1, 2):
            example = "best_pair(jets, abs(mass(first + second) - 80.4))"
            raise self.error(f"best_pair takes a list, a key and perhaps a condition, as in {example}", token)
        return node("best_pair", first, second, *[*rest, ONE][:2])

    def call(self, token: Token, args: list[Node]) -> Node:
        name = function_name(token.text)
        if name.endswith(".size") and not args:
            return node("len", named(token.text.removesuffix(".size")))
        if name == "p4" and len(args) == 1 and args[0].op == "name":
            branch = args[0].value.rstrip(".")
            return node("p4_pxpypze", *(named(f"{branch}.{end}") for end in LORENTZ_MEMBERS))
        if name in ("min", "max") and len(args) > 1:
            return reduce(lambda a, b: node(f"{name}imum", a, b), args)
        if token.text == "sign" and len(args) == 1 and self.strict:
            return node(name, *args, value="disputed at 0")
        if len(args) == ARITY.get(name) or (args and name in self.calls):
            return node(name, *args)
        if definition := DEFINITIONS.get(name, {}).get(len(args)):
            return read(definition, dict(zip("abcd", args, strict=False)))
        if name == "round":
            raise self.error(
                "Python and C++ round halves differently; write rint(x) or floor(x + 0.5)", token
            )
        if name not in FUNCTIONS:
            raise self.error(
                f"{token.text} is not a known function. {suggest(token.text, [*FUNCTIONS, *self.calls], 27)}",
                token,
            )
        arities = [*DEFINITIONS.get(name, ()), *([ARITY[name]] if name in ARITY else [])]
        counts = " or ".join(map(str, sorted(arities)))
        raise self.error(
            f"{token.text} takes {counts} argument{'s' * (counts != '1')}, not {len(args)}", token
        )


def _has_names(root: Node) -> bool:
    return any(part.op == "name" for part in in_order([root]))


def _is_quantity(operand: Node) -> bool:
    return operand.op in ("real", "text") or (operand.op == "integer" and operand.value not in (0, 1))
