"""A formula as a graph in which equal subexpressions are one node.

Sharing keeps a derivative within a constant factor of its formula's size. Nothing here recurses, so a
long sum, which is a deep graph, is no harder than a short one.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from threading import Lock
from typing import Any, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """Made by `node`, and compared by identity.

    The leaves are 'name', 'text', 'integer', and 'real', whose value is kept as its digits so that it can be
    read at any precision.
    """

    op: str
    args: tuple["Node", ...]
    value: Any

    def with_args(self, args: Iterable["Node"]) -> "Node":
        """The same operation on other arguments."""
        return node(self.op, *args, value=self.value)


_nodes: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()
_making = Lock()
"""Threads that read files side by side must not make two nodes for one subexpression."""


def node(op: str, *args: Node, value: Hashable = None) -> Node:
    with _making:
        return _nodes.setdefault((op, value, *map(id, args)), Node(op, args, value))


def integer(value: int) -> Node:
    return node("integer", value=value)


def named(name: str) -> Node:
    return node("name", value=name)


def total(parts: Iterable[Node]) -> Node:
    return reduce(lambda a, b: node("+", a, b), parts)


ZERO, ONE = integer(0), integer(1)


def in_order(roots: Iterable[Node]) -> list[Node]:
    """Each node once, after its arguments, from left to right."""
    done: dict[Node, None] = {}
    stack = list(roots)[::-1]
    while stack:
        if waiting := [arg for arg in stack[-1].args if arg not in done]:
            stack += waiting[::-1]
        else:
            done[stack.pop()] = None
    return list(done)


def reached(root: Node, stop: Callable[[Node], bool]) -> set[Node]:
    """The nodes on the way down from `root`, which ends at those where `stop` holds."""
    found, pending = {root}, [root]
    while pending:
        if not stop(current := pending.pop()):
            pending += set(current.args) - found
            found.update(current.args)
    return found


@lru_cache(maxsize=256)
def common_parts(roots: tuple[Node, ...]) -> frozenset[Node]:
    """The largest parts that several of the roots have."""
    n_users = Counter(part for root in roots for part in in_order([root]))
    largest = {arg for part in n_users for arg in part.args if n_users[arg] > n_users[part]}
    return frozenset(part for part in largest.union(roots) if n_users[part] > 1)


@lru_cache(maxsize=256)
def _schedule(roots: tuple[Node, ...]) -> list[tuple[Node, list[Node]]]:
    """The nodes in order, each with the nodes that it is the last to need."""
    spent: dict[Node, list[Node]] = {current: [] for current in in_order(roots)}
    last_use = {arg: current for current in spent for arg in current.args}
    for arg in last_use.keys() - set(roots):
        spent[last_use[arg]].append(arg)
    return list(spent.items())


def fold(roots: Sequence[Node], visit: Callable[[Node, list[T]], T]) -> list[T]:
    """`visit(node, its arguments' results)` for each root. A result is dropped after its last use."""
    results: dict[Node, T] = {}
    for current, spent in _schedule(tuple(roots)):
        results[current] = visit(current, [results[arg] for arg in current.args])
        for arg in spent:
            del results[arg]
    return [results[root] for root in roots]
