"""Patterns such as DER_* among features and spectators, and the names that they leave out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from mvaflow.config.samples import EventOptions
from mvaflow.config.sources import feature_name, may_be_pattern
from mvaflow.errors import InputError, suggest
from mvaflow.events.names import reason_by_name
from mvaflow.events.readers import InputTable
from mvaflow.formulas import Formula, parse
from mvaflow.formulas.definitions import Definitions
from mvaflow.formulas.levels import as_level


@dataclass
class Expansion:
    formulas: dict[str, Formula] = field(default_factory=dict)
    """By name: a column's own, or else the formula's text. Definitions are not yet expanded in them."""
    matched: list[str] = field(default_factory=list)
    """The columns that only a pattern brought in."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Columns that a pattern matches, with the reason why they are not used."""


def _matches(text: str, table: InputTable, definitions: Definitions) -> list[str] | None:
    """The columns that a pattern matches, or None for a formula."""
    if not may_be_pattern(text):
        return None
    names = [name for name in table.columns if fnmatchcase(name, text)]
    names = names or [full for short, full in table.aliases.items() if fnmatchcase(short, text)]
    try:
        formula = definitions.parse(text)
    except InputError:
        if names:
            return names
        hint = suggest(text.strip("*?"), table.columns)
        raise InputError(f"The pattern {text} matches no column of {table.source}. {hint}") from None
    return names if names and not all(name in table for name in formula.names) else None


def expand(
    items: Sequence[str],
    table: InputTable,
    definitions: Definitions,
    reserved: Mapping[str, str],
    guess: bool,
) -> Expansion:
    """Replace patterns by the columns of plain numbers that they match, other than the `reserved` ones.

    With `guess`, columns that are named like identifiers or weights are left out too.
    """
    matches = {text: _matches(text, table, definitions) for text in items}
    named = {
        table.aliases.get(c, c)
        for text in items
        if matches[text] is None and (c := definitions.parse(text).column)
    }
    reserved = {table.aliases.get(name, name): reason for name, reason in reserved.items()}
    result = Expansion()
    for text, names in matches.items():
        if names is None:
            formula = parse(text)
            result.formulas[formula.column or text] = formula
        for name in names or []:
            if name in named or name in result.formulas:
                continue
            reason = reserved.get(name) or (reason_by_name(name) if guess else None)
            if reason or not table.is_plain(name):
                result.left_out[name] = reason or "text or lists"
            else:
                result.formulas[name] = Formula.of_name(name)
                result.matched.append(name)
    return result


def expand_spectators(study: EventOptions, table: InputTable, definitions: Definitions) -> Expansion:
    return expand(
        study.spectators, table, definitions, dict.fromkeys(study.features, "a feature"), guess=False
    )


def expand_features(study: EventOptions, table: InputTable, definitions: Definitions) -> Expansion:
    spectators = dict.fromkeys(expand_spectators(study, table, definitions).formulas, "a spectator")
    found = expand(study.features, table, definitions, spectators | study.reserved_columns(), guess=True)
    for name in map(feature_name, study.categorical):
        if name not in found.formulas:
            raise InputError(f"categorical: {name} is taken for a pattern. List the columns by name.")
        found.formulas[name] = as_level(found.formulas[name])
    return found


def present_spectators(study: EventOptions, table: InputTable, definitions: Definitions) -> list[str]:
    """Those whose columns the table has, and the patterns that match some."""

    def is_present(text: str) -> bool:
        try:
            formulas = expand([text], table, definitions, {}, guess=False).formulas
        except InputError:
            return False
        return all(
            name in table or (name in table.absent and name not in formula.required_names)
            for formula in map(definitions.expand, formulas.values())
            for name in formula.names
        )

    return list(filter(is_present, study.spectators))


def require_same_matches(first: list[str], first_source: str, other: list[str], other_source: str) -> None:
    for name in sorted(set(first) ^ set(other))[:1]:
        has, lacks = (first_source, other_source) if name in first else (other_source, first_source)
        raise InputError(
            f"The files' columns differ: a pattern matches the numbers in {name!r} of {has}, which {lacks} "
            "lacks. List the columns to use."
        )
