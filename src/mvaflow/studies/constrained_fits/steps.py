"""The steps that fit one event, or a table of them, under constraints."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.fitting.constrained.event_fits import EventFits, fit_events
from mvaflow.fitting.constrained.fit import fit_constrained, split_covariance
from mvaflow.fitting.constrained.lagrange import Status
from mvaflow.fitting.error_patterns import error_pattern
from mvaflow.formulas import Formula, parse, quote
from mvaflow.jsonfiles import write_json
from mvaflow.pipeline.job import Job
from mvaflow.seeds import derive_seed
from mvaflow.studies.constrained_fits.options import ConstrainedFit
from mvaflow.studies.constrained_fits.summary import LocatedFailures, SingleFit, TableOfFits
from mvaflow.studies.constrained_fits.true_errors import true_errors


def run_constrained_fit(job: Job) -> None:
    study = ConstrainedFit.model_validate(job.options)
    errors = {name: parse(m.error) for name, m in study.measured.items() if isinstance(m.error, str)}
    varying = {name: error for name, error in errors.items() if error.names}
    result = fit_constrained(**_arguments(study, lambda text: float(parse(text).evaluate({})), varying))
    toys = result.toys(study.toys, job.seed, job.threads).record() if study.toys else None
    write_json(job.output / "summary.json", SingleFit(**result.public_fields(), toys=toys))


def run_event_fits(job: Job) -> None:
    from mvaflow.events.generators.table import generated_table
    from mvaflow.studies.shared.fits.tables import opened, read_rows

    study = ConstrainedFit.model_validate(job.options)
    assert study.events is not None
    constants = {name: quote(name) for name in study.constants()}
    varying, parts = true_errors(study)
    errors = [measured.error for name, measured in study.measured.items() if name not in varying]
    texts = [entry for entry in (*study.inputs(), *errors) if isinstance(entry, str)]
    exact: dict[str, str | Formula] = {**constants, **parts}
    with opened(job, study.events.files or (), study.events, study.events.friends) as files:
        tables = files or [generated_table(study.events, "events", derive_seed(job.seed, "events"))]
        rows = read_rows(tables, study.events.selection, [*texts, *exact.values()])
        rows.refuse_repeated_file()
        arguments = _arguments(study, rows.values.__getitem__, varying)
        # Every row gets a fit, even if the inputs are all plain numbers.
        name, (value, error) = next(iter(arguments["measured"].items()))
        arguments["measured"][name] = np.broadcast_to(value, rows.entry.shape), error
        columns = {name: rows.values[text] for name, text in exact.items()}
        fits = fit_events(**arguments, constants=columns, threads=job.threads)
        if not fits.converged.any():
            raise InputError(f"the fit failed for every event. For {rows.locate(0)}, {fits.failure(0)}.")
        record = fits.record({name: rows.values[text] for name, text in study.truth.items()})
    names = study.events.files
    failures = {
        status: LocatedFailures(
            **vars(failed),
            file=names[rows.table[failed.first_row]] if names else None,
            entry=int(rows.entry[failed.first_row]),
        )
        for status, failed in record.failures.items()
    }
    toys = fits.toys(study.toys, job.seed, job.threads).record() if study.toys else None
    resemble = {
        name: pattern
        for name, (value, error) in arguments["measured"].items()
        if name not in varying and (pattern := error_pattern(value, error))
    }
    summary = TableOfFits(
        **vars(replace(record, failures=failures)),
        exact_columns=list(constants),
        toys=toys,
        errors_resemble=resemble,
    )
    write_json(job.output / "summary.json", summary)
    _write_events(job, fits, {"file": rows.table, "entry": rows.entry})


def _arguments(
    study: ConstrainedFit, evaluate: Callable[[str], Any], varying: Mapping[str, Formula]
) -> dict[str, Any]:
    def number(entry: Any) -> Any:
        return evaluate(entry) if isinstance(entry, str) else entry

    values = {name: number(entry) for name, entry in study.values().items()}
    correlations: list[Any] = [(first, second, number(rho)) for first, second, rho in study.correlations]
    measured: Mapping[str, tuple[Any, Any]] = {
        name: (values[name], varying.get(name) or number(m.error)) for name, m in study.measured.items()
    }
    if study.covariance is not None:
        measured, correlations = split_covariance(values, study.covariance)
    return {
        "measured": measured,
        "constraints": study.constraints,
        "unmeasured": {name: number(entry) for name, entry in study.unmeasured.items()},
        "correlations": correlations,
        "derived": study.derived,
        "curvature": study.curvature,
        "bounds": study.bounds,
        "periodic": study.periodic,
        "profile": study.profile,
    }


def _write_events(job: Job, fits: EventFits, origin: Mapping[str, FloatArray]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    status = pa.DictionaryArray.from_arrays(fits.status.astype(np.int8), [s.name.lower() for s in Status])
    columns = {
        **origin,
        "status": status,
        "chi2": fits.chi2,
        "p_value": fits.p_value,
        "chi2_other": fits.chi2_other,
    }
    groups = {
        "fit": fits.values,
        "error": fits.errors,
        "low": fits.low,
        "high": fits.high,
        "pull": fits.pulls,
    }
    for suffix, arrays in groups.items():
        columns |= {f"{name}_{suffix}": array for name, array in arrays.items()}
    columns |= {f"multiplier_{k + 1}": array for k, array in enumerate(fits.multipliers)}
    pq.write_table(pa.table(columns), job.output / "events.parquet", use_dictionary=["file", "status"])
