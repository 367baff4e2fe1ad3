"""Formulas of a study's features, which may themselves be formulas of a file's columns."""

from collections.abc import Sequence
from contextlib import suppress

from mvaflow.errors import InputError
from mvaflow.formulas import Formula, parse
from mvaflow.formulas.graph import Node, fold, node


def of_features(text: str, features: Sequence[str]) -> Formula:
    """The formula, with each part that is a feature read as that feature's name; no other name may remain.

    With the features 'Jet_pt[0]' and 'met', 'Jet_pt[0] + met' is the sum of the two.
    """
    known: dict[Node, Node] = {}
    for feature in features:
        with suppress(InputError):  # A column's name need not be a formula.
            known[parse(feature).root] = node("name", value=feature)
    known |= {node("name", value=feature): node("name", value=feature) for feature in features}

    def replaced(part: Node, args: list[Node]) -> Node:
        return known.get(part) or node(part.op, *args, value=part.value)

    formula = Formula(text, fold([parse(text).root], replaced)[0])
    formula.require(features)
    formula.require_arithmetic()
    return formula
