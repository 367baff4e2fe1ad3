"""Cuts a formula's text into numbers, names, quoted text and symbols."""

import math
import re
from typing import NamedTuple

from mvaflow.errors import InputError
from mvaflow.formulas.vocabulary import CONSTANTS

MAX_LENGTH = 50_000

_KEYWORDS = frozenset({"and", "or", "not", "if", "else", "in"})
_NAME = r"[^\W\d]\w*(?:(?:\.|::)[^\W\d]\w*)*\$?"
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_TOKEN = re.compile(
    rf"""(?P<integer>0[xX][0-9a-fA-F]+|0[bB][01]+|(?>{_DIGITS})(?![.eE]))(?:[uU]?[lL]{{0,2}})
    |(?P<real>(?:{_DIGITS}\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)[fF]?
    |(?P<name>{_NAME})
    |`(?P<quoted>(?:[^`]|``)+)`
    |(?P<text>'[^']*'|"[^"]*")
    |(?P<symbol>\*\*|//|<<|>>|<=|>=|==|!=|&&|\|\||[-+*/%^<>=!~&|?:,()\[\]])
    |(?P<space>\s+)""",
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: str
    """'integer', 'real', 'name', 'quoted', 'text' or 'end'; for a symbol or a keyword, its own text."""
    text: str
    position: int


def excerpt(text: str, position: int = 0) -> str:
    """A formula in quotes, for a message; of a long one, the part around `position`."""
    start = max(0, position - 60) if len(text) > 120 else 0
    return repr(("…" if start else "") + text[start : start + 120] + ("…" if len(text) > start + 120 else ""))


def syntax_error(text: str, position: int, cause: str) -> InputError:
    place = "at its end" if position >= len(text) else f"at character {position + 1}"
    return InputError(f"the formula {excerpt(text, position)}, {place}: {cause}")


def quote(name: str) -> str:
    """The formula that stands for the column `name`, whatever characters that holds."""
    plain = re.fullmatch(_NAME, name) and "$" not in name and name not in _KEYWORDS and name not in CONSTANTS
    return name if plain else "`" + name.replace("`", "``") + "`"


def tokenize(text: str) -> list[Token]:
    if len(text) > MAX_LENGTH:
        raise InputError(
            f"the formula {excerpt(text)} has {len(text):,} characters; the limit is {MAX_LENGTH:,}"
        )
    tokens = []
    position = 0
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None:
            raise syntax_error(text, position, _stray(text[position], text[position - 1 : position]))
        kind = str(match.lastgroup)
        word = match[kind]
        if kind in ("integer", "real") and (cause := _bad_number(kind, word)):
            raise syntax_error(text, position, cause)
        if kind == "symbol" or (kind == "name" and word in _KEYWORDS):
            kind = word
        if kind != "space":
            tokens.append(Token(kind, word.replace("``", "`") if kind == "quoted" else word, position))
        position = match.end()
    return [*tokens, Token("end", "", len(text))]


def _stray(character: str, previous: str) -> str:
    if character == "." and previous in ("]", ")"):
        return "there are no members or methods here. Use a function, as in mass(jets[0] + jets[1])"
    if character in "'\"`":
        return f"this {character} is never closed"
    return (
        f"{character!r} has no meaning here. If it is part of a column's name, put that name in `backticks`"
    )


def _bad_number(kind: str, word: str) -> str | None:
    if kind == "real":
        return None if math.isfinite(float(word)) else "this number is too large"
    if re.fullmatch("0[0-9_]*[1-9][0-9_]*", word[:40]):
        return "a leading zero makes a number octal in C++; leave it out"
    return "this integer is too large; write it as in 1e30" if len(word) > 80 else None
