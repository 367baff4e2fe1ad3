"""From a categorical feature's values, as any file has them, to their names and codes."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.events.columns import Column, is_text, text_column
from mvaflow.events.levels import EXACT, code_of
from mvaflow.events.readers.cells import to_number
from mvaflow.formulas.per_event import PerEvent

_WHOLE = re.compile(r"([+-]?)([0-9]+)(?:\.0*)?")
_LIKE_A_NAME = re.compile(r"[0-9]+[de][0-9]+", re.IGNORECASE)
"""Such as a hexadecimal address. Programs write an exponent with a sign, or after a decimal point."""


def name_of(text: str) -> str:
    """With no spare spaces, with one spelling for each integer, and empty for a missing value."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if whole := _WHOLE.fullmatch(text):  # Of any length, and with no detour through a real number.
        digits = whole[2].lstrip("0")
        return whole[1].strip("+") + digits if digits else "0"
    number = None if _LIKE_A_NAME.fullmatch(text) else to_number(text.upper())
    if isinstance(number, float) and math.isnan(number):
        return ""
    return str(int(number or 0)) if isinstance(number, int) or _is_exact(number) else text


def _is_exact(number: float | None) -> bool:
    return number is not None and abs(number) < EXACT and number == int(number)


def coded(
    result: PerEvent, sentinels: Sequence[float], locate: Callable[[int], str]
) -> tuple[FloatArray, Column]:
    """Each event's code, which is NaN for a missing value, and the names that occur.

    Those keep their leading zeros, so that the report can tell if 011 and 0011 became one value.
    """
    present = np.arange(len(result.values)) if result.missing is None else np.flatnonzero(~result.missing)
    distinct, index = np.unique(result.values[present], return_inverse=True)
    if distinct.dtype.kind == "f":
        is_whole = distinct == np.rint(distinct)
        is_exact = abs(distinct) < 2.0 ** (np.finfo(distinct.dtype).nmant + 1)
        if not (is_whole & is_exact).all():
            row = int((is_whole & is_exact)[index].argmin())
            cause = "but it must be text or an integer"
            if is_whole[index[row]]:
                cause = "which a real number cannot hold exactly. Store the column as text, or as integers "
                cause += "without gaps"
            raise InputError(
                f"{locate(int(present[row]))}: the categorical feature {result.formula.text} is "
                f"{distinct[index[row]]}, {cause}."
            )
    texts = [value.strip() if is_text(distinct) else str(int(value)) for value in distinct.tolist()]
    names = list(map(name_of, texts))
    own = np.array(list(map(code_of, names)))
    own[np.isin(own, sentinels)] = np.nan
    codes = np.full(len(result.values), np.nan)
    codes[present] = own[index]
    spelt = [text if text.isdecimal() else name for text, name in zip(texts, names, strict=True)]
    return codes, text_column([name for name, code in zip(spelt, own, strict=True) if not np.isnan(code)])
