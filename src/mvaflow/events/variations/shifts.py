"""The formulas that take the place of a sample's nominal ones under a systematic shift."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mvaflow.config.variations import Shift
from mvaflow.errors import InputError
from mvaflow.events.candidates import ENTRIES, Candidates
from mvaflow.formulas import Formula, parse
from mvaflow.formulas.definitions import Definitions, unmarked
from mvaflow.formulas.graph import Node, fold, in_order, node
from mvaflow.formulas.levels import as_level, is_level, value_of
from mvaflow.formulas.sentinels import Sentinels, by_pattern, sentinels_of


@dataclass(frozen=True)
class EventFormulas:
    """What selects, weights and describes the events of one table."""

    cuts: Sequence[Formula]
    weight: Formula
    features: Mapping[str, Formula]
    spectators: Mapping[str, Formula] = field(default_factory=dict)
    candidates: Candidates = ENTRIES
    targets: Sequence[Formula] = ()

    def all(self) -> list[Formula]:
        """But for the spectators, which may be text."""
        return [*self.cuts, *self.candidates.formulas, self.weight, *self.features.values(), *self.targets]


def shifted(
    nominal: EventFormulas,
    shift: Shift,
    aliases: Mapping[str, str],
    definitions: Definitions,
    missing: Sentinels = (),
) -> tuple[EventFormulas, set[str]]:
    """The formulas with each shifted column or feature replaced wherever it occurs, and those that occur.

    A column counts under its full name and under any of the table's `aliases`. A shifted definition is
    replaced only where it is used by name, so that shifting `scale: 1` leaves every other 1 alone.
    """
    marked = Definitions(definitions.formulas, marked=shift.features)

    def in_full(current: Node, args: list[Node]) -> Node:
        value = aliases.get(current.value, current.value) if current.op == "name" else current.value
        return node(current.op, *args, value=value)

    named = {**nominal.spectators, **nominal.features}
    keys = fold([marked.parse(named[t].text if t in named else t).root for t in shift.features], in_full)
    texts, used = dict(zip(keys, shift.features, strict=True)), set()
    _refuse_shift_within_shift(texts, shift, definitions)
    parts = in_order(formula.root for formula in (*nominal.all(), *nominal.spectators.values()))
    missing = by_pattern(
        missing, *(part.value.predictor.inputs.missing for part in parts if part.op == "model")
    )

    def visit(current: Node, args: list[tuple[Node, Node]]) -> tuple[Node, Node]:
        """The node with full names, and what it becomes."""
        if (key := in_full(current, [full for full, _ in args])) in texts:
            used.add(texts[key])
            return key, _in_place_of(key, definitions.parse(shift.features[texts[key]]), missing)
        if current.op == "nominal":
            return key, unmarked(current)
        return key, current.with_args(new for _, new in args)

    weight = definitions.parse(shift.weight) if shift.weight else nominal.weight
    if shift.weight_factor:
        weight = definitions.parse(f"({weight.text}) * ({shift.weight_factor})")
    before = [weight, *nominal.cuts, *nominal.features.values(), *nominal.spectators.values()]
    before += [*nominal.targets, *nominal.candidates.formulas]
    weight, *after = (
        formula
        if root is value_of(formula).root
        else as_level(Formula(f"{formula.text} (shifted)", root, formula.shared), is_level(formula))
        for formula, (_, root) in zip(
            before, fold([marked.parse(f.text).root for f in before], visit), strict=True
        )
    )
    remaining = iter(after)
    cuts = [next(remaining) for _ in nominal.cuts]
    features = {name: next(remaining) for name in nominal.features}
    spectators = {name: next(remaining) for name in nominal.spectators}
    targets = [next(remaining) for _ in nominal.targets]
    candidates = nominal.candidates.with_formulas(remaining)
    return EventFormulas(cuts, weight, features, spectators, candidates, targets), used


def _in_place_of(key: Node, formula: Formula, missing: Sentinels) -> Node:
    """What takes the place of a column has the sentinels that the column has where it is used."""
    sentinels = set(sentinels_of(key.value, missing) if key.op == "name" else ())
    sentinels -= set(sentinels_of(formula.column, missing) if formula.column else ())
    return node("as_column", formula.root, value=key.value) if sentinels else formula.root


def _refuse_shift_within_shift(texts: Mapping[Node, str], shift: Shift, definitions: Definitions) -> None:
    """In `{raw: 1.02 * raw, cal: cal + 1}`, the second `cal` could be made of either `raw`."""
    for key, text in texts.items():
        uses_itself = text in definitions and text in parse(shift.features[text]).names
        if uses_itself and (inner := next(filter(None, map(texts.get, in_order(key.args))), None)):
            raise InputError(
                f"{text} is made of {inner}, and both are shifted. It is unclear whether {text} in "
                f"'{shift.features[text]}' has the shift of {inner}. Write that formula in columns, which "
                "have their nominal values there."
            )
