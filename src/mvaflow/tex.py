r"""The TeX that a label may hold, such as `$m_{\tau\tau}$`, and how it reads as plain text and as HTML.

Only what both Matplotlib and LaTeX without packages can set is accepted. What they are given is written anew
from the parsed formula, so a label can neither break a plot nor run a command in a paper.
"""

import html
import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from mvaflow.errors import suggest


def _pairs(table: str) -> dict[str, str]:
    return dict(entry.split(":", 1) for entry in table.split())


GREEK = _pairs("""
    alpha:α beta:β gamma:γ delta:δ epsilon:ϵ varepsilon:ε zeta:ζ eta:η theta:θ vartheta:ϑ iota:ι kappa:κ
    lambda:λ mu:μ nu:ν xi:ξ pi:π rho:ρ varrho:ϱ sigma:σ varsigma:ς tau:τ upsilon:υ phi:ϕ varphi:φ chi:χ psi:ψ
    omega:ω Gamma:Γ Delta:Δ Theta:Θ Lambda:Λ Xi:Ξ Pi:Π Sigma:Σ Upsilon:Υ Phi:Φ Psi:Ψ Omega:Ω
""")
SYMBOLS = GREEK | _pairs("""
    ell:ℓ hbar:ℏ infty:∞ partial:∂ nabla:∇ sum:∑ prod:∏ int:∫ pm:± mp:∓ times:× cdot:· oplus:⊕ otimes:⊗
    circ:∘ ast:∗ star:⋆ dagger:† prime:′ perp:⊥ parallel:∥ langle:⟨ rangle:⟩ ldots:… le:≤ leq:≤ ge:≥ geq:≥
    ne:≠ neq:≠ ll:≪ gg:≫ approx:≈ sim:∼ simeq:≃ equiv:≡ propto:∝ in:∈ rightarrow:→ to:→ leftarrow:←
    leftrightarrow:↔ uparrow:↑ downarrow:↓
""")
"""The character of each command. Of two names for one, Matplotlib knows the second."""
COMMANDS = {char: name for name, char in SYMBOLS.items()} | {"µ": "mu"}
_FUNCTIONS = ("ln", "log", "exp", "sin", "cos", "tan", "cot", "sinh", "cosh", "tanh", "arctan", "min", "max")
ACCENTS = _pairs("bar:\u0304 overline:\u0305 hat:\u0302 tilde:\u0303 dot:\u0307 vec:\u20d7")
_FONTS = ("mathrm", "mathit", "mathbf", "mathcal", "mathsf")
_SWITCHES = {r"\rm": "mathrm", r"\it": "mathit", r"\bf": "mathbf", r"\cal": "mathcal"}
_WORDS = ("text", "textrm", "mbox")
_SPACES = {r"\,": " ", r"\;": " ", r"\:": " ", "\\ ": " ", "~": " ", r"\quad": " ", r"\!": ""}
_KNOWN = ["\\" + name for name in (*SYMBOLS, *_FUNCTIONS, *ACCENTS, *_FONTS, *_WORDS, "frac", "sqrt")]
_RAISED = dict(zip("0123456789+−∘′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻°′", strict=True))
_LOWERED = dict(zip("0123456789", "₀₁₂₃₄₅₆₇₈₉", strict=True))
_MOST_NESTED = 8


class Formula(NamedTuple):
    tex: str
    text: str
    html: str


def split_label(label: str) -> list[str]:
    """A label's text and its formulas, which stand between $ signs, in turn. Bad TeX raises a ValueError."""
    if re.search(r"[\x00-\x1f\x85\u2028\u2029]", label):
        raise ValueError(
            r"it holds a control character. Put TeX in single quotes: between double ones, YAML reads the \t "
            r"of \tau as a tab"
        )
    pieces = re.split(r"(?<!\\)\$", label)
    if len(pieces) % 2 == 0:
        raise ValueError(r"a $ has no partner. For a dollar sign, write \$")
    texts = [re.sub(r"\\([$%&#_])", r"\1", piece) for piece in pieces]
    if any("\\" in text for text in texts[::2]):
        raise ValueError(r"a TeX command must stand between $ signs, as in $\tau$")
    for source in pieces[1::2]:
        formula(source)
    return [piece if i % 2 else texts[i] for i, piece in enumerate(pieces)]


@cache
def formula(tex: str) -> Formula:
    """Parses what stands between two $ signs."""
    tokens = re.findall(r"\\[A-Za-z]+|\\.|.", tex)[::-1]
    parsed = _sequence(tokens, "", 0)
    if tokens:
        raise ValueError("a } has no {")
    if not parsed.text.strip():
        raise ValueError("there is nothing between two $ signs")
    return parsed


def _joined(parts: Iterable[Formula]) -> Formula:
    return Formula(*map("".join, zip(Formula("", "", ""), *parts, strict=True)))


def _grouped(inner: Formula) -> Formula:
    return inner._replace(tex=f"{{{inner.tex}}}")


def _next(tokens: list[str]) -> str:
    """The token that comes next, which is left in place. Spaces mean nothing in a formula."""
    while tokens and tokens[-1] == " ":
        tokens.pop()
    return tokens[-1] if tokens else ""


