"""Formulas of a study's features, which may themselves be formulas of a file's columns."""

from collections.abc import Sequence
from contextlib import suppress

from mvaflow.errors import InputError
from mvaflow.formulas import Formula, parse
from mvaflow.formulas.graph import Node, fold, node


def of_features(text: str, features: Sequence[str], strict: bool = True) -> Formula:
    """The formula, with each part that is a feature read as that feature's name; no other name may remain.

    With the features 'Jet_pt[0]' and 'met', 'Jet_pt[0] + met' is the sum of the two. A stored model's
    formulas are not read `strict`ly: in their training, & and | joined conditions and never meant bits.
    """
    known: dict[Formula, str] = {}
    for feature in features:
        with suppress(InputError):  # A column's name need not be a formula.
            known[parse(feature, strict=False)] = feature
    formula = parse(text, strict=False).substitute(known)
    if not strict:
        formula = Formula(text, fold([formula.root], _as_logic)[0])
    formula.require(features)
    formula.require_arithmetic()
    return formula


def _as_logic(old: Node, args: list[Node]) -> Node:
    return node({"&": "and", "|": "or"}.get(old.op, old.op), *args, value=old.value)
