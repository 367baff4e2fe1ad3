"""The columns that partitioned Parquet keeps in its folders' names, as in year=2018/part-0.parquet."""

import re
from itertools import takewhile
from urllib.parse import unquote

import numpy as np

from mvaflow.events.columns import Column, text_column
from mvaflow.remote.files import File

_NULL = "__HIVE_DEFAULT_PARTITION__"


def partitions_of(path: File) -> dict[str, str]:
    folders = takewhile(lambda folder: "=" in folder[1:], reversed(path.parent.parts))
    pairs = [folder.partition("=") for folder in folders]
    return {unquote(name): unquote(value) for name, _, value in reversed(pairs)}


def partition_column(value: str, n_rows: int, as_number: bool) -> Column:
    if value == _NULL:
        return np.full(n_rows, np.nan if as_number else "")
    if value.lower() in ("true", "false"):
        return np.full(n_rows, value.lower() == "true")
    if re.fullmatch(r"-?\d{1,18}", value):
        return np.full(n_rows, int(value))
    if re.fullmatch(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", value):
        return np.full(n_rows, float(value))
    return text_column([value]).repeat(n_rows)
