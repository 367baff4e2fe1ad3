"""Systematic variations, as the formulas that take the place of the nominal ones."""

from collections.abc import Mapping

from mvaflow.config.samples import Variation
from mvaflow.errors import InputError, suggest
from mvaflow.formulas import Formula, parse
from mvaflow.formulas.graph import Node, fold, in_order, node


def varied_weight(variation: Variation, nominal: str) -> str | None:
    if variation.weight_factor:
        return f"({variation.weight or nominal}) * ({variation.weight_factor})"
    return variation.weight


def shifted_features(name: str, variation: Variation, features: Mapping[str, Formula]) -> dict[str, Formula]:
    """The features that change, with each shifted column or feature replaced wherever it occurs."""
    used = set(in_order(formula.root for formula in features.values()))
    shifts = {}
    for text, shifted in variation.features.items():
        original = (features.get(text) or parse(text)).root
        if original not in used:
            known = dict.fromkeys([*features, *(n for formula in features.values() for n in formula.names)])
            raise InputError(f"variations.{name}: no feature is or uses {text!r}. {suggest(text, known)}")
        shifts[original] = parse(shifted).root

    def replace(current: Node, args: list[Node]) -> Node:
        return shifts.get(current) or node(current.op, *args, value=current.value)

    roots = fold([formula.root for formula in features.values()], replace)
    return {
        feature: Formula(f"{formula.text} under the variation {name}", root)
        for (feature, formula), root in zip(features.items(), roots, strict=True)
        if root is not formula.root
    }
