"""A categorical feature's formula lies within a node 'level', which gives the code of its value.

No user can write that node, and it is only ever the whole of a feature.
"""

from dataclasses import replace

from mvaflow.formulas.formula import Formula
from mvaflow.formulas.graph import node


def is_level(formula: Formula) -> bool:
    return formula.root.op == "level"


def as_level(formula: Formula, is_categorical: bool = True) -> Formula:
    return replace(formula, root=node("level", formula.root)) if is_categorical else formula


def value_of(formula: Formula) -> Formula:
    """The formula as the user wrote it."""
    return replace(formula, root=formula.root.args[0]) if is_level(formula) else formula
