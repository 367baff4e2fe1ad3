"""The step that fits a workspace: a given one, or each of those that the templates were written to."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mvaflow.config.parameter import point_label
from mvaflow.fitting.histfactory.fit import WorkspaceFit, fit_workspace, naming
from mvaflow.fitting.histfactory.parameters import PER_BIN
from mvaflow.jsonfiles import write_json
from mvaflow.pipeline.job import Job
from mvaflow.records import read_record
from mvaflow.remote.files import file_in, on_disk
from mvaflow.seeds import derive_seed
from mvaflow.studies.template_fits.summary import DETAILS, Details, FitSummary, ScanSummary, Summary
from mvaflow.studies.template_fits.templates import Point, Templates

# Below so many background events in the signal-rich bins, the asymptotic formulas are not trusted.
_FEW_EVENTS = 10
# The s/b above which a bin is signal-rich.
_RICH = 0.1
_DEFAULT_TOYS = 5000


def run_fit(job: Job) -> None:
    summary: Summary
    if job.options["workspace"]:
        file = on_disk(file_in(job.folder, *job.options["workspace"]))
        fit = fit_workspace(file, measurement=job.options["measurement"])
        with naming(file):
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
        background, n_toys = _rich_background(point), job.options["toys"]
        few = background < _FEW_EVENTS
        with naming(f"{templates.parameter} = {label}" if label else "The templates"):
            summary = _summary(fit, job, _DEFAULT_TOYS * few if n_toys is None else n_toys, label)
            fits[label], details[label] = (
                replace(summary, rich_background=background if few else None),
                _details(fit),
            )
    return ScanSummary(templates.parameter, fits) if templates.parameter else fits[""], details


def _rich_background(point: Point) -> float:
    """The background that the signal-rich bins expect; all bins, if none is rich."""
    s, b = (np.concatenate([c.total(side)[0] for c in point.channels.values()]) for side in (True, False))
    rich = s > _RICH * b
    return float(b[rich].sum() if rich.any() else b.sum())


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
