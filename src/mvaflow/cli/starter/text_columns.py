"""Which columns of text can be categorical features."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.cli.starter.classes import Source
from mvaflow.cli.starter.words import suspicion
from mvaflow.errors import InputError
from mvaflow.events.columns import is_text
from mvaflow.events.names import reason_by_name
from mvaflow.events.rereading import all_entries
from mvaflow.events.selection import CutFlow
from mvaflow.formulas import parse, quote
from mvaflow.formulas.levels import as_level

_FEW_VALUES = 50
_ENOUGH_EVENTS = 10_000
_MOST_COLUMNS = 50
"""A file with more that are not plain numbers has lists, and to read them all would take long."""


def judge_text(signal: Source, background: Source, names: Sequence[str]) -> dict[str, str | None]:
    """For those of the columns that hold text: why it is no feature, or None."""
    verdicts = {}
    for name in names if len(names) <= _MOST_COLUMNS else ():
        with suppress(InputError):  # It holds something else, and stays left out.
            if len(one := _first_codes(signal, name)) and len(other := _first_codes(background, name)):
                verdicts[name] = reason_by_name(name) or suspicion(name) or _reason(one, other)
    return verdicts


def _first_codes(source: Source, name: str) -> FloatArray:
    """Empty unless it is text."""
    cuts, formula = (
        CutFlow([parse(source.selection)] if source.selection else []),
        as_level(parse(quote(name))),
    )
    codes = np.empty(0)
    with source.open(source.files[0]) as table:
        for rows in all_entries(table, (), [*cuts.cuts, formula]):
            if not is_text(rows.columns[name]) or len(codes) >= _ENOUGH_EVENTS:
                break
            rows = cuts.apply(rows)
            codes = np.append(codes, rows.take(np.arange(len(rows)) < _ENOUGH_EVENTS).floats(formula))
    return np.nan_to_num(codes, nan=np.inf)


def _reason(signal: FloatArray, background: FloatArray) -> str | None:
    n_values = len(np.union1d(signal, background))
    if n_values == 1:
        return "constant"
    if n_values > min(_FEW_VALUES, (len(signal) + len(background)) / 10):
        return "text with many values"
    shared = min(np.isin(signal, background).mean(), np.isin(background, signal).mean())
    return None if shared > 0.5 else "text that mostly tells the classes apart, like a label"
