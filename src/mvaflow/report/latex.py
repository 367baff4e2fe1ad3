"""Any text as LaTeX that needs no package, and that prints the text as it is."""

import re
import unicodedata

from mvaflow.report.marks import pieces
from mvaflow.tex import ACCENTS, COMMANDS, formula

_RARE = r"\mvaflowchar"
_RARE_DEFINITION = (
    "% Sets a rare character if the document's engine or font encoding has it, and otherwise a stand-in.\n"
    rf"\providecommand{{{_RARE}}}[2]{{\ifdefined\Umathchar#1"
    r"\else\ifnum\pdfstrcmp{\encodingdefault}{OT1}=0 #2"
    r"\else\ifcsname u8:\detokenize{#1}\endcsname#1\else#2\fi\fi\fi}%"
    "\n"
)
_IN_TEXT = {char: "\\" + char for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": "{}`",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "–": "--",
    "—": "---",
    "…": r"\ldots{}",
    "\N{NO-BREAK SPACE}": "~",
    **{char: char for char in "ßæÆœŒøØłŁ‘’“”"},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
}
_IN_MATH = {char: "\\" + name for char, name in COMMANDS.items()} | {
    "−": "-",
    "√": r"\surd",
    "°": r"{}^\circ",
    "′": "{}'",
    "½": r"\frac12",
    "ϒ": r"\Upsilon",
    "‖": r"\|",
}
_OVER = {mark: name for name, mark in ACCENTS.items()}
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
"""The letters with an accent that LaTeX's default fonts have."""


def latex_text(text: str) -> str:
    """Names marked as code get typewriter type, and formulas stay formulas."""
    return "".join(
        "$" + formula(piece).tex.replace(r"\text{", r"\textrm{") + "$"
        if kind == "tex"
        else rf"\texttt{{{_escaped(piece)}}}"
        if kind == "code"
        else _escaped(piece)
        for piece, kind in pieces(text)
    )


def latex_number(text: str) -> str:
    """A number or a measurement, as the page shows it."""
    text = re.sub(r"(?<=[\d)])e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", text)
    for plain, latex in ("±", r"\pm"), (",", "{,}"), ("%", r"\%"), ("inf", r"\infty"), ("−", "-"):
        text = text.replace(plain, latex)
    return f"${text}$"


def with_definitions(latex: str) -> str:
    """Puts in front what it needs."""
    return _RARE_DEFINITION * (_RARE in latex) + latex


def _escaped(text: str) -> str:
    characters = re.findall(f"(?s).[{''.join(_OVER)}]?", unicodedata.normalize("NFC", text))
    # Two hyphens or apostrophes in a row would become another sign.
    return "".join(
        _character(char) + "{}" * (char in "-'" and char == after)
        for char, after in zip(characters, [*characters[1:], ""], strict=False)
    )


def _character(char: str) -> str:
    if char in _IN_TEXT:
        return _IN_TEXT[char]
    if math := _math(char):
        return rf"\ensuremath{{{math}}}"
    if len(char) > 1:
        return _character(char[0])
    if unicodedata.category(char)[0] in "CZ":
        return " "
    apart = unicodedata.normalize("NFD", char)
    if char.isascii() or (char < "\u0180" and _ACCENTED.fullmatch(apart) and char not in "ĢģĶķĻļŅņŖŗ"):
        return char
    stand_in = apart[0] if apart[0].isascii() and apart[0].isalpha() else f"{{[}}U+{ord(char):04X}{{]}}"
    return f"{_RARE}{{{char}}}{{{stand_in}}}"


def _math(char: str) -> str:
    """Nothing if it is no mathematical sign."""

    def inner(base: str) -> str:
        return base if base.isascii() and (base.isalnum() or base in "+=()") else _IN_MATH.get(base, "")

    if len(char) > 1:
        return inner(char[0]) and rf"\{_OVER[char[1]]}{{{inner(char[0])}}}"
    sign = {"<super>": "^", "<sub>": "_"}.get(unicodedata.decomposition(char).split(" ")[0])
    if sign and (base := inner(unicodedata.normalize("NFKC", char))):
        return f"{{}}{sign}{{{base}}}"
    return _IN_MATH.get(char, "")
