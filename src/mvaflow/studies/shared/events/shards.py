"""Reads one shard of a sample's files, for whichever pass."""

from dataclasses import replace

import numpy as np

from mvaflow.config.sources import Sample
from mvaflow.events.file_events import SelectedRows
from mvaflow.events.pieces import load_pieces, save_pieces
from mvaflow.events.tables import Source, counting
from mvaflow.jsonfiles import write_json
from mvaflow.pipeline.job import Job
from mvaflow.pipeline.shards import COUNTS
from mvaflow.studies.shared.events.tables import study_tables


def read_shard(job: Job) -> None:
    """The options are those of `file_sets`."""
    options, files = job.options, [file for file, *_ in job.options["files"]]
    friends = [
        friend | {"files": {each[0]: each[number] for each in options["files"]}}
        for number, friend in enumerate(options["sample"]["friends"], 1)
    ]
    sample = Sample.model_validate(options["sample"] | {"files": files, "friends": friends})
    sources = [Source(options["name"], sample, file) for file in files]
    if earlier := job.inputs.get("follows"):
        for i, pieces in enumerate(load_pieces(earlier)):
            entries = [piece.entries for piece in pieces if isinstance(piece, SelectedRows)]
            sources[i] = replace(sources[i], selected=np.concatenate([sources[i].selected, *entries]))
    counts: list[int] = []
    by_file = study_tables(job).pieces(options["function"], options["arguments"], sources)
    save_pieces(job.output, (counting(pieces, counts) for pieces in by_file))
    write_json(job.output / COUNTS, {"events": sum(counts)})
