"""Named formulas. A name is replaced by its definition's graph, so what is left uses only columns."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from mvaflow.errors import InputError
from mvaflow.formulas.formula import Formula, parse
from mvaflow.formulas.graph import Node, fold, in_order, named, node

MAX_TERMS = 20_000
"""The names, numbers and operations of all definitions together. One that is used twice counts once."""


class Definitions:
    """Each definition can use those before it. The `marked` ones keep their names, in a node 'defined'."""

    def __init__(self, formulas: Mapping[str, Formula], marked: Collection[str] = ()) -> None:
        self.formulas = formulas
        self._meanings: dict[Node, Node] = {}
        for name, formula in formulas.items():
            root = formula.replace(self._meanings).root
            self._meanings[named(name)] = node("defined", root, value=name) if name in marked else root
        self._shared = frozenset(self._meanings.values())
        if len(in_order(self._shared)) > MAX_TERMS:
            raise InputError(f"the definitions have more than {MAX_TERMS:,} terms in all")

    def __contains__(self, name: str) -> bool:
        return name in self.formulas

    def expand(self, formula: Formula) -> Formula:
        """With the same text, for messages."""
        if not self._meanings:
            return formula
        return replace(formula.replace(self._meanings), shared=self._shared | formula.shared)

    def parse(self, text: str, strict: bool = True) -> Formula:
        return self.expand(parse(text, strict))


def unmarked(root: Node) -> Node:
    def visit(old: Node, args: list[Node]) -> Node:
        return args[0] if old.op == "defined" else old.with_args(args)

    return fold([root], visit)[0]


def needed(definitions: Mapping[str, object], names: Iterable[str]) -> list[str]:
    """Those behind `names`, in order. One that is no text is a model, which may use any before it."""
    wanted = set(names)
    order = list(definitions)
    for i, name in reversed(list(enumerate(order))):
        if name in wanted:
            text = definitions[name]
            wanted.update(parse(text, strict=False).names if isinstance(text, str) else order[:i])
    return [name for name in order if name in wanted]
