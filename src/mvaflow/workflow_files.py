"""Where the Snakemake workflow is."""

from pathlib import Path


def snakefile() -> Path:
    """The Snakefile of this installation: a wheel carries one, and an editable install uses the checkout's."""
    package = Path(__file__).resolve().parent
    packaged = package / "pipeline" / "Snakefile"
    return packaged if packaged.exists() else package.parents[1] / "Snakefile"
