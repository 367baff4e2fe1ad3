"""The one exception that users are meant to see."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, the line or key, and the cause; no traceback is shown."""


EXPECTED = (InputError, OSError, MemoryError)
"""Failures that are no fault in the code."""


def suggest(name: str, known: Iterable[str], most: int = 12) -> str:
    """A sentence with the known names nearest to `name`, or with the known names if none is near."""
    names = list(known)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    near = get_close_matches(name.lower(), by_lower_case, n=3)
    if near:
        return "Did you mean " + " or ".join(repr(by_lower_case[match]) for match in near) + "?"
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return f"Known names: {', '.join(names[:most]) or 'none'}{more}."


def describe(error: BaseException) -> str:
    """Any failure as one message that names its cause."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory."
    if isinstance(error, OSError) and error.errno:
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{os.strerror(error.errno)}."
    return f"{type(error).__name__}: {error}"


@contextmanager
def one_message() -> Iterator[None]:
    """Ends the program on an expected failure, with its message and no traceback."""
    try:
        yield
    except EXPECTED as error:
        sys.exit(f"mvaflow: {describe(error)}")
