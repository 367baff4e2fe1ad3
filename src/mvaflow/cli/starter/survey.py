"""What the columns are for, judged from the first events of each class."""

from dataclasses import dataclass, replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.cli.starter.classes import Source
from mvaflow.cli.starter.objects import propose
from mvaflow.cli.starter.text_columns import judge_text
from mvaflow.cli.starter.words import suspicion
from mvaflow.errors import InputError
from mvaflow.events.leaks import reason_by_values, separation
from mvaflow.events.names import (
    GENERATOR_WEIGHT,
    PLAIN_WEIGHT,
    is_event_number,
    is_run_number,
    reason_by_name,
)
from mvaflow.events.rows import Rows, columns_needed
from mvaflow.events.sample import Events
from mvaflow.events.selection import CutFlow
from mvaflow.formulas import Formula, parse, quote
from mvaflow.formulas.definitions import Definitions

_ENOUGH_VALUES = 2**23
_NOT_PLAIN = "text or lists"
_SENTINELS = (-99999, -9999, -999, -99, 999, 9999, 99999)


@dataclass(frozen=True)
class Survey:
    features: list[str]
    """As formulas."""
    left_out: dict[str, str]
    weight: str | None
    missing: list[int] | dict[str, list[int]]
    """By column, if one of the values is a real one in some other column."""
    event_id: list[str]
    """Given only where a collision has several rows."""
    define: dict[str, str]
    categorical: list[str]
    """Those of the features that are text."""


