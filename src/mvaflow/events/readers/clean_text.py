"""Arrow's parser, for blocks of a text file that hold nothing but regular lines."""

import numpy as np
import pyarrow as pa
from pyarrow import csv

from mvaflow.events.columns import Column
from mvaflow.events.readers.arrow import from_arrow, use_threads
from mvaflow.events.readers.cells import MISSING, WHITESPACE
from mvaflow.events.readers.layout import Layout


def _single_spaces(block: bytes) -> bytes:
    """Aligned columns with one space between them, and none at either end of a line."""
    text = np.frombuffer(b"\n" + block.replace(b"\t", b" ") + b"\n", np.uint8)
    text = text[:-1][(text[:-1] != 32) | (text[1:] > 32)]
    return text[1:][(text[1:] != 32) | (text[:-1] > 32)].tobytes()


def parse_clean(
    block: bytes, layout: Layout, types: dict[int, str], threads: int
) -> tuple[int, dict[int, Column]] | None:
    """The number of rows and the columns in `types`; or None if any line needs a closer look."""
    separator, width = layout.separator, len(layout.names)
    has_quotes = b'"' in block
    has_comments = b"#" in block or b"%" in block or (b"/" in block and b"//" in block)
    if not types or has_comments or (has_quotes and (separator == WHITESPACE or b' "' in block)):
        return None
    if separator == WHITESPACE:
        block = _single_spaces(block)
    arrow_types = {str(j): pa.type_for_alias(kind) for j, kind in types.items()}
    arrow_types |= {str(width + j): pa.null() for j in range(layout.n_trailing)}
    try:
        table = csv.read_csv(
            pa.BufferReader(block),
            csv.ReadOptions(
                column_names=[str(j) for j in range(width + layout.n_trailing)],
                use_threads=use_threads(threads),
                block_size=2**21,
            ),
            csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes),
            csv.ConvertOptions(
                column_types=arrow_types,
                include_columns=list(arrow_types),
                null_values=MISSING,
                decimal_point=layout.decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = {j: from_arrow(table[str(j)]) for j in types}
    columns |= {j: np.strings.strip(columns[j]) for j, kind in types.items() if kind == "string"}
    if all(kind == "string" or table[str(j)].null_count for j, kind in types.items()):
        bare_separators = separator.encode() * (width - 1)
        if width > 1 and (block.startswith(bare_separators) or b"\n" + bare_separators in block):
            return None
    return table.num_rows, columns
