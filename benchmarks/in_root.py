"""Runs a peer's script in the Python that ROOT brings."""

import os
import shutil
import subprocess
from pathlib import Path


def run_in_root(script, *arguments):
    """ROOT is looked for in ROOTSYS, and then on the PATH."""
    root = shutil.which("root", path=Path(os.environ.get("ROOTSYS", ""), "bin")) or shutil.which("root")
    if not root:
        raise ImportError("ROOT")
    python = shutil.which("python3", path=Path(root).parent) or "python3"
    path = os.pathsep.join([str(Path(root).parent), os.environ["PATH"]])  # It has ROOT's compiler.
    command = [python, Path(__file__).parent / "peers" / script, *map(str, arguments)]
    subprocess.run(command, check=True, env=os.environ | {"PATH": path})
