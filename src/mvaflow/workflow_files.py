"""Where the Snakemake workflow is."""

from pathlib import Path


def snakefile() -> Path:
    """This installation's Snakefile: the one in the wheel or, if it is editable, the checkout's."""
    package = Path(__file__).resolve().parent
    packaged = package / "pipeline" / "Snakefile"
    return packaged if packaged.exists() else package.parents[1] / "Snakefile"