def _sequence(tokens: list[str], font: str, depth: int) -> Formula:
    """Up to the end, or to a closing brace."""
    parts: list[Formula] = []
    scripts = ""
    while (token := _next(tokens)) not in ("", "}"):
        if token in _SWITCHES:
            font = _SWITCHES[tokens.pop()]
        elif token in ("_", "^"):
            if token in scripts:
                raise ValueError(f"a symbol has {token} twice. Put braces around what belongs together")
            parts += [Formula("{}", "", "")] * (not parts)
            parts.append(_script(tokens.pop(), _item(tokens, font, depth + 1, token)))
            scripts += token
        else:
            parts.append(_item(tokens, font, depth))
            scripts = ""
    return _joined(parts)


def _script(sign: str, of: Formula) -> Formula:
    small, tag = (_RAISED, "sup") if sign == "^" else (_LOWERED, "sub")
    is_small = set(of.text) <= small.keys()
    text = "".join(map(small.__getitem__, of.text)) if is_small else sign + _bracketed(of.text)
    return Formula(f"{sign}{{{of.tex}}}", text, f"<{tag}>{of.html}</{tag}>")


def _bracketed(text: str, shown: str | None = None) -> str:
    """`shown`, in brackets if its `text` has several terms."""
    shown = text if shown is None else shown
    return f"({shown})" if re.search(r".[-−+/ ,=].", text) else shown


def _item(tokens: list[str], font: str, depth: int, after: str = "") -> Formula:
    """One symbol, one group in braces, or one command with its arguments."""
    if depth > _MOST_NESTED:
        raise ValueError("the formula is nested too deeply for a label")
    if _next(tokens) in ("", "}", "_", "^"):
        raise ValueError(f"{after} needs something after it")
    token = tokens.pop()
    name = token[1:] if token[0] == "\\" else ""

    def argument(own_font: str = font) -> Formula:
        return _item(tokens, own_font, depth + 1, token)

    if token == "{":
        inner = _sequence(tokens, font, depth + (not after))
        if not tokens:
            raise ValueError("a { has no }")
        tokens.pop()
        if after and not inner.text:
            raise ValueError(f"{after} needs something after it")
        return inner if after else _grouped(inner)
    if name in _FONTS:
        return argument(name) if after else _grouped(argument(name))
    if name in ("left", "right"):
        return argument()
    if name in _WORDS:
        return _words(tokens, token)
    if name in ACCENTS:
        tex, text, shown = argument()
        accented = "".join(char + ACCENTS[name] * char.isalnum() for char in text)
        if name in ("bar", "overline"):
            return Formula(
                f"{token}{{{tex}}}", accented, f'<span style="text-decoration:overline">{shown}</span>'
            )
        return Formula(f"{token}{{{tex}}}", accented, f"<i>{html.escape(accented)}</i>")
    if name == "sqrt":
        if _next(tokens) == "[":
            raise ValueError(r"\sqrt takes no [...] in a label. Write a power, as in x^{1/3}")
        tex, text, shown = argument()
        return Formula(rf"\sqrt{{{tex}}}", "√" + _bracketed(text), "√" + _bracketed(text, shown))
    if name == "frac":
        top, bottom = argument(), argument()
        return Formula(
            rf"\frac{{{top.tex}}}{{{bottom.tex}}}",
            f"{_bracketed(top.text)}/{_bracketed(bottom.text)}",
            f"{_bracketed(top.text, top.html)}/{_bracketed(bottom.text, bottom.html)}",
        )
    return _symbol(token, font)


def _words(tokens: list[str], command: str) -> Formula:
    found = re.match(r"\{([A-Za-z0-9 .,:;()/+=-]+)\}", "".join(reversed(tokens)).lstrip())
    if not found:
        raise ValueError(f"{command} needs plain words in braces. Put any other text outside the $ signs")
    while tokens.pop() != "}":
        pass
    return Formula(rf"\text{{{found[1]}}}", found[1], found[1])


def _symbol(token: str, font: str) -> Formula:
    name = token[1:] if token[0] == "\\" else COMMANDS.get(token, "")
    if token in _SPACES:
        return Formula("\\ " if token == "~" else token + " " * name.isalpha(), *[_SPACES[token]] * 2)
    if name in _FUNCTIONS:
        return Formula(token + " ", name + "\N{THIN SPACE}", name + "\N{THIN SPACE}")
    if name in SYMBOLS:
        char = SYMBOLS[name]
        # LaTeX's \epsilon and \phi are rare characters, which many fonts lack.
        text = unicodedata.normalize("NFKC", char) if name in GREEK else char
        return Formula(
            rf"\{COMMANDS[char]} ", text, f"<i>{text}</i>" if name in GREEK and char.islower() else text
        )
    if name in ("%", "{", "}", "#", "_"):
        return Formula(token, name, name)
    if name:
        raise ValueError(f"a label cannot hold {token}. {suggest(token, _KNOWN)}")
    if token.isascii() and token.isalpha():
        tag = {"": "i", "mathit": "i", "mathcal": "i", "mathbf": "b"}.get(font)
        tex = rf"\{font}{{{token}}}" if font and (font != "mathcal" or token.isupper()) else token
        return Formula(tex, token, f"<{tag}>{token}</{tag}>" if tag else token)
    if token == "'":
        return Formula(r"{{}^{\prime }}", "′", "′")
    if token not in "0123456789+-−=<>/()[]|,.;:!*?":
        raise ValueError(f"a formula cannot hold {token}. Put it outside the $ signs")
    text = token.replace("-", "−")
    return Formula(token.replace("−", "-"), text, html.escape(text))
