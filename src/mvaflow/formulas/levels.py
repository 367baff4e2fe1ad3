"""A categorical feature's formula lies within a node 'level', which gives the code of its value.

No user can write that node, and it is only ever the whole of a feature.
"""

from collections.abc import Iterable
from dataclasses import replace

from mvaflow.formulas.formula import Formula
from mvaflow.formulas.graph import in_order, node


def is_level(formula: Formula) -> bool:
    return formula.root.op == "level"


def level_columns(formulas: Iterable[Formula]) -> set[str]:
    """The columns that are categorical features as they stand, also those of a model within a formula."""
    parts = in_order([formula.root for formula in formulas])
    return {part.args[0].value for part in parts if part.op == "level" and part.args[0].op == "name"}


def as_level(formula: Formula, is_categorical: bool = True) -> Formula:
    return replace(formula, root=node("level", formula.root)) if is_categorical else formula


def value_of(formula: Formula) -> Formula:
    """The formula as the user wrote it."""
    return replace(formula, root=formula.root.args[0]) if is_level(formula) else formula
