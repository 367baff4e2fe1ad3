"""`mvaflow run`."""

from pathlib import Path
from typing import Annotated

import typer


def run(
    context: typer.Context,
    config: Annotated[Path, typer.Argument(help="The config file.")] = Path("mvaflow.yaml"),
    cores: Annotated[
        str | None, typer.Option("--cores", "-c", help="How many cores to use. [default: all]")
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option(help="Run on a cluster: slurm, htcondor, or a Snakemake profile of your own."),
    ] = None,
) -> None:
    """Run the studies of a config, and write the report.

    Other arguments, such as --dry-run, are passed on to Snakemake.
    """
    from mvaflow.cli.launch import launch

    arguments = list(context.args)
    if str(config).startswith("-"):  # An option for Snakemake, with no config before it.
        config, arguments = _take_config([str(config), *arguments])
    launch(config, cores, profile, arguments)


def _take_config(arguments: list[str]) -> tuple[Path, list[str]]:
    """The first YAML file that is no value of --config or of a profile's option, and the other arguments."""
    for index, argument in enumerate(arguments):
        before = arguments[index - 1] if index else ""
        if argument.lower().endswith((".yaml", ".yml")) and "=" not in argument and "profile" not in before:
            start = index - (before in ("--configfile", "--configfiles"))
            return Path(argument), arguments[:start] + arguments[index + 1 :]
    return Path("mvaflow.yaml"), arguments
