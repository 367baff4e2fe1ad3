"""The table of scores: one row for each test event."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.events.columns import text_column
from mvaflow.events.readers.arrow import to_arrow
from mvaflow.studies.shared.events.inputs import StudyEvents
from mvaflow.studies.shared.events.rows import WeightedRows


def write_score_table(
    artifact: Path, study: StudyEvents, scores: Mapping[str, FloatArray], targets: Sequence[str] = ("target",)
) -> None:
    """`targets` names the columns of a regression's truths."""
    test, fold_sizes = study.test, [len(fold.test) for fold in study.folds]
    truth = dict(zip(targets, test.y.reshape(len(test.y), -1).T, strict=True))
    if test.events.two_classes:
        truth = {"is_signal": test.is_signal}
    if names := test.events.classes:
        truth = {"class": _named(test.y, names)}
    fold = np.repeat(np.arange(len(fold_sizes), dtype=np.int8), fold_sizes)
    write_event_table(artifact / "scores.parquet", test, truth | {"fold": fold}, scores)


def write_event_table(
    path: Path, rows: WeightedRows, known: Mapping[str, Any], scores: Mapping[str, FloatArray]
) -> None:
    """A score or spectator whose name is taken gets the prefix `score_` or `spectator_`."""
    events = rows.events
    sample = _named(events.sample[rows.rows], events.sample_names)
    columns = {"row": rows.rows, "sample": sample, **known, "weight": rows.sampling.weight}
    spectators = {name: values[rows.rows] for name, values in events.spectators.items()}
    for prefix, named in (("score_", scores), ("spectator_", spectators)):
        for name, values in named.items():
            while name in columns:
                name = prefix + name
            columns[name] = values
    arrays = [values if isinstance(values, pa.Array) else to_arrow(values) for values in columns.values()]
    pq.write_table(
        pa.Table.from_arrays(arrays, list(columns)), path, use_dictionary=["sample", "class", "fold"]
    )


def _named(numbers: IntArray, names: Sequence[str]) -> Any:
    return pa.DictionaryArray.from_arrays(to_arrow(numbers.astype(np.int32)), to_arrow(text_column(names)))
