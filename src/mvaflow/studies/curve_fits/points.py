"""The points of a curve fit, from lists or from files."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.fitting.checks import check_length
from mvaflow.fitting.curves.point_errors import are_counts
from mvaflow.fitting.sources import Source
from mvaflow.formulas import Formula, parse
from mvaflow.pipeline.job import Job
from mvaflow.studies.curve_fits.data_options import CurveData
from mvaflow.studies.curve_fits.options import CurveFit
from mvaflow.studies.curve_fits.sources import SigmaOfTruth, SourceFormulas, of_truth
from mvaflow.wording import counted

# Names that tables often give the error on y.
_ERROR_COLUMNS = (
    *("sigma_{}", "sigma{}", "{}_sigma", "d{}", "e{}", "{}err", "{}_err", "{}_error", "err_{}", "error_{}"),
    *("{}_unc", "err", "error", "errors", "unc", "uncertainty", "sigma"),
)


@dataclass(frozen=True)
class Points:
    columns: Mapping[str, FloatArray]
    """By their key under `data`. `sigma` is not among them if it depends on the true values."""
    sigma_at: SigmaOfTruth | None
    empty_bins_kept: int = 0
    """Counts of 0 that the selection would have left out."""
    sources: Mapping[str, Source] = field(default_factory=dict)
    table_remarks: list[str] | None = None


def read_points(study: CurveFit, data: CurveData, job: Job) -> Points:
    return from_lists(study, data) if not data.all_files else _from_files(study, data, job)


def from_lists(study: CurveFit, data: CurveData, more: Mapping[str, FloatArray] | None = None) -> Points:
    """The formulas can use `more` columns, whose names give them no role of their own."""
    entries = study.entries(data)
    lists = {key: np.array(entry) for key, entry in entries.items() if isinstance(entry, list)} | dict(
        more or {}
    )
    first = "y" if "y" in lists else next(iter(lists))
    for key, column in lists.items():
        check_length(key, column, len(lists[first]), f"values of {first}")

    def column_of(entry: Any) -> FloatArray:
        entry = parse(entry) if isinstance(entry, str) else entry
        values = entry.evaluate(lists) if isinstance(entry, Formula) else entry
        return np.broadcast_to(values, lists[first].shape)

    sigma_at = None
    if found := of_truth(entries.get("sigma"), entries["y"], lists):
        sigma_at = SigmaOfTruth(found[0], {name: column_of(part) for name, part in found[1].items()})
        del entries["sigma"]
    sources = SourceFormulas(data.sources, entries["y"], lists).sources(data.sources, column_of)
    return Points({key: column_of(entry) for key, entry in entries.items()}, sigma_at, sources=sources)


def _from_files(study: CurveFit, data: CurveData, job: Job) -> Points:
    from mvaflow.studies.shared.fits.hepdata import open_points, table_sources
    from mvaflow.studies.shared.fits.tables import opened, read_rows

    hepdata = open_points(job, data.hepdata) if data.hepdata else None
    with opened(job, data.files or (), data) as files:
        tables = [hepdata] if hepdata else files
        available = {name for table in tables for name in (*table.columns, *table.aliases)}
        texts = {key: str(entry) for key, entry in study.entries(data, available).items()}
        if "sigma" not in texts and data.covariance is None and not (data.estimate_errors or data.sources):
            _refuse_unused_errors(texts, available, tables[0].source)
        formula, parts = of_truth(texts.get("sigma"), texts["y"], available) or (None, {})
        if formula:
            del texts["sigma"]

        named = SourceFormulas(data.sources, texts["y"], available)
        needed = named.needed()

        def read(selection: list[str]) -> tuple[Points, Any]:
            rows = read_rows(tables, selection, [*texts.values(), *parts.values(), *needed.values()])
            rows.refuse_repeated_file()
            values = {name: rows.values[part] for name, part in parts.items()}
            sigma_at = SigmaOfTruth(formula, values) if formula else None
            return Points({key: rows.values[text] for key, text in texts.items()}, sigma_at), rows

        points, rows = read(data.selection)
        others = [cut for cut in data.selection if not _drops_only_zeros(cut, texts["y"])]
        if formula and others != data.selection:
            # An empty bin is a measurement like any other, and a fit without the empty bins is biased.
            whole, all_rows = read(others)
            if whole.sigma_at and are_counts(whole.columns["y"], whole.sigma_at):
                n_kept = len(all_rows.entry) - len(rows.entry)
                points, rows = Points(whole.columns, whole.sigma_at, n_kept), all_rows
        # The fit checks these too, but it cannot name the file and line.
        has_x_errors = bool(study.roles(data, points.columns)[1])
        texts |= {key: formula.text for key, formula in needed.items()}
        for key, column in {**points.columns, **{key: rows.values[f] for key, f in needed.items()}}.items():
            positive = key == "sigma" and not has_x_errors
            if (bad := np.flatnonzero(~np.isfinite(column) | (positive & (column <= 0)))).size:
                value = "missing or not a number" if np.isnan(column[bad[0]]) else f"{column[bad[0]]:g}"
                name = key if texts[key] == key else f"{key} ({texts[key]})"
                need = "a number above zero" if positive else "a finite number"
                raise InputError(f"{rows.locate(bad[0])}: {name} is {value}, where {need} is needed.")
    options, remarks = table_sources(hepdata, rows.entry, data.sources) if hepdata else (data.sources, None)
    if n := sum(table.n_commented_rows for table in rows.tables):
        remarks = [
            *(remarks or ()),
            f"The fit leaves out {counted(n, 'row')} that the files mark as comments.",
        ]
    return replace(points, sources=named.sources(options, rows.values.__getitem__), table_remarks=remarks)


def _drops_only_zeros(cut: str, y: str) -> bool:
    """Whether the cut is on y alone, and is such as y > 0."""
    formula = parse(cut).substitute({parse(y): "the count"})
    if formula.names != ("the count",) or formula.root.op not in (">", ">=", "<", "<=", "!="):
        return False
    passes = formula.evaluate({"the count": np.array([0, 1, 2, 1e18])})
    return passes.tolist() == [0, 1, 1, 1]


def _refuse_unused_errors(texts: Mapping[str, str], available: Collection[str], source: str) -> None:
    """Without errors the fit would estimate them from the scatter, which a file that has them cannot mean."""
    used = {name for text in texts.values() for name in parse(text).names}
    names = {"y", *parse(texts["y"]).names}
    likely = {pattern.format(name).lower() for pattern in _ERROR_COLUMNS for name in names}
    if found := sorted(name for name in available if name.lower() in likely and name not in used):
        raise InputError(
            f"{source} has a column {found[0]}, which looks like the error on y, but no sigma is given. "
            f"Write 'sigma: {found[0]}', or 'estimate_errors: true' to take them from the scatter."
        )
