"""The names of the files and columns that scores go to."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from mvaflow.remote.files import path_part

_LIKE_INPUT = {".root": "root", ".csv": "csv", ".txt": "csv", ".tsv": "csv", ".dat": "csv"}


def column_name(model: str, output: str, main: str | None) -> str:
    """The main output has its model's name, and any other is <model>_<output>."""
    return model if output == main else f"{model}_{output}"


def output_names(files: Sequence[str], file_format: str | None) -> dict[str, str]:
    """For each input, a name of its own: its stem, after as many of its folders as tell it from the others.

    The default format is ROOT for ROOT, CSV for text, and otherwise Parquet.
    """
    paths = [PurePath(path_part(file).removesuffix(".gz")) for file in files]
    suffixes = [file_format or _LIKE_INPUT.get(path.suffix.lower(), "parquet") for path in paths]
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        stems = ["_".join(path.with_name(path.stem or "_").parts[-depth:]) for path in paths]
        stems = [re.sub(r"[^\w.+-]", "_", stem).lstrip(".")[-160:] or "_" for stem in stems]
        # Letter case does not tell files apart on every file system.
        if max(Counter(zip(map(str.lower, stems), suffixes, strict=True)).values()) == 1:
            break
    else:
        stems = [f"{number}_{stem}" for number, stem in enumerate(stems, 1)]
    return {file: f"{stem}.{suffix}" for file, stem, suffix in zip(files, stems, suffixes, strict=True)}
