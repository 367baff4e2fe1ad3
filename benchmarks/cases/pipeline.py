"""What a user waits for in the pipeline itself, through each interface."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.case import Case

CHECKOUT = Path(__file__).resolve().parents[2]
COMMANDS = {
    "mvaflow run": lambda threads: ["-m", "mvaflow", "run", "config.yaml", "--cores", threads],
    "mvaflow, through snakemake": lambda threads: [
        *("-m", "snakemake", "--snakefile", CHECKOUT / "Snakefile"),
        *("--configfile", "config.yaml", "--cores", threads),
    ],
    "mvaflow.run in Python": lambda threads: ["-c", f"import mvaflow; mvaflow.run('config.yaml', {threads})"],
}


def python(arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)


def default_config():
    shutil.copyfile(CHECKOUT / "config.yaml", "config.yaml")


def from_nothing(command, _, threads, **environment):
    shutil.rmtree("results", ignore_errors=True)
    python(command(threads), **environment)


def finished_run():
    default_config()
    python(COMMANDS["mvaflow run"]("all"))
    Path("Bare.smk").write_text('rule all:\n    input: "config.yaml"\n')


def again(command, _, threads):
    python(command(threads))


def large_file():
    block = os.urandom(10**7)
    with Path("large").open("wb") as file:
        for _ in range(100):
            file.write(block)


def digest(_, threads):
    from mvaflow.digests import digest_file

    return digest_file(Path("large"))


CASES = [
    Case(
        name="default-config",
        title="The default config, from empty results to the report",
        prepare=default_config,
        contenders={name: partial(from_nothing, command) for name, command in COMMANDS.items()},
        slow=True,
    ),
    Case(
        name="first-run",
        title="The same, with nothing compiled yet",
        prepare=default_config,
        contenders={
            "mvaflow run": partial(from_nothing, COMMANDS["mvaflow run"], NUMBA_CACHE_DIR="compiled")
        },
        slow=True,
    ),
    Case(
        name="nothing-to-do",
        title="The default config, with nothing to do",
        prepare=finished_run,
        contenders={
            **{name: partial(again, command) for name, command in list(COMMANDS.items())[:2]},
            "a bare Snakefile": partial(again, lambda _: ["-m", "snakemake", "-s", "Bare.smk", "-c1"]),
        },
        slow=True,
    ),
    Case(
        name="help",
        title="mvaflow --help",
        prepare=lambda: None,
        contenders={"mvaflow": partial(again, lambda _: ["-m", "mvaflow", "--help"])},
    ),
    Case(
        name="digest",
        title="The first digest of a 1 GB file that is in the page cache",
        prepare=large_file,
        contenders={"mvaflow": digest},
    ),
]
