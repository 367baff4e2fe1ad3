"""What a run prints at its end: each study's headline, the failures, and the report's path."""

import re
import sys
from collections.abc import Mapping

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mvaflow.pipeline.reporting import outcomes, read_section
from mvaflow.pipeline.state import RunState
from mvaflow.report.marks import spans

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _shown(text: str, quote: str = "") -> Text:
    """Names are coloured, and stand between two of `quote`. A terminal would obey control characters."""
    pieces = ((_CONTROL.sub(" ", piece), is_code) for piece, is_code in spans(text))
    return Text.assemble(*((quote + each + quote, "cyan") if is_code else each for each, is_code in pieces))


def print_failures(failures: Mapping[str, str]) -> None:
    for study, cause in failures.items():
        print(f"mvaflow: the study {study} failed: {cause}", file=sys.stderr)


def print_closing(state: RunState) -> None:
    console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160)
    quote = "" if console.color_system and not console.no_color else "`"
    failures = {}
    for study, outcome in outcomes(state).items():
        if isinstance(outcome, str):
            failures[study] = outcome
            continue
        section = read_section(state.store, outcome)
        console.print(f"\n{study}", style="bold")
        for paragraph in filter(None, (section["answer"], section.get("details"))):
            console.print(_shown(paragraph, quote), soft_wrap=True)
        if headline := section["headline"]:
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for column, numeric in zip(headline["columns"], headline["numeric"], strict=True):
                table.add_column(_shown(column), justify="right" if numeric else "left", overflow="fold")
            for row in headline["rows"]:
                table.add_row(*map(_shown, row))
            console.print(table)
        for line in section["attention"]:
            console.print("!", _shown(line, quote), style="yellow", soft_wrap=True)
    print(f"\nReport: {state.report}", flush=True)
    print_failures(failures)
