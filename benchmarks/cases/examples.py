"""Whole analyses of public data, through each interface. The files need MVAFLOW_REFERENCE_DATA."""

import os
import shutil
from functools import partial
from pathlib import Path

from benchmarks.case import Case
from benchmarks.cases.pipeline import CHECKOUT, COMMANDS, from_nothing

EXAMPLES = {
    "l3": "L3's Higgs search: three masses, six backgrounds, data and upper limits",
    "opal": "OPAL's four classes, their yields, and the Z's mass and width",
    "dimuon": "Fits of the Υ and the Z, and sWeights",
    "nanoaod": "Four-vectors and jets from a small NanoAOD file",
}


def example(name):
    shutil.copyfile(CHECKOUT / "examples" / f"{name}.yaml", "config.yaml")
    Path("data").symlink_to(Path(os.environ["MVAFLOW_REFERENCE_DATA"], "data"))


CASES = [
    Case(
        name=f"example-{name}",
        title=title,
        prepare=partial(example, name),
        contenders={interface: partial(from_nothing, command) for interface, command in COMMANDS.items()},
        slow=True,
    )
    for name, title in EXAMPLES.items()
    if "MVAFLOW_REFERENCE_DATA" in os.environ
]