def _first_events(source: Source, names: list[str], formulas: list[Formula]) -> FloatArray:
    """The named columns, and then the formulas' values."""
    cuts = CutFlow([parse(source.selection)] if source.selection else [])
    needed, text = columns_needed([*cuts.cuts, *formulas])
    parts: list[FloatArray] = []
    wanted = max(1000, _ENOUGH_VALUES // (len(names) + len(formulas)))
    with source.open(source.files[0]) as table:
        for chunk in table.chunks([*names, *needed], text):
            rows = cuts.apply(Rows.of_chunk(chunk, table))
            values = [*(rows.columns[name] for name in names), *map(rows.floats, formulas)]
            parts.append(np.array([column[:wanted] for column in values], float).T)
            if (wanted := wanted - len(rows)) <= 0:
                break
    cuts.require_events("init", table.source)
    return np.concatenate(parts)


def _shared_numbers(signal: Source, background: Source) -> tuple[list[str], dict[str, str]]:
    """The columns of plain numbers that all files have, and why the others are of no use."""
    listings, unnamed = [], set()
    for source in (signal, background):
        for path in source.files:
            with source.open(path) as table:
                listings.append({name: table.is_plain(name) for name in table.columns})
                unnamed |= set() if table.has_names else {len(table.columns)}
    if len(unnamed) > 1:
        raise InputError(f"The files' columns differ: some have {min(unnamed)}, and some {max(unnamed)}.")
    left_out = dict.fromkeys(parse(signal.selection).names if signal.selection else (), "the class label")
    names = dict.fromkeys(name for listing in listings for name in listing)
    for name in names:
        if not all(name in listing for listing in listings):
            left_out.setdefault(name, "not in all files")
        elif not all(listing[name] for listing in listings):
            left_out.setdefault(name, _NOT_PLAIN)
    return [name for name in names if name not in left_out], left_out


def _is_sentinel(value: int, column: FloatArray) -> bool:
    """It recurs, beyond all other values and well apart from them."""
    others = column[np.isfinite(column) & (column != value)] * np.sign(value)
    if np.count_nonzero(column == value) < 2 or not len(others):
        return False
    return bool(others.max() < 0.9 * abs(value))


def _mask_sentinels(x: FloatArray, names: list[str]) -> list[int] | dict[str, list[int]]:
    """Puts NaN in their place, and returns the option `missing`."""
    found = {}
    for name, column in zip(names, x.T, strict=True):
        if values := [value for value in _SENTINELS if _is_sentinel(value, column)]:
            found[name] = values
            column[np.isin(column, values)] = np.nan
    everywhere = [value for value in _SENTINELS if any(value in values for values in found.values())]
    # Even a value that occurs only once is a sentinel, if it lies as far out as in the other columns.
    left = [(value, column) for value in everywhere for column in x.T if value in column]
    is_bare = all(_is_sentinel(value, np.append(column, value)) for value, column in left)
    return everywhere if is_bare else found


def _weight(names: list[str], classes: list[FloatArray], of_format: str | None) -> str | None:
    plain, generator = (filter(pattern.fullmatch, names) for pattern in (PLAIN_WEIGHT, GENERATOR_WEIGHT))
    for name in filter(None, [*plain, of_format, *generator]):
        if all(0 < part[:, names.index(name)].sum() < np.inf for part in classes):
            return name
    return None


def _event_id(names: list[str], classes: list[FloatArray]) -> list[str]:
    run, event = list(filter(is_run_number, names)), list(filter(is_event_number, names))[:1]
    if not event:
        return []
    ids = [part[:, [names.index(name) for name in run + event]] for part in classes]
    rows_per_event = max(len(rows) / len(np.unique(rows, axis=0)) for rows in ids)
    return run + event if 1 < rows_per_event < 100 and all(np.isfinite(rows).all() for rows in ids) else []


def _reason(events: Events, j: int) -> str | None:
    name, column = events.features[j], events.x[:, j]
    if reason := reason_by_name(name) or suspicion(name):
        return reason
    if np.isinf(column).any():
        return "infinite values"
    if len(np.unique(column)) == 1:
        return "constant"
    if reason := reason_by_values(events, j, has_target=False, in_selection=False):
        return reason
    return "a perfect separation of the classes" if separation(events, j) else None


def _with_entries(source: Source) -> Source:
    """Without the files in which a skim left nothing, unless that is all of them."""
    files = []
    for path in source.files:
        with source.open(path) as table:
            files += [path] * (table.n_rows != 0)
    return replace(source, files=files or source.files)


def _is_rare(classes: list[FloatArray], j: int) -> bool:
    """Whether too few events have the object for a model to learn from it."""
    present = [np.isfinite(part[:, j]) for part in classes]
    return min(has.sum() for has in present) < 10 or max(has.mean() for has in present) < 0.1


def survey(signal: Source, background: Source) -> Survey:
    signal, background = _with_entries(signal), _with_entries(background)
    plain, left_out = _shared_numbers(signal, background)
    objects = propose(plain, {name for name, reason in left_out.items() if reason == _NOT_PLAIN})
    left_out |= objects.left_out
    plain = [name for name in plain if name not in left_out]
    texts = [*objects.features, *(text for text in [objects.weight] if text and text not in plain)]
    if not (names := plain + texts):
        raise InputError("The files share no column that holds one number for each event.")
    definitions = Definitions({name: parse(text) for name, text in objects.define.items()})
    formulas = {text: definitions.parse(text) for text in texts}
    classes = [_first_events(source, plain, list(formulas.values())) for source in (signal, background)]
    weight, event_id = _weight(names, classes, objects.weight), _event_id(names, classes)
    x = np.asfortranarray(np.concatenate(classes))
    y = np.repeat([1, 0], [len(part) for part in classes])
    weights = x[:, names.index(weight)].copy() if weight else np.ones(len(x))
    missing = _mask_sentinels(x[:, : len(plain)], plain)
    events = Events(tuple(names), x, y, weights, 1 - y, ("signal", "background"))
    for j, name in enumerate(names):
        if name in objects.features and _is_rare(classes, j):
            left_out[name] = "few events have it"
        elif reason := "the weight" if name == weight else _reason(events, j):
            left_out[name] = reason
    written = {name: name for name in texts} | {name: quote(name) for name in plain}
    others = [name for name, reason in left_out.items() if reason == _NOT_PLAIN]
    categorical = []
    for name, why_not in judge_text(signal, background, others).items():
        if why_not:
            left_out[name] = why_not
        else:
            del left_out[name]
            written[name] = quote(name)
            categorical.append(quote(name))
    if not (features := [text for name, text in written.items() if name not in left_out]):
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(left_out.items())[:12])
        raise InputError(f"No column can be a feature ({reasons}).")
    used = {name for text in features for name in parse(text).names}
    for text in formulas.keys() & {*features, weight}:
        for name in formulas[text].names:
            left_out.pop(name, None)
    define = {name: text for name, text in objects.define.items() if name in used}
    return Survey(
        features,
        left_out,
        weight and written[weight],
        missing,
        list(map(quote, event_id)),
        define,
        categorical,
    )
