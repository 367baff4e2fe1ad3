"""A parsed formula."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from mvaflow.errors import InputError, suggest
from mvaflow.formulas.derivatives import differentiate, is_linear
from mvaflow.formulas.graph import ZERO, Node, fold, in_order, named, reached
from mvaflow.formulas.parser import read, read_equation
from mvaflow.formulas.tokens import excerpt, quote, tokenize
from mvaflow.formulas.vocabulary import LIST_OPERATIONS, VECTOR_FUNCTIONS

if TYPE_CHECKING:
    from mvaflow.arrays import FloatArray

_NEEDS_EVENTS = {
    **dict.fromkeys(LIST_OPERATIONS, "lists"),
    **dict.fromkeys(VECTOR_FUNCTIONS, "four-vectors"),
    "text": "quoted text",
    "<<": "bit shifts",
    ">>": "bit shifts",
}


_CONDITIONS = ("<", "<=", ">", ">=", "==", "!=", "and", "or", "not", "&", "|", "~", "ismissing")


def _need(part: Node) -> str | None:
    """For plain numbers, & and | only join conditions. Between others they could mean bits."""
    if part.op in ("&", "|"):
        ops = {arg.op for arg in part.args}
        return "bits" if "integer" in ops or ops.isdisjoint(_CONDITIONS) else None
    return _NEEDS_EVENTS.get(part.op)


@dataclass(frozen=True)
class Formula:
    """Made by `parse`. Two are equal if they differ only in spelling."""

    text: str = field(compare=False)
    root: Node = field(repr=False)
    shared: frozenset[Node] = field(default=frozenset(), compare=False, repr=False)
    """The parts, such as definitions, whose values are worth keeping for other formulas."""

    @classmethod
    def of_name(cls, name: str) -> Formula:
        """The column or parameter of this name, whatever characters that holds."""
        return cls(quote(name), named(name))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The columns or parameters that it uses, in order of appearance."""
        return tuple(n.value for n in in_order([self.root]) if n.op == "name")

    @cached_property
    def text_names(self) -> tuple[str, ...]:
        """The names that it compares with quoted text, or that are categorical features."""
        pairs = [n.args for n in in_order([self.root]) if n.op in ("==", "!=")]
        compared = [side for pair in pairs if "text" in (pair[0].op, pair[1].op) for side in pair]
        levels = [n.args[0] for n in in_order([self.root]) if n.op == "level" and n.args[0].op == "name"]
        return tuple(n.value for n in in_order(compared + levels) if n.op == "name")

    @cached_property
    def required_names(self) -> frozenset[str]:
        """The names that it uses other than as the first argument of `fill`, or within that."""
        required = {self.root}
        for current in reversed(in_order([self.root])):
            if current in required:
                required.update(current.args[current.op == "fill" :])
        return frozenset(n.value for n in required if n.op == "name")

    @cached_property
    def models(self) -> tuple[Node, ...]:
        """The parts that are a model's output, other than those that only another model needs."""
        outermost = reached(self.root, lambda part: part.op == "model")
        return tuple(n for n in in_order([self.root]) if n.op == "model" and n in outermost)

    @property
    def column(self) -> str | None:
        """The name, if the formula is nothing but a name."""
        return self.root.value if self.root.op == "name" else None

    @property
    def is_zero(self) -> bool:
        """Whether it is the literal 0, as is the derivative by a name that does not occur."""
        return self.root is ZERO

    def require(self, known: Collection[str]) -> None:
        """Raise unless all of its names are among `known`."""
        for name in self.names:
            if name not in known:
                names = dict.fromkeys(known)
                hint = suggest(name, names)
                if len(names) <= 30 and not hint.startswith("Known"):
                    hint += f" Known names: {', '.join(names)}."
                raise self.error(f"uses the unknown name {name!r}. {hint}")

    def require_quoted(self, names: Collection[str], what: str) -> None:
        """Raise if it spells one of the names in a way that is read as a number, as pi and 211 are."""
        for kind, word, _ in tokenize(self.text):
            if kind in ("name", "integer", "real") and word in names and quote(word) != word:
                raise self.error(
                    f"takes {word} as a number, but there is also a {what} of that name. For the {what}, "
                    f"write {quote(word)}, with the backticks and with the whole formula in quotes. For the "
                    "number, spell it in another way."
                )

    def require_arithmetic(self) -> None:
        """Raise if it needs what only events have: lists, four-vectors, text or bits."""
        if self.needs_events:
            raise self.error(f"uses {self.needs_events}, and only plain numbers are possible here")

    @cached_property
    def needs_events(self) -> str | None:
        """The first thing that it uses beyond plain numbers, in words."""
        return next(filter(None, map(_need, in_order([self.root]))), None)

    def evaluate(self, values: Mapping[str, Any]) -> FloatArray:
        """Its value; see `evaluate_all`."""
        return evaluate_all([self], values)[0]

    def derivative(self, name: str) -> Formula:
        """The exact partial derivative. That of a step, such as a comparison, is 0."""
        if name not in self._derivatives:
            self.require_arithmetic()
            self._derivatives[name] = Formula(f"d({self.text})/d{name}", differentiate(self.root, name))
        return self._derivatives[name]

    @cached_property
    def _derivatives(self) -> dict[str, Formula]:
        """A fit asks for each many times."""
        return {}

    def is_linear_in(self, names: Iterable[str]) -> bool:
        """Whether it is written as c₀ + Σ cᵢ·nameᵢ, with none of the names in any c."""
        return is_linear(self.root, set(names))

    def substitute(self, names: Mapping[Formula, str]) -> Formula:
        """With a name in place of each part that is one of the given formulas."""
        return self.replace({formula.root: named(name) for formula, name in names.items()})

    def replace(self, parts: Mapping[Node, Node]) -> Formula:
        """With other parts in place of the given ones, all at once."""
        (root,) = fold([self.root], lambda old, args: parts.get(old) or old.with_args(args))
        return Formula(self.text, root)

    def error(self, predicate: str) -> InputError:
        return InputError(f"the formula {excerpt(self.text)} {predicate}")


@lru_cache(maxsize=1024)
def parse(text: str, strict: bool = True) -> Formula:
    """The formula, in Python's or ROOT's spelling. It is never run as Python.

    A stored model's formulas are not read `strict`ly. They keep the meaning that they had in training, which
    is Python's, even where a user would be asked what is meant.
    """
    return Formula(text, read(text, strict=strict))


def parse_equation(text: str) -> Formula:
    """What vanishes where 'left == right' holds: left − right. Without an equals sign, right is 0."""
    return Formula(text, read_equation(text))


def evaluate_all(formulas: Sequence[Formula], values: Mapping[str, Any]) -> list[FloatArray]:
    """The formulas' values, with what they share computed once.

    The arithmetic is in float64, or in longdouble, constants included, if one of the values is. A result has
    the broadcast shape of the values that its own formula uses, and may be one of them and not a copy.
    NaN and infinities are returned without a warning.
    """
    from mvaflow.formulas.numeric import evaluate_graph

    for formula in formulas:
        formula.require_arithmetic()
        formula.require(values)
    return evaluate_graph([formula.root for formula in formulas], values)
