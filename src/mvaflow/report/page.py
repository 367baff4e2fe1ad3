"""Assembles report.html, one file that needs no network, from stored sections and plots."""

import base64
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mvaflow.report.marks import pieces, plain_text
from mvaflow.tex import formula

_TEMPLATES = Path(__file__).parent / "templates"
_MEDIA_TYPES = {
    ".png": "image/png",
    ".pdf": "application/pdf",
    ".csv": "text/csv",
    ".tex": "application/x-tex",
}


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

    def embedded(self, name: str) -> str:
        """A stored file as a URL. A link to one downloads it without any script."""
        content = base64.b64encode(self.files[name].read_bytes()).decode()
        return f"data:{_MEDIA_TYPES[Path(name).suffix]};base64,{content}"


def render_page(title: str, config_name: str, studies: Sequence[ShownStudy | FailedStudy]) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # Most jobs render nothing.

    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "pieces": pieces,
        "formula": lambda source: formula(source).html,
        "plain": plain_text,
        "naming_column": _naming_column,
        "least_width": _least_width,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    command = shlex.join(["mvaflow", "run", config_name])
    return environment.get_template("report.html").render(title=title, command=command, studies=studies)


def _naming_column(table: Mapping[str, Any]) -> int:
    """The column that stays in view while a table scrolls: the first, unless a rank or a constant leads."""
    columns = [set(cells) for cells in zip(*table["rows"], strict=True)][:3]
    names = (
        i for i, cells in enumerate(columns) if len(cells) == len(table["rows"]) and not table["numeric"][i]
    )
    return next(names, next((i for i, cells in enumerate(columns) if len(cells) > 1), 0))


def _least_width(table: Mapping[str, Any], wrap_numbers: bool = False) -> int:
    """In characters. Paper cannot scroll, so a wide table is set in smaller type."""
    width = 0
    for numeric, head, *cells in zip(table["numeric"], table["columns"], *table["rows"], strict=True):
        unbroken = cells if numeric and not wrap_numbers else " ".join(cells).split()
        width += 2 + max((len(plain_text(each)) for each in [*head.split(), *unbroken]), default=0)
    return width
