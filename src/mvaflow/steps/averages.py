"""The step that averages measurements."""

from mvaflow.config.averages import Average
from mvaflow.fitting import Source, average
from mvaflow.jsonfiles import write_json
from mvaflow.steps.job import Job


def run_average(job: Job) -> None:
    study = Average.model_validate(job.options)
    result = average(
        study.values,
        study.errors,
        covariance=study.covariance,
        sources=study.sources
        and {name: Source(s.errors, s.correlation) for name, s in study.sources.items()},
        observables=study.observables,
        names=study.names,
        statistical=study.statistical,
    )
    toys = result.toys(study.toys, job.seed, job.threads).summary() if study.toys else None
    write_json(job.output / "summary.json", {**result.summary(), "toys": toys})
