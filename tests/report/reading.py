"""The report's text as its reader sees it, without the marks and the tags that set names in code type."""

import html
import re
from dataclasses import fields, replace

from mvaflow.report.blocks import Part, Section, Table, plain_text


def unmarked(shown):
    """A section, or any piece of one."""
    if isinstance(shown, str):
        return plain_text(shown)
    if isinstance(shown, list | tuple):
        return type(shown)(map(unmarked, shown))
    if isinstance(shown, Section | Part | Table):
        return replace(shown, **{each.name: unmarked(getattr(shown, each.name)) for each in fields(shown)})
    return shown


def page_text(results):
    page = re.sub("</?code>", "", (results / "report.html").read_text(encoding="utf-8"))
    return html.unescape(page).replace("\xa0", " ")
