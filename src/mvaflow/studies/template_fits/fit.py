"""The step that fits a workspace: a given one, or each of those that the templates were written to."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mvaflow.config.parameter import point_label
from mvaflow.errors import blamed_on
from mvaflow.fitting.histfactory.fit import WorkspaceFit, fit_workspace
from mvaflow.fitting.histfactory.parameters import PER_BIN
from mvaflow.fitting.histfactory.records import MEDIAN
from mvaflow.jsonfiles import write_json
from mvaflow.pipeline.job import Job
from mvaflow.records import read_record
from mvaflow.remote.files import file_in, on_disk
from mvaflow.seeds import derive_seed
from mvaflow.studies.template_fits.summary import DETAILS, Details, FitSummary, ScanSummary, Summary
from mvaflow.studies.template_fits.templates import Templates

# Below so many background events in the signal-rich bins, the asymptotic formulas are not trusted.
FEW_EVENTS = 10
_DEFAULT_TOYS = 5000


def run_fit(job: Job) -> None:
    summary: Summary
    if job.options["workspace"]:
        file = on_disk(file_in(job.folder, *job.options["workspace"]))
        fit = fit_workspace(file, measurement=job.options["measurement"])
        with blamed_on(file):
            summary, details = _summary(fit, job, job.options["toys"], ""), {"": _details(fit)}
    else:
        summary, details = _fit_templates(job, job.inputs["templates"])
    write_json(job.output / "summary.json", summary)
    write_json(job.output / DETAILS, details)


def _fit_templates(job: Job, folder: Path) -> tuple[Summary, dict[str, Details]]:
    templates, fits, details = read_record(folder / "templates.json", Templates), {}, {}
    for point in templates.points:
        label = "" if point.value is None else point_label(point.value)
        # The workspace's bounds on μ are there for the programs that need some.
        fit = fit_workspace(
            folder / point.folder / "workspace.json",
            blind=not templates.has_data,
            mu_bounds=(-np.inf, np.inf),
        )
        with blamed_on(f"{templates.parameter} = {label}" if label else "The templates"):
            background, n_toys = rich_background(fit, job.options["blind_above"]), job.options["toys"]
            few = background < FEW_EVENTS
            summary = _summary(fit, job, _DEFAULT_TOYS * few if n_toys is None else n_toys, label)
            fits[label], details[label] = (
                replace(summary, rich_background=background if few else None),
                _details(fit),
            )
    return ScanSummary(templates.parameter, fits) if templates.parameter else fits[""], details


def rich_background(fit: WorkspaceFit, blind_above: float) -> float:
    """The background in the signal-rich bins or, if it is less, in the richest that carry half the limit.

    A bin without background can decide a limit beside a full one that is signal-rich too.
    """
    s, b = np.maximum(fit.likelihood.signal_and_background(fit.likelihood.parameters.nominal), 0)
    limit = fit.expected.upper_limit[MEDIAN]
    tested, floored = s * (limit if np.isfinite(limit) else 1), np.maximum(b, 1e-30)
    richest = np.argsort(-s / floored, kind="stable")
    # Each bin's part of q̃μ for the Asimov data, were the background known.
    carried = np.cumsum((tested - b * np.log1p(tested / floored))[richest])
    deciding = b[richest[: np.argmax(carried >= carried[-1] / 2) + 1]].sum()
    rich = s > blind_above * b
    return float(min(deciding, b[rich].sum() if rich.any() else np.inf))


def _summary(fit: WorkspaceFit, job: Job, n_toys: int | None, label: str) -> FitSummary:
    return FitSummary(
        poi=fit.poi,
        parameters=fit.parameters,
        statistical_interval=fit.estimate.statistical_interval,
        expected=fit.expected,
        observed=fit.observed,
        goodness_of_fit=fit.goodness_of_fit,
        impacts=fit.impacts,
        remarks=list(fit.likelihood.parameters.remarks),
        toys=fit.toys(n_toys, derive_seed(job.seed, label), job.threads) if n_toys else None,
    )


def _details(fit: WorkspaceFit) -> Details:
    likelihood = fit.likelihood
    samples = [sample for channel in likelihood.workspace.channels for sample in channel.samples]
    signals = [sample.name for sample in samples if any(each.name == fit.poi for each in sample.modifiers)]
    shown = [
        j
        for j, (name, each) in enumerate(fit.parameters.items())
        if not each.fixed and (each.kind not in PER_BIN or name in fit.impacts)
    ]
    limits = [*fit.expected.upper_limit, fit.observed.upper_limit if fit.observed else 0]
    highest = max((each for each in limits if 0 < each < np.inf), default=1.0)
    return Details(
        data=None
        if fit.is_blind
        else {name: likelihood.counts[bins] for name, bins in likelihood.channels.items()},
        signals=list(dict.fromkeys(signals)),
        prefit=fit.prefit,
        postfit=fit.postfit,
        correlated=[likelihood.names[j] for j in shown],
        correlation=fit.correlation[np.ix_(shown, shown)],
        profile=fit.estimate.scan(),
        cls=fit.cls(np.linspace(0, 1.15 * highest, 41)),
    )
