"""The one exception that users are meant to see."""

import errno
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, the line or key, and the cause; no traceback is shown."""


EXPECTED = (InputError, OSError, MemoryError)
"""Failures that are no fault in the code."""


_PASSING = {
    *(errno.EIO, errno.ESTALE, errno.EAGAIN, errno.EINTR, errno.EBUSY),  # The file system.
    *(errno.ENOMEM, errno.EMFILE, errno.ENFILE),  # The node.
    *(errno.ETIMEDOUT, errno.ENOTCONN, errno.ECONNRESET, errno.ECONNABORTED),  # The network.
    *(errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTDOWN, errno.EHOSTUNREACH),
}


def passing_cause(error: BaseException | None) -> BaseException | None:
    """The lack of memory or the I/O error behind a failure, if another attempt may not meet it.

    It looks through the whole chain, since to a reader of files any failure looks like a damaged file.
    """
    while error is not None:
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno in _PASSING):
            return error
        error = error.__cause__ or error.__context__
    return None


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
    error = passing_cause(error) or error
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory."
    if isinstance(error, OSError) and error.errno:
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{os.strerror(error.errno)}."
    return f"{type(error).__name__}: {error}"


@contextmanager
def blamed_on(what: object) -> Iterator[None]:
    """Starts the message of an `InputError` with what it is about, unless it starts so already."""
    try:
        yield
    except InputError as error:
        error.args = (f"{what}: {str(error).removeprefix(f'{what}: ')}",)
        raise


@contextmanager
def one_message() -> Iterator[None]:
    """Ends the program on an expected failure, with its message and no traceback."""
    try:
        yield
    except EXPECTED as error:
        sys.exit(f"mvaflow: {describe(error)}")
