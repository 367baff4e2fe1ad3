"""`mvaflow init`."""

from pathlib import Path
from typing import Annotated

import typer


def init(
    files: Annotated[
        list[str] | None,
        typer.Argument(help="A signal and a background file, or one file with two trees or a label column."),
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The config to write.")] = Path(
        "mvaflow.yaml"
    ),
    label: Annotated[
        str | None, typer.Option(help="In a single file, the column that gives the class.")
    ] = None,
    signal: Annotated[
        list[str] | None,
        typer.Option(help="Which file, tree or label is the signal. Repeat it for several files."),
    ] = None,
    skip_lines: Annotated[
        int, typer.Option(min=0, metavar="N", help="Lines to ignore at the top of text files or sheets.")
    ] = 0,
) -> None:
    """Look at event files and write a commented config that runs.

    Without files, the config uses generated events. An existing config is never overwritten.
    """
    from mvaflow.cli.starter.writing import write_config

    for line in write_config(files or [], output, label, signal or [], skip_lines):
        print(line)
