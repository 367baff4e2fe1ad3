"""Assembles report.html, one file that needs no network, from stored sections and plots."""

import base64
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup

from mvaflow.report.marks import pieces
from mvaflow.tex import formula

_TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class FailedStudy:
    name: str
    failure: str

    @property
    def title(self) -> str:
        return self.name


@dataclass(frozen=True)
class ShownStudy:
    name: str
    title: str
    kind: str
    section: Mapping[str, Any]
    """Its section.json."""
    files: Mapping[str, Path]
    """Stored files, by their names under results/<study>/."""
    version: str
    settings: Mapping[str, Any]
    inputs: Mapping[str, str]
    """The digest of each of the user's files."""
    libraries: Mapping[str, str]
    config: str
    failure: None = None

    def image(self, plot: str) -> str:
        content = self.files[f"plots/{plot}.png"].read_bytes()
        return "data:image/png;base64," + base64.b64encode(content).decode()


def _prose(text: str) -> Markup:
    return Markup(str(_marked(text)).replace(" ± ", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}"))


def _marked(text: str) -> Markup:
    return Markup().join(
        Markup(formula(piece).html)
        if kind == "tex"
        else Markup("<code>{}</code>").format(piece)
        if kind == "code"
        else piece
        for piece, kind in pieces(text)
    )


def render_page(title: str, config_name: str, studies: Sequence[ShownStudy | FailedStudy]) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # Most jobs render nothing.

    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": _prose, "marked": _marked}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    command = shlex.join(["mvaflow", "run", config_name])
    return environment.get_template("report.html").render(title=title, command=command, studies=studies)
