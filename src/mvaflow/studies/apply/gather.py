"""Gathers the counts of the files that were scored."""

from mvaflow.jsonfiles import write_json
from mvaflow.pipeline.job import Job
from mvaflow.records import read_record
from mvaflow.studies.apply.summary import Batch, ScoredFile, Summary


def summarise(job: Job) -> None:
    outputs = job.options["outputs"]
    batches = [read_record(folder / "counts.json", Batch) for folder in job.inputs.values()]
    counts = {file: each for batch in batches for file, each in batch.counts.items()}
    files = [ScoredFile(**vars(counts[file]), file=file, output=outputs[file]) for file in outputs]
    summary = Summary(
        n_events=sum(file.n_events for file in files),
        n_scored=sum(file.n_scored for file in files),
        models=batches[0].models,
        files=files,
    )
    write_json(job.output / "summary.json", summary)
